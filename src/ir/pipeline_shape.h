#pragma once

#include <cstdint>

#include "ir/group_shape.h"

namespace offload {

inline constexpr uint32_t kMaxJoins = 8;

// A row that a sink appends to a list; see kernels/operators/rows.cl.
struct RowShape {
  uint32_t words = 0;
  uint32_t texts = 0;  // the last words
};

// What the compute server must know of a kernel in order to launch it.
struct PipelineShape {
  GroupShape groups;  // no words unless the kernel aggregates
  RowShape rows;      // no words unless it appends rows
  uint32_t joins = 0;
};

// A word of a row that holds a value and its state.
inline constexpr int64_t kNullCell = INT64_MIN + 1;
inline constexpr int64_t kUnsureCell = kNullCell + 1;

}  // namespace offload
