#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "columns/chunk.h"

namespace offload {

// Collects a column's strings, as a dictionary for as long as few of them are distinct.
class TextBuilder {
 public:
  TextBuilder() { clear(); }

  void append(std::string_view value) {
    if (has_dictionary_) {
      append_code(value, 0);
    } else {
      append_entry(value, 0);
    }
  }
  void append_null() { append_marker(kNullEntry); }
  void append_unsure() { append_marker(kUnsureEntry); }

  // Counts every row's bytes, since the next value may end the dictionary.
  [[nodiscard]] size_t max_bytes() const;

  // `target` is aligned as a chunk and holds max_bytes().
  ChunkSummary write(std::byte* target) const;

  void clear();

 private:
  void append_marker(uint32_t state);
  void append_code(std::string_view value, uint32_t state);
  void append_entry(std::string_view value, uint32_t state);
  void expand_dictionary();
  [[nodiscard]] uint32_t entries() const { return offsets_.size() - 1; }

  bool has_dictionary_ = true;
  std::vector<uint16_t> codes_;
  size_t repeated_bytes_ = 0;  // saved by the dictionary
  // Open addressing: an entry's code plus one, or 0.
  std::array<uint16_t, 4 * kMaxDictionaryEntries> slots_{};
  std::vector<uint32_t> offsets_;
  std::vector<char> bytes_;  // in use up to offsets_.back()
};

}  // namespace offload
