// The values that a kernel takes at run time: constants, parameters and tables made from them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/kernel_structs.h"

namespace offload {

using ArgumentSlot = kernel::argument;

// An array of slots, followed by the bytes that they refer to.
class ArgumentBlock {
 public:
  explicit ArgumentBlock(size_t slots);

  [[nodiscard]] const ArgumentSlot& slot(size_t index) const {
    return reinterpret_cast<const ArgumentSlot*>(words_.data())[index];
  }
  [[nodiscard]] const std::vector<int64_t>& words() const { return words_; }

 private:
  friend class ArgumentWriter;
  std::vector<int64_t> words_;
};

// Fills one slot.
class ArgumentWriter {
 public:
  ArgumentWriter(ArgumentBlock& block, size_t index) : words_(block.words_), index_(index) {}

  void set_null() { slot() = {1, 0}; }
  // The rows that reach the argument are rechecked.
  void set_unsure() { slot() = {0, 1}; }
  void set_words(int64_t first, int64_t second = 0, int64_t third = 0) {
    slot() = {0, 0, {first, second, third}};
  }
  // Sets the bytes of a text or a table. They are aligned for any scalar.
  void set_bytes(std::span<const std::byte> bytes);
  void set_text(std::string_view text) { set_bytes(std::as_bytes(std::span(text))); }

 private:
  ArgumentSlot& slot() { return reinterpret_cast<ArgumentSlot*>(words_.data())[index_]; }

  std::vector<int64_t>& words_;
  size_t index_;
};

}  // namespace offload
