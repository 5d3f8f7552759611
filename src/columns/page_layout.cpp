#include "columns/page_layout.h"

#include <algorithm>

namespace offload {

void append_match(std::vector<MatchGroup>& groups, uint32_t block, uint16_t offset, bool recheck) {
  if (groups.empty() || groups.back().block != block || offset - groups.back().first_offset >= 32) {
    groups.push_back({block, offset, 0, 0});
  }
  MatchGroup& group = groups.back();
  const uint32_t bit = 1U << (offset - group.first_offset);
  group.tuples |= bit;
  if (recheck) group.rechecks |= bit;
}

void append_rechecks(std::vector<MatchGroup>& groups, uint32_t block,
                     std::span<const uint16_t> offsets) {
  for (size_t at = 0; at < offsets.size();) {
    const uint32_t first = offsets[at];
    uint32_t tuples = 0;
    for (; at < offsets.size() && offsets[at] - first < 32; ++at)
      tuples |= 1U << (offsets[at] - first);
    groups.push_back({block, first, tuples, tuples});
  }
}

void sort_matches(std::vector<MatchGroup>& groups) {
  if (!std::ranges::is_sorted(groups, {}, &MatchGroup::block)) {
    std::ranges::stable_sort(groups, {}, &MatchGroup::block);
  }
}

void PageLayout::add_page(uint32_t block, std::span<const uint16_t> visible) {
  LayoutPage page{block, rows(), static_cast<uint32_t>(visible.size()), LayoutPage::kConsecutive};
  if (!visible.empty() && visible.back() != visible.size()) {
    page.offsets_at = offsets.size();
    offsets.insert(offsets.end(), visible.begin(), visible.end());
  }
  pages.push_back(page);
}

const LayoutPage& PageLayout::page_of(uint32_t row) const {
  return *std::partition_point(pages.begin(), pages.end(), [&](const LayoutPage& page) {
    return page.first_row + page.rows <= row;
  });
}

bool PageLayout::is_consistent() const {
  uint64_t next_row = 0;
  for (const LayoutPage& page : pages) {
    if (page.first_row != next_row) return false;
    if (page.offsets_at != LayoutPage::kConsecutive &&
        uint64_t{page.offsets_at} + page.rows > offsets.size()) {
      return false;
    }
    next_row += page.rows;
  }
  return next_row <= UINT32_MAX;
}

}  // namespace offload
