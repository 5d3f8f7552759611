#pragma once

#include <functional>
#include <span>

#include "pg/sources/page_reader.h"

namespace offload {

// A copy of one page of a table's visibility map.
struct MapPage {
  BlockNumber first_block;
  BlockNumber end_block;
  // The LSN is invalid if the page's bits were set without WAL, or it does not exist.
  XLogRecPtr lsn;
  std::span<const uint64_t> words;

  [[nodiscard]] bool is_all_visible(BlockNumber block) const {
    return (words[(block - first_block) / 32] >> (block - first_block) % 32 * 2 & 1) != 0;
  }
  [[nodiscard]] BlockNumber count_not_all_visible() const;
  // Any change to a page clears its bit, and setting a bit moves the LSN.
  [[nodiscard]] bool has_no_bit_set_after(XLogRecPtr position) const {
    return lsn != InvalidXLogRecPtr && lsn <= position;
  }
};

void for_each_map_page(const HeapScan& scan, const std::function<void(const MapPage&)>& visit);

}  // namespace offload
