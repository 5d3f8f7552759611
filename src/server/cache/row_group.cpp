#include "server/cache/row_group.h"

namespace offload {

RowGroupRows::RowGroupRows(uint32_t first, RowGroupContents given)
    : first_block(first), row_count(given.layout.rows()), contents(std::move(given)) {
  for (const LayoutPage& page : contents.layout.pages) pages.add(page.block - first_block);
}

uint32_t RowGroupRows::rows_in(const PageSet& some) const {
  uint32_t count = 0;
  for_each_span(some, [&](uint32_t begin, uint32_t end) { count += end - begin; });
  return count;
}

}  // namespace offload
