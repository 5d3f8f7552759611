// Turns a finished plan of PostgreSQL's back into relational operators.
#pragma once

#include <set>

#include "pg/import/operators.h"
#include "pg/import/statement_facts.h"

namespace offload {

// What a node of the plan returns.
struct Imported {
  const Operator* op = nullptr;
  std::vector<Expr*> outputs;
  // The order that the node's reader may rely on. There is no value if the node has an order that
  // cannot be told.
  std::optional<std::vector<SortKey>> order = std::vector<SortKey>();
};

struct ScalarSubquery {
  SubPlan* subplan;
  Imported result;
};

struct ImportRequest {
  PlannedStmt* statement;
  const StatementFacts& facts;
  // These nodes are left to PostgreSQL, by their plan_node_id. Any other that is declined is added.
  std::map<int, Declined>& uploads;
  // The plan's executor node, if the plan is about to run. Partitions are then pruned.
  PlanState* node = nullptr;
};

// What the importer has come across.
struct ImportFindings {
  std::vector<ScalarSubquery> scalars;  // each subquery comes after those that it needs
  std::vector<::Plan*> nodes;           // the subtree's own nodes, without those of subqueries
  std::vector<const ::Plan*> imported;  // the nodes of the subtree and of its subqueries
  std::vector<int> subplans;            // the subqueries' plans, by their plan_id
  // Stock tests these conditions before it starts the plan, which runs their subqueries.
  std::vector<Expr*> gates;
  std::vector<Expr*> expressions;  // the expressions whose privileges stock would check
  bool has_unnest = false;
  bool leaves_subqueries = false;  // some subqueries in the outputs are left to PostgreSQL
};

class Importer {
 public:
  Importer(const ImportRequest& request, OperatorPool& pool) : request_(request), pool_(pool) {}

  // Throws Declined if the root cannot be imported. Its outputs may be volatile only if they are
  // computed just once for each row.
  // With `leaves_filter`, its conditions become a last output, which the host is to test.
  Imported import_root(::Plan* root, bool may_be_volatile, bool leaves_filter);
  [[nodiscard]] const ImportFindings& findings() const { return findings_; }

 private:
  // What the Vars of a node's expressions stand for.
  struct Scope {
    const Imported* outer = nullptr;  // the outer input, or the subquery that is scanned
    const Imported* inner = nullptr;
    const Operator* table = nullptr;
    std::vector<Expr*> index_columns;
    // This function is offered each aggregate, GROUPING(), window function, subscript and function
    // of many rows, and may return null.
    std::function<Expr*(Expr*)> computed;
    bool is_lazy = true;  // stock may never evaluate a subquery in the expression
    bool is_output = false;
    std::map<int, Expr*> parameters;  // the parameters that stand for a subquery's outputs
  };

  // What holds for the part of the plan that is being imported.
  struct Surroundings {
    // The parameters that a nested loop or a subquery's caller sets.
    std::map<int, Expr*> parameters;
    bool is_in_subquery = false;
    bool is_speculative = false;
    bool allows_uploads = true;
    bool is_pruned = false;
    std::vector<PrunableMember> members;
  };

  // importer.cpp
  Imported import(::Plan* plan);
  Imported import_within(::Plan* plan, Surroundings surroundings);
  // Runs the step. If it is declined, forgets what it has found and returns false.
  bool attempt(const std::function<void()>& step, Declined& reason);
  Imported import_node(::Plan* plan);
  Imported upload(::Plan* plan, const Declined& reason);
  Imported import_result(Result* plan);
  Imported import_sort(::Plan* plan);
  Imported pass_through(::Plan* plan, const Imported& input);
  // Adds the node's conditions to `op`, and translates its target list.
  Imported finish(::Plan* plan, const Scope& scope, const Operator* op);
  Imported project(::Plan* plan, const Scope& scope, const Operator* op);
  const Operator* add_filters(const List* conditions, Scope scope, const Operator* op);
  // A subquery in the expression is joined to `op`.
  Expr* translate(Expr* expression, const Scope& scope, const Operator*& op);
  // Returns the expression, unless it has a volatile function.
  static Expr* require_stable(Expr* expression);
  [[nodiscard]] bool reads_bound_parameter(const ::Plan* plan) const;

  // import_scans.cpp
  Imported import_scan(::Scan* plan, List* conditions, Oid index = InvalidOid);
  Imported import_cte(CteScan* plan);
  Imported import_append(::Plan* plan);
  Imported unite(const std::vector<Imported>& members, const ::Plan* origin);

  // import_joins.cpp
  Imported import_join(::Join* plan, List* equalities);
  Imported import_full_join(::Join* plan, const Imported& outer, const Imported& inner,
                            const std::vector<Expr*>& clauses);

  // import_groups.cpp
  struct KeyColumns {
    int count;
    const AttrNumber* positions;
    const Oid* equalities;
    const Oid* collations;
  };
  Imported import_aggregate(Agg* plan);
  Imported import_grouping(::Plan* plan, KeyColumns columns, bool is_sorted);
  // Adds the node's aggregates to the list, and returns the position there of each of its calls.
  std::map<const Expr*, size_t> collect_aggregates(const ::Plan* plan, Imported& input,
                                                   std::vector<Aggref*>& aggregates);

  // import_sets.cpp
  Imported import_grouping_sets(Agg* plan);
  Imported import_set_operation(SetOp* plan);

  // import_windows.cpp
  Imported import_window(WindowAgg* plan);
  Imported import_distinct_on(Unique* plan, Imported input);
  std::vector<GroupKey> keys_of(KeyColumns columns, const Imported& input);

  // import_unnest.cpp
  // Returns nothing unless the join's inner side is the elements of one of the outer side's arrays.
  std::optional<Imported> import_unnesting_join(NestLoop* plan, Imported outer);
  Imported import_project_set(ProjectSet* plan);

  // import_subqueries.cpp
  Expr* translate_parameter(Param* parameter, const Scope& scope);
  Expr* translate_subquery(SubPlan* subplan, const Scope& scope, const Operator*& op);
  Expr* import_subquery(SubPlan* subplan, const Scope& scope, const Operator*& op);
  Expr* import_quantified(SubPlan* subplan, Expr* test, const Imported& inner, const Operator*& op);
  Imported import_subplan(int plan_id, Surroundings surroundings);

  const ImportRequest& request_;
  OperatorPool& pool_;
  ::Plan* root_ = nullptr;
  const ::Plan* filtered_on_host_ = nullptr;
  const ::Plan* current_ = nullptr;
  Surroundings surroundings_;
  ImportFindings findings_;
  std::map<int, Imported> ctes_;
};

Declined unsupported_node(const ::Plan* plan);

// The plan's nodes are told from each other by their methods' names.
bool is_offload_scan(const ::Plan* plan);
bool is_offload_plan(const ::Plan* plan);
// Returns whether the node's rows are the states of aggregates, which only their final step can
// read.
bool returns_states(const ::Plan* plan);
// Returns the node's plan_node_id, or that of the stock subtree which it stands for.
inline int stock_id_of(const ::Plan* plan) {
  return (is_offload_plan(plan) ? plan->lefttree : plan)->plan_node_id;
}

}  // namespace offload
