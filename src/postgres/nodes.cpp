#include "postgres/nodes.h"

namespace offload::pg {
namespace {

bool collect(Node* node, void* found);

// Before version 16, the tree walkers take their callback without its parameters.
template <typename Subject>
auto untyped(bool (*walker)(Subject*, void*)) {
  return reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker));
}

bool walk(Node* node, void* found) { return expression_tree_walker(node, untyped(collect), found); }

bool find_parameter(Node* node, void* unused) {
  if (node == nullptr) return false;
  if (IsA(node, Param)) return as<Param>(node)->paramkind == PARAM_EXTERN;
  if (IsA(node, Query))
    return query_tree_walker(as<Query>(node), untyped(find_parameter), unused, 0);
  return expression_tree_walker(node, untyped(find_parameter), unused);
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

bool walk_plan_states(PlanState* state, bool (*walker)(PlanState*, void*), void* context) {
  return planstate_tree_walker(state, untyped(walker), context);
}

bool has_external_parameter(Query* query) { return call(find_parameter, as<Node>(query), nullptr); }

Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context) {
  return expression_tree_mutator(
      node, reinterpret_cast<Node* (*)()>(reinterpret_cast<void (*)()>(mutator)), context);
}

}  // namespace offload::pg
