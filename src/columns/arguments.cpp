#include "columns/arguments.h"

#include <algorithm>

#include "columns/chunk.h"

namespace offload {

ArgumentBlock::ArgumentBlock(size_t slots)
    : words_(slots * sizeof(ArgumentSlot) / sizeof(int64_t)) {}

void ArgumentWriter::set_bytes(std::span<const std::byte> bytes) {
  const size_t start = words_.size();
  words_.resize(start + (bytes.size() + kTextSlack) / sizeof(int64_t) + 1);
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(&words_[start]));
  // The kernel has a pointer to the slot, so the bytes are found relative to it.
  set_words(start * sizeof(int64_t) - index_ * sizeof(ArgumentSlot), bytes.size());
}

}  // namespace offload
