#include "server/exec/matches.h"

#include <algorithm>
#include <bit>

#include "common/error.h"

namespace offload {

namespace {

const PageLayout& layout_with(uint32_t batch, uint64_t rows, std::span<const BatchOrigin> batches) {
  if (batch >= batches.size() || rows == 0 || rows > batches[batch].layout->rows())
    throw DeviceError({sqlstate::kSystemError, "OpenCL device returned a row that does not exist"});
  return *batches[batch].layout;
}

}  // namespace

int64_t locate_row(uint32_t batch, uint32_t row, std::span<const BatchOrigin> batches) {
  const PageLayout& layout = layout_with(batch, uint64_t{row} + 1, batches);
  const LayoutPage& page = layout.page_of(row);
  return int64_t{batches[batch].table} << kRowIdTableShift | int64_t{page.block} << 16 |
         layout.offset(page, row);
}

std::vector<MatchGroup> locate_matches(std::vector<MatchEntry> entries,
                                       std::span<const BatchOrigin> batches) {
  std::ranges::sort(entries, {}, [](const MatchEntry& entry) {
    return uint64_t{entry.batch} << 32 | entry.first_row;
  });

  std::vector<MatchGroup> groups;
  groups.reserve(entries.size());
  for (const MatchEntry& entry : entries) {
    const PageLayout& layout = layout_with(
        entry.batch, entry.rows == 0 ? 0 : uint64_t{entry.first_row} + std::bit_width(entry.rows),
        batches);
    const LayoutPage* page = &layout.page_of(entry.first_row);
    for (uint32_t bits = entry.rows; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      const uint32_t row = entry.first_row + bit;
      while (row >= page->first_row + page->rows) ++page;

      append_match(groups, page->block, layout.offset(*page, row),
                   (entry.rechecks >> bit & 1) != 0);
    }
  }
  sort_matches(groups);
  return groups;
}

}  // namespace offload
