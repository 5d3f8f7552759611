// Imports the nodes that rows come from: scans of tables and of CTEs, and appends.
#include <algorithm>

#include "ir/row_layout.h"
#include "pg/compat/partition_pruning.h"
#include "pg/compat/versions.h"
#include "pg/import/importer.h"

extern "C" {
#include <access/genam.h>
#include <optimizer/clauses.h>
#include <parser/parsetree.h>
#include <utils/relcache.h>
}

namespace offload {
namespace {

// The planner leaves out the conditions that a partial index implies.
List* predicate_of(Oid index) {
  if (index == InvalidOid) return NIL;
  return pg::call([&] {
    Relation relation = index_open(index, AccessShareLock);
    List* predicate = RelationGetIndexPredicate(relation);
    index_close(relation, NoLock);
    return predicate;
  });
}

bool has_equal(const std::vector<Expr*>& expressions, const Expr* wanted) {
  return std::ranges::any_of(expressions, [&](Expr* one) { return pg::is_equal(one, wanted); });
}

// Returns whether the two scans do the same, each with its own table.
bool are_alike(const Imported& first, const Imported& second) {
  const auto* one = first.op->as<ScanOperator>();
  const auto* other = second.op->as<ScanOperator>();
  if (one == nullptr || other == nullptr || one->policies != other->policies ||
      one->hides_rows != other->hides_rows || one->is_speculative != other->is_speculative)
    return false;
  const auto renamed = [&](Expr* expression) {
    return pg::transform(expression, [&](Expr* part) {
      const bool is_own = IsA(part, Var) && pg::as<Var>(part)->varno == second.op->id;
      return is_own ? pg::make_variable(first.op->id, pg::as<Var>(part)->varattno, part) : nullptr;
    });
  };
  const auto are_equal = [&](const std::vector<Expr*>& left, const std::vector<Expr*>& right) {
    return std::ranges::equal(left, right, pg::is_equal, {}, renamed);
  };
  // An index changes the order of the conditions that it has.
  const bool has_same_conditions =
      one->hides_rows ? are_equal(one->conditions, other->conditions)
                      : std::ranges::is_permutation(
                            one->conditions, other->conditions, [&](Expr* left, Expr* right) {
                              return pg::is_equal(renamed(left), renamed(right));
                            });
  return has_same_conditions && are_equal(first.op->filters, second.op->filters) &&
         are_equal(first.outputs, second.outputs);
}

}  // namespace

Imported Importer::import_scan(::Scan* plan, List* index_conditions, Oid index) {
  const TableFacts facts = request_.facts.table(plan->scanrelid);
  const Oid oid = rt_fetch(plan->scanrelid, request_.statement->rtable)->relid;
  const Operator* table = pool_.make(
      ScanOperator{
          .tables = {{plan->scanrelid, oid, surroundings_.is_pruned, surroundings_.members}},
          .policies = facts.lowest_policies,
          .hides_rows = facts.hides_rows,
          .is_speculative = surroundings_.is_speculative,
          .rows = facts.rows},
      {}, &plan->plan);
  current_ = &plan->plan;
  Scope scope{.table = table};
  const Operator* op = table;
  if (IsA(plan, IndexOnlyScan)) {
    for (const TargetEntry* entry :
         pg::elements<TargetEntry>(pg::as<IndexOnlyScan>(plan)->indextlist))
      scope.index_columns.push_back(translate(entry->expr, scope, op));
  }

  // The conditions up to the first subquery are the scan's own.
  Operator scan = *table;
  std::vector<Expr*>& conditions = std::get<ScanOperator>(scan.detail).conditions;
  List* later = NIL;
  const auto has_subquery = [](Expr* condition) {
    return pg::any_node(
        condition, [](Node* node) { return IsA(node, SubPlan) || IsA(node, AlternativeSubPlan); });
  };
  if (std::ranges::any_of(facts.policies, has_subquery))
    throw Declined{"a row-security policy has a subquery"};
  for (const List* list :
       {pg::to_list(facts.policies), predicate_of(index), index_conditions, plan->plan.qual}) {
    for (Expr* condition : pg::elements<Expr>(list)) {
      if (later != NIL || has_subquery(condition)) {
        later = pg::call(lappend, later, condition);
        continue;
      }
      Expr* translated = translate(require_stable(condition), scope, op);
      if (conditions.size() < facts.policies.size() || !has_equal(conditions, translated))
        conditions.push_back(translated);
    }
  }

  Imported imported =
      project(&plan->plan, scope, add_filters(later, scope, pool_.revise(std::move(scan))));
  if (index != InvalidOid) imported.order.reset();
  return imported;
}

Imported Importer::import_cte(CteScan* plan) {
  if (!ctes_.contains(plan->ctePlanId)) {
    const ::Plan* definition =
        pg::as<::Plan>(list_nth(request_.statement->subplans, plan->ctePlanId - 1));
    if (definition == nullptr || reads_bound_parameter(definition))
      throw Declined{"a CTE depends on the outer query"};
    // What cannot be imported is read through the CteScan, which PostgreSQL shares among readers.
    Imported cte =
        import_subplan(plan->ctePlanId, {.is_speculative = surroundings_.is_speculative,
                                         .allows_uploads = surroundings_.allows_uploads});
    if (const auto* upload = cte.op->as<UploadOperator>())
      throw Declined{request_.uploads.at(stock_id_of(upload->plan)).reason};
    cte.op = pool_.make(MaterializeOperator{}, {cte.op}, &plan->scan.plan);
    ctes_.emplace(plan->ctePlanId, std::move(cte));
  }
  const Imported& cte = ctes_.at(plan->ctePlanId);
  Imported renamed = unite({cte}, &plan->scan.plan);
  if (!cte.order || !cte.order->empty()) renamed.order.reset();
  return pass_through(&plan->scan.plan, renamed);
}

Imported Importer::import_append(::Plan* plan) {
  const PartitionPruneInfo* pruning =
      request_.node != nullptr ? pg::pruning_of(request_.statement, plan) : nullptr;
  std::set<int> pruned;
  if (pruning != nullptr && !surroundings_.is_pruned)
    pruned = pg::pruned_members(request_.node, pruning, pg::kInitialSteps);
  // A value that a join has for each row prunes nothing.
  const PartitionPruneInfo* later = pg::with_run_time_values(pruning, [&](Expr* value) -> Expr* {
    if (surroundings_.is_speculative || pg::call(contain_subplans, pg::as<Node>(value)))
      return nullptr;
    const Operator* none = nullptr;
    Expr* translated = translate(value, {}, none);
    return pg::variables_in(translated).empty() ? translated : nullptr;
  });

  std::vector<Imported> members;
  // One operator for each member, with the tables of the members that are like it.
  std::vector<Operator> merged;
  bool is_ordered = IsA(plan, MergeAppend);
  int position = 0;
  for (::Plan* child : pg::child_plans(plan)) {
    Surroundings of_child = surroundings_;
    of_child.is_pruned = of_child.is_pruned || pruned.contains(position);
    if (later != nullptr) of_child.members.push_back({later, position});
    ++position;
    Imported member = import_within(child, std::move(of_child));
    is_ordered = is_ordered || !member.order || !member.order->empty();
    const auto like = std::ranges::find_if(
        members, [&](const Imported& earlier) { return are_alike(earlier, member); });
    if (like == members.end()) {
      merged.push_back(*member.op);
      members.push_back(std::move(member));
      continue;
    }
    auto& scan = std::get<ScanOperator>(merged[like - members.begin()].detail);
    const auto* more = member.op->as<ScanOperator>();
    if (scan.tables.size() + more->tables.size() > kMaxScanTables)
      throw Declined{"the table has too many partitions"};
    scan.tables.insert(scan.tables.end(), more->tables.begin(), more->tables.end());
    scan.rows.expected += more->rows.expected;
    scan.rows.unfiltered += more->rows.unfiltered;
  }
  if (members.empty()) throw Declined{"it reads no table"};
  for (size_t index = 0; index < members.size(); ++index) {
    if (members[index].op->as<ScanOperator>() == nullptr) continue;
    if (members.size() == 1) merged[index].origin = plan;
    members[index].op = pool_.revise(std::move(merged[index]));
  }

  Imported all = members.size() == 1 ? members.front() : unite(members, plan);
  all.order.emplace();
  if (is_ordered) all.order.reset();
  return pass_through(plan, all);
}

Imported Importer::unite(const std::vector<Imported>& members, const ::Plan* origin) {
  UnionOperator all;
  std::vector<const Operator*> inputs;
  const size_t width = members.front().outputs.size();
  for (const Imported& member : members) {
    inputs.push_back(member.op);
    for (size_t index = 0; index < width; ++index) {
      if (pg::any_node(member.outputs.at(index), [](Node* node) { return IsA(node, Aggref); }))
        throw Declined{"each partition is aggregated by itself"};
      all.columns[index + 1].push_back(member.outputs[index]);
    }
  }
  Imported united{pool_.make(all, std::move(inputs), origin)};
  for (const auto& [attribute, values] : all.columns) {
    Expr* column = pg::make_variable(united.op->id, attribute, values.front());
    for (Expr* value : values) {
      if (pg::call(exprTypmod, pg::as<Node>(value)) != pg::as<Var>(column)->vartypmod)
        pg::as<Var>(column)->vartypmod = -1;
    }
    united.outputs.push_back(column);
  }
  return united;
}

}  // namespace offload
