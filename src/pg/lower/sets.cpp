#include "pg/lower/sets.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "columns/chunk.h"
#include "pg/sources/numeric_reader.h"

namespace offload {
namespace {

constexpr uint64_t kWordBits = 64;
constexpr uint64_t kFilterBitsPerEntry = 32;
// However few the ranges, a filter of this size is worth having if it spares the search.
constexpr uint64_t kExactFilterBits = 1U << 16;
constexpr uint64_t kHashFactor = 0x9E3779B97F4A7C15;

uint64_t hash(uint64_t so_far, uint64_t word) {
  return (std::rotl(so_far, 29) ^ word) * kHashFactor;
}

uint64_t hash(std::string_view text) {
  uint64_t so_far = 0;
  for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    so_far = hash(so_far, word);
  }
  return so_far;
}

class SetBuilder {
 public:
  // Keys lie from `base` to `base + spread`. Hashes take the defaults.
  explicit SetBuilder(size_t entries, uint64_t base = 0, uint64_t spread = UINT64_MAX)
      : base_(base) {
    const uint64_t wanted = spread < kExactFilterBits ? spread + 1 : entries * kFilterBitsPerEntry;
    const uint64_t filter_bits = std::bit_ceil(std::max(wanted, kWordBits));
    shift_ = std::max(std::countl_zero(filter_bits - 1) - std::countl_zero(spread), 0);
    words_ = {entries, filter_bits, base, shift_};
    words_.resize(kHeaderWords + filter_bits / kWordBits);
  }

  // Adds an entry, which must come in sorted order. It stands for the keys from `first_key` to
  // `last_key`.
  void add(uint64_t first_key, uint64_t last_key, uint64_t first_word, uint64_t second_word) {
    for (uint64_t bit = (first_key - base_) >> shift_; bit <= (last_key - base_) >> shift_; ++bit)
      words_[kHeaderWords + bit / kWordBits] |= uint64_t{1} << bit % kWordBits;
    words_.insert(words_.end(), {first_word, second_word});
  }

  void write(ArgumentWriter& out, std::string_view characters = {}) {
    const size_t end = words_.size();
    words_.resize(end + characters.size() / sizeof(uint64_t) + 1);
    std::ranges::copy(characters, reinterpret_cast<char*>(&words_[end]));
    out.set_bytes(std::as_bytes(std::span(words_)));
  }

 private:
  static constexpr size_t kHeaderWords = 4;

  uint64_t base_;
  uint64_t shift_;
  std::vector<uint64_t> words_;
};

template <typename Read>
auto read_each(const EncodedElements& elements, Read read) {
  std::vector<decltype(read(ArgumentSlot{}))> values;
  values.reserve(elements.count);
  for (size_t index = 0; index < elements.count; ++index)
    values.push_back(read(elements.block.slot(index)));
  return values;
}

IntegerRange range_in(const ArgumentSlot& slot) { return {slot.words[0], slot.words[1]}; }

std::string_view slot_text(const ArgumentSlot& slot) {
  return {reinterpret_cast<const char*>(&slot) + slot.words[0], static_cast<size_t>(slot.words[1])};
}

void write_ranges(std::vector<IntegerRange> ranges, ArgumentWriter& out) {
  std::erase_if(ranges, [](IntegerRange range) { return range.low > range.high; });
  if (ranges.empty()) return SetBuilder(0).write(out);
  std::ranges::sort(ranges, {}, &IntegerRange::low);
  std::vector<IntegerRange> disjoint{ranges.front()};
  for (const IntegerRange range : ranges) {
    if (range.low > disjoint.back().high) disjoint.push_back(range);
    disjoint.back().high = std::max(disjoint.back().high, range.high);
  }
  const uint64_t base = disjoint.front().low;
  SetBuilder set(disjoint.size(), base, disjoint.back().high - base);
  for (const auto [low, high] : disjoint) set.add(low, high, low, high);
  set.write(out);
}

void write_texts(std::vector<std::string_view> texts, ArgumentWriter& out) {
  std::ranges::sort(texts);
  SetBuilder set(texts.size());
  std::string characters;
  for (const std::string_view text : texts) {
    const uint64_t key = hash(text);
    set.add(key, key, characters.size(), text.size());
    characters += text;
  }
  set.write(out, characters);
}

}  // namespace

void write_range_union(const EncodedElements& elements, ArgumentWriter& out) {
  write_ranges(read_each(elements, range_in), out);
}

void write_range_intersection(const EncodedElements& elements, ArgumentWriter& out) {
  IntegerRange common;
  for (const auto [low, high] : read_each(elements, range_in))
    common = {std::max(common.low, low), std::min(common.high, high)};
  write_ranges({common}, out);
}

void write_uuid_set(const EncodedElements& elements, ArgumentWriter& out) {
  auto uuids = read_each(elements, [](const ArgumentSlot& slot) {
    return std::pair<uint64_t, uint64_t>(slot.words[0], slot.words[1]);
  });
  std::ranges::sort(uuids);
  SetBuilder set(uuids.size());
  for (const auto& [high, low] : uuids) {
    const uint64_t key = hash(hash(0, high), low);
    set.add(key, key, high, low);
  }
  set.write(out);
}

void write_numeric_set(const EncodedElements& elements, ArgumentWriter& out) {
  auto numbers = read_each(elements, [](const ArgumentSlot& slot) {
    const NumericWords number{slot.words[0], slot.words[1]};
    return std::pair(number.sort_key(), number);
  });
  std::ranges::sort(numbers, {}, [](const auto& keyed) { return keyed.first; });
  SetBuilder set(numbers.size());
  for (const auto& [place, number] : numbers) {
    const uint64_t key = hash(0, std::rotl(number.hash_key(), 32));
    set.add(key, key, number.low, number.high);
  }
  set.write(out);
}

void write_text_set(const EncodedElements& elements, ArgumentWriter& out) {
  write_texts(read_each(elements, slot_text), out);
}

void write_unpadded_text_set(const EncodedElements& elements, ArgumentWriter& out) {
  std::vector<std::string_view> texts = read_each(elements, slot_text);
  for (std::string_view& text : texts) text = text.substr(0, text.find_last_not_of(' ') + 1);
  write_texts(std::move(texts), out);
}

}  // namespace offload
