#include "columns/text_builder.h"

#include <xxhash.h>
#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace offload {
namespace {

constexpr uint32_t kStateBits = kNullEntry | kUnsureEntry;
constexpr size_t kMaxBytesInKey = 2 * sizeof(uint64_t);
constexpr size_t kSlotsPerEntry = 4;
constexpr size_t kFirstSlots = 2048 * kSlotsPerEntry;
// A dictionary that is full grows only if it has saved one byte in so many.
constexpr size_t kLeastSaving = 8;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

template <typename Word>
Word first(std::string_view value) {
  Word word = 0;
  std::memcpy(&word, value.data(), sizeof(Word));
  return word;
}

template <typename Word>
Word last(std::string_view value) {
  value.remove_prefix(value.size() - sizeof(Word));
  return first<Word>(value);
}

std::string_view entry(const std::vector<uint32_t>& offsets, const std::vector<char>& bytes,
                       uint32_t code) {
  const uint32_t begin = offsets[code] & ~kStateBits;
  return {bytes.data() + begin, (offsets[code + 1] & ~kStateBits) - begin};
}

}  // namespace

void TextBuilder::clear() {
  has_dictionary_ = true;
  codes_.clear();
  repeated_bytes_ = 0;
  slots_.assign(kFirstSlots, 0);
  keys_.clear();
  offsets_.assign(1, 0);
}

void TextBuilder::append_marker(uint32_t state) {
  if (has_dictionary_) {
    append_code("", state);
  } else {
    append_entry("", state);
  }
}

inline TextBuilder::Key TextBuilder::key_of(std::string_view value, uint32_t state) {
  const uint32_t size = value.size();
  if (size > kMaxBytesInKey) return {XXH3_64bits(value.data(), size), 0, size};
  if (size >= sizeof(uint64_t)) return {first<uint64_t>(value), last<uint64_t>(value), size};
  if (size >= sizeof(uint32_t)) return {first<uint32_t>(value), last<uint32_t>(value), size};
  if (size >= sizeof(uint16_t)) return {first<uint16_t>(value), last<uint16_t>(value), size};
  return {size == 0 ? 0U : first<uint8_t>(value), 0, size | state};
}

inline size_t TextBuilder::home_of(const Key& key) const {
  const uint64_t mixed = (key.head + key.size_and_state) * kGoldenRatio + key.tail;
  return (mixed ^ mixed >> 32) * kGoldenRatio >> 40 & (slots_.size() - 1);
}

void TextBuilder::append_code(std::string_view value, uint32_t state) {
  const Key key = key_of(value, state);
  size_t slot = home_of(key);
  for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
    const uint16_t code = slots_[slot] - 1;
    if (keys_[code] == key &&
        (value.size() <= kMaxBytesInKey || entry(offsets_, bytes_, code) == value)) {
      codes_.push_back(code);
      repeated_bytes_ += value.size();
      return;
    }
  }
  add_code(slot, key, value);
}

void TextBuilder::add_code(size_t slot, const Key& key, std::string_view value) {
  const bool is_full = entries() * kSlotsPerEntry == slots_.size();
  // An entry takes an offset, and a row a code.
  const size_t saved = repeated_bytes_ + (codes_.size() - entries()) * sizeof(uint32_t);
  if (entries() == kMaxDictionaryEntries ||
      (is_full && saved < codes_.size() * sizeof(uint16_t) + offsets_.back() / kLeastSaving)) {
    expand_dictionary();
  } else {
    codes_.push_back(entries());
    keys_.push_back(key);
    slots_[slot] = entries() + 1;
    if (is_full) add_slots();
  }
  append_entry(value, key.size_and_state & kStateBits);
}

void TextBuilder::add_slots() {
  slots_.assign(2 * slots_.size(), 0);
  for (size_t code = 0; code < keys_.size(); ++code) {
    size_t slot = home_of(keys_[code]);
    while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = code + 1;
  }
}

void TextBuilder::expand_dictionary() {
  const std::vector<uint32_t> offsets = offsets_;
  const std::vector<char> bytes(bytes_.begin(), bytes_.begin() + offsets_.back());
  offsets_.assign(1, 0);
  for (const uint16_t code : codes_) {
    append_entry(entry(offsets, bytes, code), offsets[code] & kStateBits);
  }
  has_dictionary_ = false;
  codes_.clear();
  repeated_bytes_ = 0;
}

size_t TextBuilder::max_bytes() const {
  return sizeof(ChunkHeader) + 2 * kChunkAlignment + kTextSlack + offsets_.back() +
         repeated_bytes_ + (codes_.size() + offsets_.size()) * sizeof(uint32_t);
}

ChunkSummary TextBuilder::write(std::byte* target) const {
  const uint32_t width = !has_dictionary_ ? 0 : entries() <= UINT8_MAX + 1 ? 1 : 2;
  const uint32_t offsets_at = sizeof(ChunkHeader) + align_chunk(codes_.size() * width);
  const uint32_t bytes_at = offsets_at + offsets_.size() * sizeof(uint32_t);
  new (target) ChunkHeader{{0, 0, width, entries(), offsets_at, bytes_at}};

  std::byte* codes = target + sizeof(ChunkHeader);
  if (width == 1) std::copy(codes_.begin(), codes_.end(), reinterpret_cast<uint8_t*>(codes));
  if (width == 2) std::copy(codes_.begin(), codes_.end(), reinterpret_cast<uint16_t*>(codes));
  std::copy(offsets_.begin(), offsets_.end(), reinterpret_cast<uint32_t*>(target + offsets_at));
  std::copy_n(bytes_.begin(), offsets_.back(), reinterpret_cast<char*>(target + bytes_at));
  return {static_cast<uint32_t>(align_chunk(bytes_at + offsets_.back() + kTextSlack))};
}

}  // namespace offload
