#include "server/piece.h"

#include <algorithm>

namespace offload {

PieceRows::PieceRows(uint32_t first, PieceContents given)
    : first_block(first), row_count(given.layout.rows()), contents(std::move(given)) {
  for (const LayoutPage& page : contents.layout.pages) pages.add(page.block - first_block);
}

// By the pages left out, which are usually few.
uint32_t PieceRows::rows_in(const PageSet& some) const {
  uint32_t count = row_count;
  for (const uint32_t block : (pages - some).blocks(first_block)) {
    count -= std::ranges::lower_bound(contents.layout.pages, block, {}, &LayoutPage::block)->rows;
  }
  return count;
}

}  // namespace offload
