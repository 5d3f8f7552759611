#pragma once

#include <span>
#include <vector>

#include "columns/page_layout.h"
#include "columns/page_set.h"
#include "server/kernel_interface.h"

namespace offload {

// Where the rows of one batch of a launch came from.
struct RowOrigin {
  const PageLayout* layout;
  const PageSet* live = nullptr;  // if only these pages count
  uint32_t first_block = 0;
};

// Turns a kernel's rows back into heap positions, in heap order.
std::vector<MatchGroup> locate_matches(std::vector<MatchEntry> entries,
                                       std::span<const RowOrigin> origins);

}  // namespace offload
