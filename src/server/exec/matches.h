#pragma once

#include <memory>
#include <span>
#include <vector>

#include "columns/page_layout.h"

#include "server/exec/kernel_interface.h"

namespace offload {

// Where in which table a batch's rows lie.
struct BatchOrigin {
  std::shared_ptr<const PageLayout> layout;
  uint32_t table;
};

// Returns the row's id in the backend's form.
int64_t locate_row(uint32_t batch, uint32_t row, std::span<const BatchOrigin> batches);

// Turns a kernel's rows back into heap positions, in heap order.
std::vector<MatchGroup> locate_matches(std::vector<MatchEntry> entries,
                                       std::span<const BatchOrigin> batches);

}  // namespace offload
