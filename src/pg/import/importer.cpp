#include "pg/import/importer.h"

#include <algorithm>

#include "common/format.h"
#include "pg/compat/versions.h"

extern "C" {
#include <nodes/extensible.h>
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// A column that is used several times at each of many levels would double the expression each time.
constexpr int kMaxExpressionNodes = 20'000;

bool is_partial(const ::Plan* plan) {
  return pg::any_node(plan->targetlist, [](Node* node) {
    return IsA(node, Aggref) && DO_AGGSPLIT_SKIPFINAL(pg::as<Aggref>(node)->aggsplit);
  });
}

bool has_init_plans(const ::Plan* plan) {
  return plan->initPlan != NIL || std::ranges::any_of(pg::child_plans(plan), has_init_plans);
}

const char* name_of_unsupported(const ::Plan* plan) {
  switch (nodeTag(plan)) {
    case T_Limit: return "a LIMIT within a subquery";
    case T_RecursiveUnion:
    case T_WorkTableScan: return "a recursive query";
    case T_ProjectSet:
    case T_FunctionScan:
    case T_TableFuncScan: return "a function that returns a set";
    case T_ValuesScan: return "a list of VALUES";
    case T_ForeignScan: return "a foreign table";
    case T_SampleScan: return "TABLESAMPLE";
    case T_LockRows:
    case T_ModifyTable: return "locking or changing rows";
    default: return "one of the plan's nodes";
  }
}

}  // namespace

bool returns_states(const ::Plan* plan) {
  if (IsA(plan, Agg) || IsA(plan, ForeignScan) || IsA(plan, CustomScan)) return is_partial(plan);
  return std::ranges::any_of(pg::child_plans(plan), returns_states);
}

Declined unsupported_node(const ::Plan* plan) {
  return {format_text("{} is not available on the device", name_of_unsupported(plan))};
}

bool is_offload_scan(const ::Plan* plan) {
  return IsA(plan, CustomScan) && pg::as<::Scan>(plan)->scanrelid != 0 &&
         std::string_view(pg::as<CustomScan>(plan)->methods->CustomName) == "OffloadScan";
}

bool is_offload_plan(const ::Plan* plan) {
  return IsA(plan, CustomScan) && plan->lefttree != nullptr &&
         std::string_view(pg::as<CustomScan>(plan)->methods->CustomName).starts_with("Offload");
}

Imported Importer::import_root(::Plan* root, bool may_be_volatile, bool leaves_filter) {
  filtered_on_host_ = leaves_filter ? root : nullptr;
  root_ = may_be_volatile ? root : nullptr;
  if (const auto left = request_.uploads.find(root->plan_node_id); left != request_.uploads.end())
    throw left->second;
  return import_node(root);
}

Imported Importer::import(::Plan* plan) {
  const int id = stock_id_of(plan);
  if (const auto left = request_.uploads.find(id); left != request_.uploads.end())
    return upload(plan, left->second);

  Declined reason;
  std::optional<Imported> imported;
  if (attempt([&] { imported = import_node(plan); }, reason)) return std::move(*imported);
  return upload(plan, request_.uploads[id] = reason);
}

bool Importer::attempt(const std::function<void()>& step, Declined& reason) {
  const size_t nodes = findings_.nodes.size();
  const size_t imported = findings_.imported.size();
  const size_t subplans = findings_.subplans.size();
  const size_t gates = findings_.gates.size();
  const size_t scalars = findings_.scalars.size();
  const std::map<int, Imported> ctes = ctes_;
  try {
    step();
    return true;
  } catch (const Declined& declined) {
    reason = declined;
  }
  findings_.nodes.resize(nodes);
  findings_.imported.resize(imported);
  findings_.subplans.resize(subplans);
  findings_.gates.resize(gates);
  findings_.scalars.resize(scalars);
  ctes_ = ctes;
  return false;
}

Imported Importer::import_within(::Plan* plan, Surroundings surroundings) {
  std::swap(surroundings_, surroundings);
  try {
    Imported imported = import(plan);
    surroundings_ = std::move(surroundings);
    return imported;
  } catch (const Declined&) {
    surroundings_ = std::move(surroundings);
    throw;
  }
}

bool Importer::reads_bound_parameter(const ::Plan* plan) const {
  return std::ranges::any_of(surroundings_.parameters, [&](const auto& bound) {
    return bms_is_member(bound.first, plan->extParam);
  });
}

Imported Importer::upload(::Plan* plan, const Declined& reason) {
  if (!surroundings_.allows_uploads || request_.facts.has_volatile_functions || IsA(plan, Hash) ||
      IsA(plan, Memoize) || reads_bound_parameter(plan) || returns_states(plan))
    throw reason;
  Imported imported{
      pool_.make(UploadOperator{plan, surroundings_.is_pruned}, {}, plan), {}, std::nullopt};
  for (const TargetEntry* entry : pg::elements<TargetEntry>(plan->targetlist))
    imported.outputs.push_back(pg::make_variable(imported.op->id, entry->resno, entry->expr));
  return imported;
}

Imported Importer::import_node(::Plan* plan) {
  pg::call(check_stack_depth);
  findings_.imported.push_back(plan);
  if (!surroundings_.is_in_subquery) findings_.nodes.push_back(plan);
  for (const SubPlan* subplan : pg::elements<SubPlan>(plan->initPlan)) {
    // Nothing would tell the subquery to run again when its parameters change.
    const ::Plan* own = exec_subplan_get_plan(request_.statement, subplan);
    const bool is_run_apart = subplan->subLinkType != CTE_SUBLINK && own != nullptr;
    if (is_run_apart &&
        (surroundings_.is_in_subquery ? !bms_is_empty(own->extParam) : reads_bound_parameter(own)))
      throw Declined{"a subquery within a subquery depends on the outer query"};
  }

  // A subquery that is run below a Gather could not move out from under the workers.
  if ((IsA(plan, Gather) || IsA(plan, GatherMerge)) && has_init_plans(plan->lefttree))
    throw Declined{"parallel workers run one of its subqueries"};

  switch (nodeTag(plan)) {
    case T_SeqScan: return import_scan(pg::as<::Scan>(plan), NIL);
    case T_BitmapHeapScan:
      return import_scan(pg::as<::Scan>(plan), pg::as<BitmapHeapScan>(plan)->bitmapqualorig);
    case T_IndexScan: {
      const auto* scan = pg::as<IndexScan>(plan);
      return import_scan(pg::as<::Scan>(plan), scan->indexqualorig, scan->indexid);
    }
    case T_IndexOnlyScan: {
      const auto* scan = pg::as<IndexOnlyScan>(plan);
      return import_scan(pg::as<::Scan>(plan), scan->recheckqual, scan->indexid);
    }
    case T_CustomScan:
      if (is_offload_plan(plan)) return import_node(plan->lefttree);
      if (!is_offload_scan(plan)) break;
      return import_scan(pg::as<::Scan>(plan), pg::as<CustomScan>(plan)->custom_exprs);
    case T_CteScan: return import_cte(pg::as<CteScan>(plan));
    case T_Append:
    case T_MergeAppend: return import_append(plan);
    case T_SubqueryScan: return pass_through(plan, import(pg::as<SubqueryScan>(plan)->subplan));
    case T_Result: return import_result(pg::as<Result>(plan));
    case T_Material:
    case T_Memoize:
    case T_Hash: return pass_through(plan, import(plan->lefttree));
    case T_Gather: {
      Imported gathered = pass_through(plan, import(plan->lefttree));
      if (!pg::as<Gather>(plan)->single_copy) gathered.order.emplace();
      return gathered;
    }
    case T_Sort:
    case T_IncrementalSort:
    case T_GatherMerge: return import_sort(plan);
    case T_NestLoop: return import_join(pg::as<::Join>(plan), NIL);
    case T_MergeJoin:
      return import_join(pg::as<::Join>(plan), pg::as<MergeJoin>(plan)->mergeclauses);
    case T_HashJoin: return import_join(pg::as<::Join>(plan), pg::as<HashJoin>(plan)->hashclauses);
    case T_Agg: return import_aggregate(pg::as<Agg>(plan));
    case T_WindowAgg: return import_window(pg::as<WindowAgg>(plan));
    case T_SetOp: return import_set_operation(pg::as<SetOp>(plan));
    case T_ProjectSet: return import_project_set(pg::as<ProjectSet>(plan));
    case T_Group: {
      const auto* group = pg::as<Group>(plan);
      return import_grouping(
          plan, {group->numCols, group->grpColIdx, group->grpOperators, group->grpCollations},
          true);
    }
    case T_Unique: {
      const auto* unique = pg::as<Unique>(plan);
      return import_grouping(
          plan,
          {unique->numCols, unique->uniqColIdx, unique->uniqOperators, unique->uniqCollations},
          true);
    }
    default: break;
  }
  throw unsupported_node(plan);
}

Imported Importer::pass_through(::Plan* plan, const Imported& input) {
  Imported imported = finish(plan, {.outer = &input}, input.op);
  imported.order = input.order;
  return imported;
}

Imported Importer::import_result(Result* plan) {
  if (plan->plan.lefttree == nullptr) throw Declined{"it reads no table"};
  if (plan->resconstantqual == nullptr)
    return pass_through(&plan->plan, import(plan->plan.lefttree));

  Surroundings gated = surroundings_;
  gated.is_speculative = true;
  Imported input = import_within(plan->plan.lefttree, std::move(gated));
  current_ = &plan->plan;
  std::vector<Expr*> gates;
  for (Expr* gate : pg::elements<Expr>(pg::as<List>(plan->resconstantqual)))
    gates.push_back(translate(require_stable(gate), {}, input.op));
  if (!surroundings_.is_speculative &&
      std::ranges::all_of(gates, [](Expr* gate) { return pg::variables_in(gate).empty(); }))
    findings_.gates.push_back(pg::make_and(gates));
  input.op = pool_.with_filters(input.op, gates);
  return pass_through(&plan->plan, input);
}

Imported Importer::import_sort(::Plan* plan) {
  const Imported input = import(plan->lefttree);
  Imported sorted = pass_through(plan, input);
  const auto note_keys = [&](const auto* node) {
    sorted.order.emplace();
    for (int key = 0; key < node->numCols; ++key) {
      sorted.order->push_back({input.outputs.at(node->sortColIdx[key] - 1),
                               node->sortOperators[key], node->collations[key],
                               node->nullsFirst[key]});
    }
  };
  IsA(plan, GatherMerge) ? note_keys(pg::as<GatherMerge>(plan)) : note_keys(pg::as<Sort>(plan));
  return sorted;
}

Imported Importer::finish(::Plan* plan, const Scope& scope, const Operator* op) {
  current_ = plan;
  return project(plan, scope, plan == filtered_on_host_ ? op : add_filters(plan->qual, scope, op));
}

Imported Importer::project(::Plan* plan, const Scope& scope, const Operator* op) {
  Imported imported{op};
  Scope of_outputs = scope;
  of_outputs.is_output = true;
  std::vector<Expr*> outputs;
  for (const TargetEntry* entry : pg::elements<TargetEntry>(plan->targetlist))
    outputs.push_back(entry->expr);
  if (plan == filtered_on_host_) outputs.push_back(pg::make_and(pg::elements<Expr>(plan->qual)));
  for (Expr* output : outputs) {
    // The root's target list is evaluated by PostgreSQL, once for each row that is returned.
    if (plan != root_) require_stable(output);
    imported.outputs.push_back(translate(output, of_outputs, imported.op));
  }
  return imported;
}

const Operator* Importer::add_filters(const List* conditions, Scope scope, const Operator* op) {
  for (Expr* condition : pg::elements<Expr>(conditions)) {
    scope.is_lazy =
        !IsA(is_notclause(condition) ? get_notclausearg(condition) : condition, SubPlan);
    Expr* translated = translate(require_stable(condition), scope, op);
    op = pool_.with_filters(op, {translated});
  }
  return op;
}

Expr* Importer::require_stable(Expr* expression) {
  if (!IsA(expression, Var) && pg::call(contain_volatile_functions, pg::as<Node>(expression)))
    throw Declined{"it has a volatile function"};
  return expression;
}

Expr* Importer::translate(Expr* expression, const Scope& scope, const Operator*& op) {
  bool has_grown = false;
  if (!IsA(expression, Var)) findings_.expressions.push_back(expression);
  const auto output = [&](const Imported* input, const Var* column) {
    if (input == nullptr || column->varattno <= 0)
      throw Declined{"it refers to the whole row of a subquery"};
    Expr* found = input->outputs.at(column->varattno - 1);
    has_grown = has_grown || !IsA(found, Var);
    return found;
  };
  Expr* translated = pg::transform(expression, [&](Expr* part) -> Expr* {
    switch (nodeTag(part)) {
      case T_Param: return translate_parameter(pg::as<Param>(part), scope);
      case T_SubPlan: return translate_subquery(pg::as<SubPlan>(part), scope, op);
      case T_Aggref:
      case T_GroupingFunc:
      case T_WindowFunc:
      case T_SubscriptingRef: return scope.computed ? scope.computed(part) : nullptr;
      case T_FuncExpr:
        return pg::as<FuncExpr>(part)->funcretset && scope.computed ? scope.computed(part)
                                                                    : nullptr;
      case T_CurrentOfExpr: throw Declined{"WHERE CURRENT OF reads a single row"};
      case T_Var: break;
      default: return nullptr;
    }
    const auto* column = pg::as<Var>(part);
    if (column->varno == INNER_VAR) return output(scope.inner, column);
    if (column->varno == INDEX_VAR) return scope.index_columns.at(column->varattno - 1);
    if (scope.table == nullptr) return output(scope.outer, column);
    return pg::make_variable(scope.table->id, column->varattno, part);
  });
  int nodes = 0;
  if (has_grown && pg::any_node(translated, [&](Node*) { return ++nodes > kMaxExpressionNodes; }))
    throw Declined{format_text("an expression has more than {} parts", kMaxExpressionNodes)};
  return translated;
}

}  // namespace offload
