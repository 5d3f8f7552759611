#include "pg/import/rewriter.h"

#include <algorithm>

#include "pg/import/ordered_aggregates.h"
#include "pg/import/partial_aggregates.h"

namespace offload {
namespace {

Expr* argument_of(const Aggref* aggregate) {
  if (list_length(aggregate->args) != 1)
    throw Declined{"DISTINCT in an aggregate of several arguments is not available on the device"};
  Expr* value = linitial_node(TargetEntry, aggregate->args)->expr;
  return aggregate->aggfilter == nullptr ? value : pg::make_case(aggregate->aggfilter, value);
}

bool is_distinct(const Aggref* aggregate) { return aggregate->aggdistinct != NIL; }
bool needs_own_grouping(const Aggref* aggregate) {
  return is_distinct(aggregate) || collects_rows(aggregate);
}

}  // namespace

const Operator* Rewriter::rewrite(const Operator* op) {
  if (const auto known = done_.find(op); known != done_.end()) return known->second;
  const Operator* result = nullptr;
  const auto* group = op->as<GroupOperator>();
  try {
    if (op->as<JoinOperator>() != nullptr && !keeps_order_) {
      result = reorder_joins(*this, *op);
    } else if (group != nullptr && std::ranges::any_of(group->aggregates, picks_rows)) {
      result = rewrite(expand_picking_aggregates(pool_, *op));
    } else if (group != nullptr && std::ranges::any_of(group->aggregates, needs_own_grouping)) {
      result = split_distinct(*op);
    } else if (const Operator* merged = group != nullptr ? group_each_member(*op) : nullptr) {
      result = merged;
    } else {
      Operator copy = *op;
      for (const Operator*& input : copy.inputs) input = rewrite(input);
      result = copy.inputs == op->inputs ? op : pool_.revise(std::move(copy));
    }
  } catch (Declined& declined) {
    if (declined.node == nullptr) declined.node = op->origin;
    throw;
  }
  return done_[op] = note_done(result);
}

// A union stores its rows, so it should get each member's groups instead, if those are few.
const Operator* Rewriter::group_each_member(const Operator& op) {
  constexpr double kLeastRowsPerGroup = 8;
  const GroupOperator& group = *op.as<GroupOperator>();
  const Operator& input = *op.inputs.front();
  if (input.as<UnionOperator>() == nullptr || input.inputs.size() == 1 || keeps_order_ ||
      pool_.is_read_through(op.id))
    return nullptr;
  const std::optional<PartialAggregates> partial = PartialAggregates::of(group.aggregates);
  const auto is_plain = [&](const GroupKey& key) {
    return !key.is_json_text && pool_.is_computable(pg::type_of(key.expression));
  };
  if (!partial || !std::ranges::all_of(group.keys, is_plain) ||
      kLeastRowsPerGroup * estimator_.rows_before_filters(op).expected >
          estimator_.rows(input).expected)
    return nullptr;

  UnionOperator all;
  std::vector<const Operator*> members;
  for (size_t member = 0; member < input.inputs.size(); ++member) {
    Operator own{.detail = GroupOperator{group.keys, partial->parts()}, .filters = input.filters};
    const auto localize = [&](Expr*& expression) {
      expression = in_terms_of_input(input, member, expression);
    };
    for_each_own_expression(own, localize);
    std::ranges::for_each(own.filters, localize);
    const int id =
        members
            .emplace_back(rewrite(pool_.make(
                own.detail, {pool_.with_filters(input.inputs[member], own.filters)}, op.origin)))
            ->id;
    AttrNumber next = 0;
    for (const GroupKey& key : group.keys) {
      ++next;
      all.columns[next].push_back(pg::make_variable(id, next, key.expression));
    }
    next = GroupOperator::kFirstAggregate;
    for (Expr* part : aggregate_columns(id, partial->parts())) all.columns[next++].push_back(part);
  }
  const Operator* united = pool_.make(all, members, input.origin);
  GroupOperator merger{group.keys,
                       partial->mergers(aggregate_columns(united->id, partial->parts()))};
  for (size_t key = 0; key < merger.keys.size(); ++key)
    merger.keys[key].expression =
        pg::make_variable(united->id, key + 1, merger.keys[key].expression);
  const Operator* merged = pool_.make(merger, {united}, op.origin);

  UnionOperator names;
  for (size_t key = 0; key < merger.keys.size(); ++key)
    names.columns[key + 1] = {pg::make_variable(merged->id, key + 1, merger.keys[key].expression)};
  AttrNumber next = GroupOperator::kFirstAggregate;
  for (Expr* whole :
       partial->wholes(partial->merged(aggregate_columns(merged->id, merger.aggregates))))
    names.columns[next++] = {whole};
  return pool_.revise({op.id, std::move(names), {merged}, op.filters, op.origin});
}

// The plain aggregates, and those with DISTINCT of each argument, and each that collects its
// inputs, are groupings of their own. They all have the same groups, and are joined on the keys.
const Operator* Rewriter::split_distinct(const Operator& op) {
  const GroupOperator& group = *op.as<GroupOperator>();
  std::vector<std::vector<size_t>> branches(1);
  for (size_t index = 0; index < group.aggregates.size(); ++index) {
    const Aggref* aggregate = group.aggregates[index];
    auto branch = collects_rows(aggregate) ? branches.end() : branches.begin();
    if (is_distinct(aggregate) && !collects_rows(aggregate)) {
      branch = std::find_if(branch + 1, branches.end(), [&](const std::vector<size_t>& others) {
        return !collects_rows(group.aggregates[others.front()]) &&
               pg::is_equal(argument_of(group.aggregates[others.front()]), argument_of(aggregate));
      });
    }
    (branch == branches.end() ? branches.emplace_back() : *branch).push_back(index);
  }
  // The first grouping must have every group.
  if (branches.front().empty() && !collects_rows(group.aggregates[branches[1].front()]))
    branches.erase(branches.begin());

  Operator rewritten = op;
  rewritten.inputs = {rewrite(op.inputs.front())};
  UnionOperator names{.passes_input = true};
  const Operator* all = nullptr;
  for (const std::vector<size_t>& members : branches) {
    const bool is_collected = !members.empty() && collects_rows(group.aggregates[members.front()]);
    const Operator* branch =
        is_collected ? collect_on_host(pool_, rewritten, group.aggregates[members.front()])
                     : distinct_branch(rewritten, members);
    std::vector<Expr*> clauses;
    for (size_t index = 0; index < group.keys.size(); ++index) {
      const GroupKey& key = group.keys[index];
      Expr* own = pg::make_variable(branch->id, index + 1, key.expression);
      Expr* first = names.columns.try_emplace(index + 1, std::vector{own}).first->second.front();
      clauses.push_back(pg::make_null_safe_equality(key.equality, first, own, key.collation));
    }
    for (size_t index = 0; index < members.size(); ++index) {
      names.columns[GroupOperator::kFirstAggregate + members[index]] = {pg::make_variable(
          branch->id, is_collected ? group.keys.size() + 1 : GroupOperator::kFirstAggregate + index,
          &group.aggregates[members[index]]->xpr)};
    }
    all = all == nullptr ? branch
                         : pool_.join(is_collected ? JoinKind::Left : JoinKind::Inner, all, branch,
                                      clauses, op.origin);
  }
  return pool_.revise({op.id, std::move(names), {all}, op.filters, op.origin});
}

const Operator* Rewriter::distinct_branch(const Operator& op, const std::vector<size_t>& members) {
  const GroupOperator& whole = *op.as<GroupOperator>();
  GroupOperator group{whole.keys, {}, whole.passes_input};
  for (const size_t index : members) group.aggregates.push_back(whole.aggregates[index]);
  if (members.empty() || !is_distinct(group.aggregates.front()))
    return pool_.make(std::move(group), op.inputs, op.origin);
  const Aggref* first = group.aggregates.front();

  GroupOperator pairs{whole.keys, {}, whole.passes_input};
  Expr* value = argument_of(first);
  pairs.keys.push_back(
      {value, linitial_node(SortGroupClause, first->aggdistinct)->eqop, pg::collation_of(value)});
  const Operator* input = pool_.make(pairs, op.inputs, op.origin);
  for (size_t index = 0; index < group.keys.size(); ++index)
    group.keys[index].expression =
        pg::make_variable(input->id, index + 1, whole.keys[index].expression);
  for (Aggref*& aggregate : group.aggregates) {
    auto* plain = pg::make_node<Aggref>(T_Aggref);
    *plain = *aggregate;
    plain->aggdistinct = NIL;
    plain->aggfilter = nullptr;
    plain->args = pg::to_list<TargetEntry>(
        {pg::call(makeTargetEntry, pg::make_variable(input->id, pairs.keys.size(), value), 1,
                  nullptr, false)});
    aggregate = plain;
  }
  return pool_.make(std::move(group), {input}, op.origin);
}

}  // namespace offload
