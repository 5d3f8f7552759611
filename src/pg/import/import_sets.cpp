// Imports grouping sets as a union of groupings, and INTERSECT and EXCEPT as a grouping of a union.
#include <algorithm>

#include "pg/compat/versions.h"
#include "pg/import/importer.h"
#include "pg/import/partial_aggregates.h"

extern "C" {
#include <utils/fmgroids.h>
}

namespace offload {
namespace {

// Each grouping set takes steps of its own.
constexpr size_t kMaxGroupingSets = 64;

using ColumnPositions = std::set<AttrNumber>;  // positions in the input's target list

// The groups of one set.
struct SetGroups {
  const Operator* op;
  std::map<AttrNumber, GroupKey> keys;
  std::vector<Expr*> values;  // the values of the aggregates, or of their parts
};

SetGroups group_by(OperatorPool& pool, const SetGroups& finer, const ColumnPositions& columns,
                   std::vector<Aggref*> aggregates, const ::Plan* origin) {
  GroupOperator group{.aggregates = std::move(aggregates)};
  for (const AttrNumber column : columns) group.keys.push_back(finer.keys.at(column));
  SetGroups groups{pool.make(group, {finer.op}, origin)};
  for (const AttrNumber column : columns) {
    GroupKey key = finer.keys.at(column);
    key.expression = pg::make_variable(groups.op->id, groups.keys.size() + 1, key.expression);
    groups.keys[column] = key;
  }
  groups.values = aggregate_columns(groups.op->id, group.aggregates);
  return groups;
}

bool has_columns(const SetGroups& groups, const ColumnPositions& columns) {
  return std::ranges::all_of(columns, [&](AttrNumber one) { return groups.keys.contains(one); });
}

// The sets come largest first. Each is made from the smallest that has its columns, if the
// aggregates allow that, so the input is read only once.
std::vector<SetGroups> group_by_each(OperatorPool& pool, SetGroups input,
                                     const std::vector<ColumnPositions>& sets,
                                     const std::vector<Aggref*>& aggregates, const ::Plan* origin) {
  std::vector<SetGroups> results;
  const std::optional<PartialAggregates> partial = PartialAggregates::of(aggregates);
  if (!partial) {
    if (input.op->as<ScanOperator>() == nullptr)
      input.op = pool.make(MaterializeOperator{}, {input.op}, origin);
    for (const ColumnPositions& set : sets)
      results.push_back(group_by(pool, input, set, aggregates, origin));
    return results;
  }
  std::vector<SetGroups> stored;
  const auto store = [&](SetGroups groups) {
    groups.op = pool.make(MaterializeOperator{}, {groups.op}, origin);
    stored.push_back(std::move(groups));
  };
  ColumnPositions all;
  for (const auto& [column, key] : input.keys) all.insert(column);
  store(group_by(pool, input, all, partial->parts(), origin));
  for (const ColumnPositions& set : sets) {
    const SetGroups finer =
        *std::find_if(stored.rbegin(), stored.rend(),
                      [&](const SetGroups& one) { return has_columns(one, set); });
    if (finer.keys.size() > set.size()) {
      SetGroups coarser = group_by(pool, finer, set, partial->mergers(finer.values), origin);
      coarser.values = partial->merged(coarser.values);
      store(std::move(coarser));
    }
    results.push_back(finer.keys.size() > set.size() ? stored.back() : finer);
    results.back().values = partial->wholes(results.back().values);
  }
  return results;
}

Expr* grouping_bits(const GroupingFunc* call, const SetGroups& groups) {
  int bits = 0;
  for (int index = 0; index < list_length(call->cols); ++index)
    bits = bits << 1 | (groups.keys.contains(list_nth_int(call->cols, index)) ? 0 : 1);
  return pg::as<Expr>(
      pg::call(makeConst, INT4OID, -1, InvalidOid, 4, Int32GetDatum(bits), false, true));
}

}  // namespace

Imported Importer::import_grouping_sets(Agg* plan) {
  Imported input = import(plan->plan.lefttree);
  current_ = &plan->plan;
  std::vector<Aggref*> aggregates;
  const std::map<const Expr*, size_t> positions =
      collect_aggregates(&plan->plan, input, aggregates);
  SetGroups rows{input.op};
  std::vector<ColumnPositions> sets;
  std::vector<Agg*> rollups = pg::elements<Agg>(plan->chain);
  rollups.push_back(plan);
  for (const Agg* rollup : rollups) {
    const std::vector<GroupKey> keys = keys_of(
        {rollup->numCols, rollup->grpColIdx, rollup->grpOperators, rollup->grpCollations}, input);
    for (size_t key = 0; key < keys.size(); ++key) rows.keys[rollup->grpColIdx[key]] = keys[key];
    for (const List* set : pg::elements<List>(rollup->groupingSets))
      sets.emplace_back(rollup->grpColIdx, rollup->grpColIdx + list_length(set));
  }
  if (sets.size() > kMaxGroupingSets)
    throw Declined{format_text("it has more than {} grouping sets", kMaxGroupingSets)};
  std::ranges::stable_sort(sets, std::greater(), &ColumnPositions::size);

  std::vector<const GroupingFunc*> groupings;
  for (const List* list : {plan->plan.targetlist, plan->plan.qual}) {
    pg::any_node(list, [&](Node* node) {
      if (IsA(node, GroupingFunc)) groupings.push_back(pg::as<GroupingFunc>(node));
      return false;
    });
  }
  // Each member has the aggregates, then each GROUPING(), and then the keys.
  std::vector<Imported> members;
  for (const SetGroups& groups : group_by_each(pool_, rows, sets, aggregates, &plan->plan)) {
    Imported& member = members.emplace_back(Imported{groups.op, groups.values});
    for (const GroupingFunc* call : groupings)
      member.outputs.push_back(grouping_bits(call, groups));
    for (const auto& [column, key] : rows.keys)
      member.outputs.push_back(groups.keys.contains(column) ? groups.keys.at(column).expression
                                                            : pg::make_null(key.expression));
  }
  const Imported all = unite(members, &plan->plan);
  Imported keyed{all.op, input.outputs};
  size_t next = aggregates.size() + groupings.size();
  for (const auto& [column, key] : rows.keys) keyed.outputs[column - 1] = all.outputs[next++];
  const auto computed = [&](Expr* part) -> Expr* {
    if (positions.contains(part)) return all.outputs[positions.at(part)];
    if (!IsA(part, GroupingFunc)) return nullptr;
    return all
        .outputs[aggregates.size() +
                 (std::ranges::find(groupings, pg::as<GroupingFunc>(part)) - groupings.begin())];
  };
  Imported grouped = finish(&plan->plan, {.outer = &keyed, .computed = computed}, all.op);
  const auto is_covered = [&](const Expr* one) { return grouped.op->covers(one); };
  if (!std::ranges::all_of(grouped.outputs, is_covered) ||
      !std::ranges::all_of(grouped.op->filters, is_covered))
    throw Declined{"it reads a column that is in no grouping set"};
  if (plan->aggstrategy != AGG_SORTED || plan->chain != NIL) return grouped;
  // The planner takes one sorted rollup to be in the order of its keys.
  if (!input.order || std::ssize(*input.order) < plan->numCols) grouped.order.reset();
  for (int key = 0; grouped.order && key < plan->numCols; ++key) {
    grouped.order->push_back((*input.order)[key]);
    grouped.order->back().expression = keyed.outputs[plan->grpColIdx[key] - 1];
  }
  return grouped;
}

// With ALL, equal rows of each side are numbered, and count as equal only if their numbers are.
Imported Importer::import_set_operation(SetOp* plan) {
  const pg::SetOpColumns columns = pg::columns_of(plan);
  Imported rows = import(plan->plan.lefttree);
  if (columns.flag == 0) {
    std::vector<Imported> sides{rows, import(plan->plan.righttree)};
    for (const int side : {0, 1}) sides[side].outputs.push_back(pg::make_bigint(side));
    rows = unite(sides, &plan->plan);
  }
  current_ = &plan->plan;
  Expr* side = columns.flag == 0 ? rows.outputs.back()
                                 : pg::make_call(F_INT8_INT4, {rows.outputs.at(columns.flag - 1)});
  GroupOperator group{keys_of(
      {plan->numCols, columns.positions, columns.equalities.data(), columns.collations}, rows)};
  if (plan->cmd == SETOPCMD_INTERSECT_ALL || plan->cmd == SETOPCMD_EXCEPT_ALL) {
    WindowOperator window{.partition = group.keys, .functions = {{WindowResult::RowNumber}}};
    const Oid equality = identity_operator(side);
    window.partition.push_back({side, equality});
    rows.op = pool_.make(window, {rows.op}, &plan->plan);
    group.keys.push_back({window.column(rows.op->id, 0), equality});
  }
  group.aggregates = {pg::make_aggregate(F_MIN_INT8, INT8OID, {side}),
                      pg::make_aggregate(F_MAX_INT8, INT8OID, {side})};
  const Operator* op = pool_.make(group, {rows.op}, &plan->plan);

  Expr* first = pg::make_variable(op->id, GroupOperator::kFirstAggregate, INT8OID);
  Expr* last = pg::make_variable(op->id, GroupOperator::kFirstAggregate + 1, INT8OID);
  const bool intersects = plan->cmd == SETOPCMD_INTERSECT || plan->cmd == SETOPCMD_INTERSECT_ALL;
  Imported kept{
      pool_.with_filters(op, {intersects ? pg::make_call(F_INT8LT, {first, last})
                                         : pg::make_call(F_INT8EQ, {last, pg::make_bigint(0)})})};
  std::ranges::transform(rows.outputs, std::back_inserter(kept.outputs), pg::make_null);
  for (int key = 0; key < plan->numCols; ++key)
    kept.outputs[columns.positions[key] - 1] =
        pg::make_variable(op->id, key + 1, group.keys[key].expression);
  Imported result = pass_through(&plan->plan, kept);
  if (plan->strategy == SETOP_SORTED) result.order.reset();
  return result;
}

}  // namespace offload
