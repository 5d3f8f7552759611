#include "server/cache/piece.h"

namespace offload {

PieceRows::PieceRows(uint32_t first, PieceContents given)
    : first_block(first), row_count(given.layout.rows()), contents(std::move(given)) {
  for (const LayoutPage& page : contents.layout.pages) pages.add(page.block - first_block);
}

uint32_t PieceRows::rows_in(const PageSet& some) const {
  uint32_t count = 0;
  for_each_span(some, [&](uint32_t begin, uint32_t end) { count += end - begin; });
  return count;
}

}  // namespace offload
