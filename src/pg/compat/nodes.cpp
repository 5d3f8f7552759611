#include "pg/compat/nodes.h"

namespace offload::pg {
namespace {

bool collect(Node* node, void* found);

// Before version 16, the tree walkers take their callback without its parameters.
template <typename Subject>
auto untyped(bool (*walker)(Subject*, void*)) {
  return reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker));
}

bool walk(Node* node, void* found) { return expression_tree_walker(node, untyped(collect), found); }

bool visit_query_node(Node* node, void* visit) {
  if (node == nullptr) return false;
  enter([&] { (*static_cast<const std::function<void(Node*)>*>(visit))(node); });
  if (IsA(node, Query))
    return query_tree_walker(as<Query>(node), untyped(visit_query_node), visit, 0);
  return expression_tree_walker(node, untyped(visit_query_node), visit);
}

bool collect(Node* node, void* found) {
  if (node == nullptr) return false;
  if (IsA(node, List)) return walk(node, found);
  enter([&] { static_cast<std::vector<Node*>*>(found)->push_back(node); });
  return false;
}

}  // namespace

std::vector<Node*> children(const void* expression) {
  std::vector<Node*> found;
  call(walk, as<Node>(expression), &found);
  return found;
}

std::vector<Plan*> child_plans(const Plan* plan) {
  switch (nodeTag(plan)) {
    case T_Append: return elements<Plan>(as<Append>(plan)->appendplans);
    case T_MergeAppend: return elements<Plan>(as<MergeAppend>(plan)->mergeplans);
    case T_CustomScan: return elements<Plan>(as<CustomScan>(plan)->custom_plans);
    case T_SubqueryScan: return {as<SubqueryScan>(plan)->subplan};
    default: break;
  }
  std::vector children{plan->lefttree, plan->righttree};
  std::erase(children, nullptr);
  return children;
}

void for_each_query_node(Query* query, const std::function<void(Node*)>& visit) {
  call(visit_query_node, as<Node>(query), const_cast<std::function<void(Node*)>*>(&visit));
}

Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context) {
  return expression_tree_mutator(
      node, reinterpret_cast<Node* (*)()>(reinterpret_cast<void (*)()>(mutator)), context);
}

}  // namespace offload::pg
