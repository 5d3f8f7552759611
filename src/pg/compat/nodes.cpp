#include "pg/compat/nodes.h"

namespace offload::pg {
namespace {

// Before version 16, the tree walkers take their callback without its parameters.
template <typename Result, typename Subject>
auto untyped(Result (*walker)(Subject*, void*)) {
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(walker));
}

bool collect(Node* node, void* found) {
  if (node == nullptr) return false;
  if (IsA(node, List)) return walk_children(node, collect, found);
  enter([&] { static_cast<std::vector<Node*>*>(found)->push_back(node); });
  return false;
}

}  // namespace

std::vector<Node*> children(const void* expression) {
  std::vector<Node*> found;
  call(walk_children, as<Node>(expression), collect, &found);
  return found;
}

std::vector<Plan*> child_plans(const Plan* plan) {
  switch (nodeTag(plan)) {
    case T_Append: return elements<Plan>(as<Append>(plan)->appendplans);
    case T_MergeAppend: return elements<Plan>(as<MergeAppend>(plan)->mergeplans);
    case T_CustomScan:
      if (plan->lefttree != nullptr) break;
      return elements<Plan>(as<CustomScan>(plan)->custom_plans);
    case T_SubqueryScan: return {as<SubqueryScan>(plan)->subplan};
    default: break;
  }
  std::vector children{plan->lefttree, plan->righttree};
  std::erase(children, nullptr);
  return children;
}

void for_each_plan(const PlannedStmt* statement, const std::function<void(Plan*)>& visit) {
  std::vector<Plan*> pending = elements<Plan>(statement->subplans);
  pending.push_back(statement->planTree);
  while (!pending.empty()) {
    Plan* plan = pending.back();
    pending.pop_back();
    if (plan == nullptr) continue;
    visit(plan);
    for (Plan* child : child_plans(plan)) pending.push_back(child);
  }
}

bool walk_states_under(PlanState* state, bool (*walker)(PlanState*, void*)) {
  return planstate_tree_walker(state, untyped(walker), nullptr);
}

bool is_table_scan(const Plan* plan) {
  switch (nodeTag(plan)) {
    case T_SeqScan:
    case T_SampleScan:
    case T_IndexScan:
    case T_IndexOnlyScan:
    case T_BitmapHeapScan:
    case T_TidScan:
    case T_TidRangeScan:
    case T_ForeignScan:
    case T_CustomScan: return as<Scan>(plan)->scanrelid != 0;
    default: return false;
  }
}

bool is_scan(const Plan* plan) {
  switch (nodeTag(plan)) {
    case T_SubqueryScan:
    case T_FunctionScan:
    case T_ValuesScan:
    case T_TableFuncScan:
    case T_CteScan:
    case T_NamedTuplestoreScan:
    case T_WorkTableScan: return true;
    default: return is_table_scan(plan);
  }
}

bool walk_children(Node* node, bool (*walker)(Node*, void*), void* context) {
  return expression_tree_walker(node, untyped(walker), context);
}

Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context) {
  return expression_tree_mutator(node, untyped(mutator), context);
}

}  // namespace offload::pg
