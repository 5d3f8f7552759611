#pragma once

#include <vector>

#include "columns/arguments.h"
#include "ir/pipeline.h"
#include "protocol/residency_messages.h"

namespace offload {

// The ranges by which row groups may be skipped: a row outside one is dropped, and raises no error.
std::vector<ColumnRange> required_ranges(const Pipeline& pipeline, const ArgumentBlock& arguments);

}  // namespace offload
