#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "columns/chunk.h"

namespace offload {

// Collects a column's strings, as a dictionary for as long as that saves some of them.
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
  // A short value's key determines it. A longer one's is a hash.
  struct Key {
    uint64_t head;
    uint64_t tail;
    uint32_t size_and_state;

    bool operator==(const Key&) const = default;
  };

  static Key key_of(std::string_view value, uint32_t state);
  static void copy_value(std::string_view value, char* target);

  void append_marker(uint32_t state);
  void append_code(std::string_view value, uint32_t state);
  void add_code(size_t slot, const Key& key, std::string_view value);
  void append_entry(std::string_view value, uint32_t state);
  [[nodiscard]] size_t home_of(const Key& key) const;
  void add_slots();
  void expand_dictionary();
  [[nodiscard]] uint32_t entries() const { return offsets_.size() - 1; }

  bool has_dictionary_ = true;
  std::vector<uint16_t> codes_;
  size_t repeated_bytes_ = 0;  // the bytes that the dictionary has saved
  // A hash table with open addressing. A slot holds an entry's code plus one, or 0.
  std::vector<uint16_t> slots_;
  std::vector<Key> keys_;  // the keys of the dictionary's entries
  std::vector<uint32_t> offsets_;
  std::vector<char> bytes_;  // the entries' bytes, in use up to offsets_.back()
};

// Sizes vary from row to row, so a branch on them is often mispredicted. For the usual sizes, a
// fixed number of moves, the last ones overlapping, is faster than memcpy.
inline void TextBuilder::copy_value(std::string_view value, char* target) {
  constexpr size_t kMoves = 6;
  constexpr size_t kWord = sizeof(uint64_t);
  if (value.size() < kWord || value.size() > kMoves * kWord) {
    std::ranges::copy(value, target);
    return;
  }
  for (size_t move = 0; move < kMoves; ++move) {
    const size_t at = std::min(move * kWord, value.size() - kWord);
    std::memcpy(target + at, value.data() + at, kWord);
  }
}

inline void TextBuilder::append_entry(std::string_view value, uint32_t state) {
  const size_t begin = offsets_.back();
  const size_t end = begin + value.size();
  if (end >= bytes_.size()) bytes_.resize(2 * end + 1);
  if (state != 0) offsets_.back() |= state;
  offsets_.push_back(end);
  copy_value(value, bytes_.data() + begin);
}

}  // namespace offload
