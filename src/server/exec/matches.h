#pragma once

#include <span>
#include <vector>

#include "columns/page_layout.h"

#include "server/exec/kernel_interface.h"

namespace offload {

// As `block << 16 | offset`.
uint64_t locate_row(uint32_t batch, uint32_t row, std::span<const PageLayout* const> layouts);

// Turns a kernel's rows back into heap positions, in heap order. `layouts` is by batch number.
std::vector<MatchGroup> locate_matches(std::vector<MatchEntry> entries,
                                       std::span<const PageLayout* const> layouts);

}  // namespace offload
