#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace offload {

// A table is scanned, and kept on devices, in segments of so many pages.
inline constexpr uint32_t kSegmentBlocks = 1024;

using SegmentNumber = uint32_t;

constexpr SegmentNumber segment_count(uint32_t table_blocks) {
  return (uint64_t{table_blocks} + kSegmentBlocks - 1) / kSegmentBlocks;
}

// Some of the pages of one segment, numbered from its first block.
class PageSet {
 public:
  static PageSet first(uint32_t count) {
    PageSet set;
    for (uint32_t word = 0; 64 * word < count; ++word) {
      set.words[word] = count - 64 * word >= 64 ? ~uint64_t{0} : (uint64_t{1} << count % 64) - 1;
    }
    return set;
  }

  void add(uint32_t page) { words.at(page / 64) |= uint64_t{1} << page % 64; }
  [[nodiscard]] bool contains(uint32_t page) const {
    return page < kSegmentBlocks && (words[page / 64] >> page % 64 & 1) != 0;
  }
  [[nodiscard]] bool empty() const { return *this == PageSet{}; }

  [[nodiscard]] uint32_t size() const {
    uint32_t count = 0;
    for (const uint64_t word : words) count += word == ~uint64_t{0} ? 64 : std::popcount(word);
    return count;
  }

  // Returns the set's size if it holds the first pages and no others, and otherwise 0.
  [[nodiscard]] uint32_t size_as_prefix() const { return *this == first(size()) ? size() : 0; }

  [[nodiscard]] std::vector<uint32_t> blocks(uint32_t first_block) const {
    std::vector<uint32_t> found;
    for (uint32_t word = 0; word < words.size(); ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        found.push_back(first_block + 64 * word + std::countr_zero(bits));
      }
    }
    return found;
  }

  friend PageSet operator&(PageSet left, const PageSet& right) {
    for (size_t word = 0; word < left.words.size(); ++word) left.words[word] &= right.words[word];
    return left;
  }
  friend PageSet operator|(PageSet left, const PageSet& right) {
    for (size_t word = 0; word < left.words.size(); ++word) left.words[word] |= right.words[word];
    return left;
  }
  friend PageSet operator-(PageSet left, const PageSet& right) {
    for (size_t word = 0; word < left.words.size(); ++word) left.words[word] &= ~right.words[word];
    return left;
  }
  bool operator==(const PageSet&) const = default;

  std::array<uint64_t, kSegmentBlocks / 64> words{};
};

inline PageSet segment_pages(SegmentNumber segment, uint32_t table_blocks) {
  return PageSet::first(std::min(kSegmentBlocks, table_blocks - segment * kSegmentBlocks));
}

}  // namespace offload
