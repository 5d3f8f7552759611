#pragma once

#include <span>
#include <vector>

#include "columns/page_layout.h"

#include "server/kernel_interface.h"

namespace offload {

// Turns a kernel's rows back into heap positions, in heap order. `layouts` is by batch number.
std::vector<MatchGroup> locate_matches(std::vector<MatchEntry> entries,
                                       std::span<const PageLayout* const> layouts);

}  // namespace offload
