// Bounds that keep lowering off the end of the stack and a kernel's build short.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

inline constexpr int kMaxConditionDepth = 100;
// Constants in an IN list or array do not count.
inline constexpr int kMaxConditionNodes = 2000;
// The longest list that is compared element by element, because it cannot be searched.
inline constexpr size_t kMaxComparedElements = 100;
// PoCL spends up to 10 ms on an operation, and several times that on one that loops.
inline constexpr size_t kMaxScanOperations = 600;
// Each word of a sink allows this many more operations, or else hundreds of aggregates would not
// fit.
inline constexpr size_t kOperationsPerWord = 8;
inline constexpr size_t kCostlyOperationWeight = 5;
inline constexpr size_t kMaxScanConditions = 100;
inline constexpr size_t kMaxScanColumns = 100;

// The checks below throw Declined. check_condition_size looks at no more nodes than the limit.
void check_condition_size(Expr* condition);
void check_compared_elements(size_t count);
void check_room_for_condition(const LoweredScan& scan);
void check_scan_size(const LoweredScan& scan);

}  // namespace offload
