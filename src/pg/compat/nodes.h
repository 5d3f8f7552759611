// PostgreSQL's lists and nodes, from C++.
#pragma once

#include <functional>
#include <vector>

#include "pg/compat/border.h"

extern "C" {
#include <nodes/execnodes.h>
#include <nodes/nodeFuncs.h>
#include <nodes/primnodes.h>
}

namespace offload::pg {

template <typename Element>
std::vector<Element*> elements(const List* list) {
  std::vector<Element*> found(list_length(list));
  for (size_t i = 0; i < found.size(); ++i) found[i] = static_cast<Element*>(list_nth(list, i));
  return found;
}

template <typename Element>
List* to_list(const std::vector<Element*>& items) {
  List* list = NIL;
  for (Element* item : items) list = call(lappend, list, item);
  return list;
}

// `Struct` may extend the node that `tag` names.
template <typename Struct>
Struct* make_node(NodeTag tag) {
  auto* node = static_cast<Node*>(call(palloc0, sizeof(Struct)));
  node->type = tag;
  return reinterpret_cast<Struct*>(node);
}

template <typename Struct>
Struct* as(const void* node) {
  return static_cast<Struct*>(const_cast<void*>(node));
}

inline Oid type_of(const Expr* expression) { return call(exprType, as<Node>(expression)); }

// The nodes directly under an expression, or in a list of expressions.
std::vector<Node*> children(const void* expression);

// A copy of the node, with each of its children replaced by what `mutator` makes of it. It may
// raise an error, and is meant for mutators themselves, which run within one pg::call.
Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context);

// Calls expression_tree_walker, and may raise an error.
bool walk_children(Node* node, bool (*walker)(Node*, void*), void* context);

// The nodes directly under a plan's node, the outer one first. Subqueries in expressions are not.
std::vector<Plan*> child_plans(const Plan* plan);

// Calls `visit` for each node of the statement's plan, and of its subqueries' plans.
void for_each_plan(const PlannedStmt* statement, const std::function<void(Plan*)>& visit);

// Calls planstate_tree_walker, and may raise an error.
bool walk_states_under(PlanState* state, bool (*walker)(PlanState*, void*));

// Returns whether the node is a Scan, and whether it is one of a table.
bool is_scan(const Plan* plan);
bool is_table_scan(const Plan* plan);

// Returns whether `test` holds for the expression or any node under it.
template <typename Test>
bool any_node(const void* expression, Test test) {
  std::vector<Node*> pending;
  if (expression != nullptr) pending.push_back(as<Node>(expression));
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    if (!IsA(node, List) && test(node)) return true;
    const std::vector<Node*> under = children(node);
    pending.insert(pending.end(), under.rbegin(), under.rend());
  }
  return false;
}

// The bytes of a text, varchar, bytea or other varlena value, detoasted into the current context.
inline std::string_view bytes_of(Datum value) {
  auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(value));
  const varlena* plain = call(pg_detoast_datum_packed, stored);
  return {VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
}

}  // namespace offload::pg
