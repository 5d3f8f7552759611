#include "lowering/limits.h"

namespace offload {
namespace {

constexpr const char* kAdvice = "Use IN or = ANY for long lists of values, and simplify the rest.";

void measure(const void* expression, int depth, int& nodes) {
  if (depth > kMaxConditionDepth) {
    throw Declined{fmt::format("it is nested more than {} levels deep", kMaxConditionDepth),
                   kAdvice};
  }
  if (++nodes > kMaxConditionNodes) {
    throw Declined{fmt::format("it has more than {} parts", kMaxConditionNodes), kAdvice};
  }
  for (const Node* child : pg::children(expression)) {
    const bool is_listed_value =
        IsA(expression, ArrayExpr) && (IsA(child, Const) || IsA(child, Param));
    if (!is_listed_value) measure(child, depth + 1, nodes);
  }
}

}  // namespace

void check_condition_size(Expr* condition) {
  int nodes = 0;
  measure(condition, 1, nodes);
}

void check_scan_size(const LoweredScan& scan) {
  if (scan.pipeline.graph.size() > kMaxScanNodes) {
    throw Declined{
        fmt::format("the table's kernel would have more than {} operations", kMaxScanNodes),
        kAdvice};
  }
  if (scan.pipeline.conditions.size() > kMaxScanConditions) {
    throw Declined{
        fmt::format("the table already has {} conditions on the device", kMaxScanConditions),
        kAdvice};
  }
  if (scan.columns.size() > kMaxScanColumns) {
    throw Declined{
        fmt::format("the table's conditions would read more than {} columns", kMaxScanColumns)};
  }
}

}  // namespace offload
