// Which heap tuple each row of a batch came from.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace offload {

// Up to 32 tuples of one page: bit n stands for line pointer `first_offset + n`.
struct MatchGroup {
  uint32_t block;
  uint32_t first_offset;
  uint32_t tuples;    // the tuples that are kept or are to be rechecked
  uint32_t rechecks;  // the subset of `tuples` to be rechecked
};

// Adds a tuple that comes after all those in `groups`.
void append_match(std::vector<MatchGroup>& groups, uint32_t block, uint16_t offset, bool recheck);
// Adds the tuples of a page that has no group yet, as rechecks. They come after all in `groups`.
void append_rechecks(std::vector<MatchGroup>& groups, uint32_t block,
                     std::span<const uint16_t> offsets);

// Restores heap order after batches whose pages interleave.
void sort_matches(std::vector<MatchGroup>& groups);

struct LayoutPage {
  uint32_t block;
  uint32_t first_row;
  uint32_t rows;
  // Where the page's line pointer numbers start in PageLayout::offsets, or kConsecutive for 1, 2,
  // 3, ...
  uint32_t offsets_at;

  static constexpr uint32_t kConsecutive = UINT32_MAX;
};

struct PageLayout {
  std::vector<LayoutPage> pages;
  std::vector<uint16_t> offsets;

  // `visible` holds the page's line pointer numbers, ascending.
  void add_page(uint32_t block, std::span<const uint16_t> visible);

  [[nodiscard]] uint32_t rows() const {
    return pages.empty() ? 0 : pages.back().first_row + pages.back().rows;
  }

  [[nodiscard]] uint16_t offset(const LayoutPage& page, uint32_t row) const {
    const uint32_t position = row - page.first_row;
    return page.offsets_at == LayoutPage::kConsecutive ? position + 1
                                                       : offsets[page.offsets_at + position];
  }

  // The page that holds `row`.
  [[nodiscard]] const LayoutPage& page_of(uint32_t row) const;

  // Returns whether the pages tile the rows and their offsets exist: a layout arrives over a
  // socket.
  [[nodiscard]] bool is_consistent() const;
};

}  // namespace offload
