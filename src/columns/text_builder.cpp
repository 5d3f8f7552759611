#include "columns/text_builder.h"

#include <xxhash.h>
#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace offload {
namespace {

constexpr uint32_t kStateBits = kNullEntry | kUnsureEntry;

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
  slots_.fill(0);
  offsets_.assign(1, 0);
}

void TextBuilder::append_marker(uint32_t state) {
  if (has_dictionary_) {
    append_code("", state);
  } else {
    append_entry("", state);
  }
}

void TextBuilder::append_code(std::string_view value, uint32_t state) {
  size_t slot = XXH3_64bits(value.data(), value.size()) % slots_.size();
  for (; slots_[slot] != 0; slot = (slot + 1) % slots_.size()) {
    const uint16_t code = slots_[slot] - 1;
    if ((offsets_[code] & kStateBits) == state && entry(offsets_, bytes_, code) == value) {
      codes_.push_back(code);
      repeated_bytes_ += value.size();
      return;
    }
  }
  if (entries() == kMaxDictionaryEntries) {
    expand_dictionary();
  } else {
    codes_.push_back(entries());
    slots_[slot] = entries() + 1;
  }
  append_entry(value, state);
}

void TextBuilder::append_entry(std::string_view value, uint32_t state) {
  const size_t begin = offsets_.back();
  const size_t end = begin + value.size();
  if (end >= bytes_.size()) bytes_.resize(2 * end + 1);
  std::copy(value.begin(), value.end(), bytes_.begin() + begin);
  offsets_.back() |= state;
  offsets_.push_back(end);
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
  new (target) ChunkHeader{0, 0, width, entries(), offsets_at, bytes_at};

  std::byte* codes = target + sizeof(ChunkHeader);
  if (width == 1) std::copy(codes_.begin(), codes_.end(), reinterpret_cast<uint8_t*>(codes));
  if (width == 2) std::copy(codes_.begin(), codes_.end(), reinterpret_cast<uint16_t*>(codes));
  std::copy(offsets_.begin(), offsets_.end(), reinterpret_cast<uint32_t*>(target + offsets_at));
  std::copy_n(bytes_.begin(), offsets_.back(), reinterpret_cast<char*>(target + bytes_at));
  return {static_cast<uint32_t>(align_chunk(bytes_at + offsets_.back() + kTextSlack))};
}

}  // namespace offload
