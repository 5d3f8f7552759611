#include "pg/lower/limits.h"

#include "pg/lower/lists.h"

namespace offload {
namespace {

constexpr const char* kAdvice = "Use IN or = ANY for long lists of values, and simplify the rest.";

void measure(const void* expression, int depth, int& nodes) {
  if (depth > kMaxConditionDepth) {
    throw Declined{format_text("it is nested more than {} levels deep", kMaxConditionDepth),
                   kAdvice};
  }
  if (++nodes > kMaxConditionNodes) {
    throw Declined{format_text("it has more than {} parts", kMaxConditionNodes), kAdvice};
  }
  if (IsA(expression, BoolExpr)) {
    for (const Expr* operand : operands_with_lists(pg::as<BoolExpr>(expression)))
      measure(operand, depth + 1, nodes);
    return;
  }
  for (Node* child : pg::children(expression)) {
    const Expr* plain = without_relabelling(pg::as<Expr>(child));
    const bool is_listed_value =
        IsA(expression, ArrayExpr) && (IsA(plain, Const) || IsA(plain, Param));
    if (!is_listed_value) measure(child, depth + 1, nodes);
  }
}

size_t count_operations(const Graph& graph) {
  size_t count = 0;
  for (NodeId id = 0; id < graph.size(); ++id)
    count += has(graph[id].traits, kCostly) ? kCostlyOperationWeight : 1;
  return count;
}

}  // namespace

void check_condition_size(Expr* condition) {
  int nodes = 0;
  measure(condition, 1, nodes);
}

void check_compared_elements(size_t count) {
  if (count <= kMaxComparedElements) return;
  throw Declined{format_text("its list cannot be searched, and has more than {} elements",
                             kMaxComparedElements),
                 "Lists of any length work with IN and NOT IN, if they hold no columns."};
}

void check_room_for_condition(const LoweredScan& scan) {
  if (scan.pipeline.conditions.size() < kMaxScanConditions) return;
  throw Declined{
      format_text("the table already has {} conditions on the device", kMaxScanConditions),
      kAdvice};
}

void check_scan_size(const LoweredScan& scan) {
  const size_t most = kMaxScanOperations + kOperationsPerWord * scan.pipeline.sink_words().size();
  if (count_operations(scan.pipeline.graph) > most) {
    throw Declined{format_text("the table's kernel would have more than {} operations", most),
                   kAdvice};
  }
  if (scan.columns.size() > kMaxScanColumns) {
    throw Declined{
        format_text("the table's conditions would read more than {} columns", kMaxScanColumns)};
  }
}

}  // namespace offload
