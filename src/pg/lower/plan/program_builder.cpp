#include "pg/lower/plan/program_builder.h"

#include <algorithm>

#include "pg/lower/plan/ranking.h"
#include "pg/lower/plan/result_columns.h"

namespace offload {

ProgramBuilder::OpenStep ProgramBuilder::open(const Operator& op) {
  pg::call(check_stack_depth);
  try {
    OpenStep step = open_unfiltered(op);
    for (Expr* filter : op.filters) step.builder->add_filter(filter);
    step.origin = op.origin;
    return step;
  } catch (Declined& declined) {
    if (declined.node == nullptr) declined.node = op.origin;
    throw;
  }
}

ProgramBuilder::OpenStep ProgramBuilder::open_unfiltered(const Operator& op) {
  if (op.as<GroupOperator>() != nullptr) return open_groups(op);
  if (op.as<JoinOperator>() != nullptr) return open_join(op);
  if (op.as<WindowOperator>() != nullptr) return open_window(op);
  if (op.as<ScanOperator>() != nullptr) {
    OpenStep step{&builders_.emplace_back(context_, op)};
    add_node(step, &op, {});
    return step;
  }
  if (op.as<UnionOperator>() == nullptr || op.inputs.size() > 1) return read(op, store_inputs(op));

  OpenStep step = open(*op.inputs.front());
  step.builder->add_names(op);
  if (!op.filters.empty()) add_node(step, &op, {step.node});
  return step;
}

ProgramBuilder::OpenStep ProgramBuilder::open_groups(const Operator& op) {
  const OpenStep input = open(*op.inputs.front());
  GroupsBuilder& groups = groups_.emplace_back(context_, op, *input.builder, add_relation(op));
  LoweredGroups& lowered = groups.lowered();
  close({input.builder, input.node, input.counted_nodes, op.origin}, lowered.relation);
  if (std::ranges::any_of(lowered.aggregates,
                          [](const auto& one) { return !one.splitting_keys.empty(); })) {
    StepBuilder& merger = builders_.emplace_back(context_, op, nullptr, &groups);
    merger.pipeline().has_kernel = false;
    merger.lowered().merges_parts = true;
    lowered.merged = add_relation(op);
    close({&merger}, lowered.merged);
  }
  OpenStep step{&builders_.emplace_back(context_, op, nullptr, &groups)};
  add_node(step, &op, {input.node});
  return step;
}

// The input is stored first, since only a device can make the words of the window's own relation.
ProgramBuilder::OpenStep ProgramBuilder::open_window(const Operator& op) {
  const Operator& input = *op.inputs.front();
  const Stored stored = store(input);
  StepBuilder& filler = builders_.emplace_back(context_, input, stored.rows);
  RowsBuilder& rows = *close_into_rows({{.builder = &filler, .origin = op.origin}}, input).rows;
  rows.copy_rows_of(*stored.rows);
  OpenStep step = read(op, {&rows, stored.nodes});
  step.builder->read_window(windows_.emplace_back(context_, op, filler, rows));
  return step;
}

// The host gets the keys, and then the expression's value or the aggregate's inputs and repeats.
ProgramBuilder::Stored ProgramBuilder::store_host_results(const Operator& op) {
  const HostOperator& host = *op.as<HostOperator>();
  std::vector<Expr*> outputs = host.keys;
  if (host.task == HostOperator::Task::Compute) outputs.push_back(host.expression);
  if (host.task == HostOperator::Task::Aggregate) {
    outputs.push_back(host.repeats);
    for (const TargetEntry* entry :
         pg::elements<TargetEntry>(pg::as<Aggref>(host.expression)->args)) {
      if (!entry->resjunk) outputs.push_back(entry->expr);
    }
  }
  LoweredResult& given = add_result(*op.inputs.front(), outputs, host.order);
  given.feeds_next_step = true;
  const size_t node = given.node;
  return {
      close_into_rows({{.builder = &builders_.emplace_back(context_, op), .origin = op.origin}}, op)
          .rows,
      {node}};
}

ProgramBuilder::OpenStep ProgramBuilder::open_join(const Operator& op) {
  const Operator& probe = *op.inputs[0];
  OpenStep step = open(probe);
  if (step.builder->lowered().joins.size() == kMaxJoins) {
    const Stored cut = close_into_rows({step}, probe);
    step = {&builders_.emplace_back(context_, probe, cut.rows), step.node};
  }
  const Stored build = store(*op.inputs[1]);
  step.builder->add_join(op, *build.rows);
  add_node(step, &op, {step.node, build.nodes.front()});
  return step;
}

ProgramBuilder::OpenStep ProgramBuilder::read(const Operator& op, const Stored& stored) {
  OpenStep step{&builders_.emplace_back(context_, op, stored.rows)};
  add_node(step, &op, stored.nodes);
  return step;
}

// What is stored anyway needs no step to copy it.
ProgramBuilder::Stored ProgramBuilder::store(const Operator& op) {
  const bool is_stored = op.as<UploadOperator>() != nullptr || op.as<HostOperator>() != nullptr ||
                         op.as<MaterializeOperator>() != nullptr ||
                         (op.as<UnionOperator>() != nullptr && op.inputs.size() > 1);
  if (!is_stored || !op.filters.empty()) return close_into_rows({open(op)}, op);
  const Stored stored = store_inputs(op);
  plan_.nodes.push_back({&op, stored.nodes, context_.estimator.rows(op), stored.rows->id()});
  return {stored.rows, {plan_.nodes.size() - 1}};
}

ProgramBuilder::Stored ProgramBuilder::store_inputs(const Operator& op) {
  if (op.as<UploadOperator>() != nullptr)
    return {close_into_rows(
                {{.builder = &builders_.emplace_back(context_, op), .origin = op.origin}}, op)
                .rows};
  if (const auto known = materialized_.find(&op); known != materialized_.end())
    return {known->second};
  if (op.as<HostOperator>() != nullptr) {
    Stored stored = store_host_results(op);
    materialized_[&op] = stored.rows;
    return stored;
  }
  std::vector<OpenStep> steps;
  steps.reserve(op.inputs.size());
  for (const Operator* input : op.inputs) steps.push_back(open(*input));
  const bool is_union = op.as<UnionOperator>() != nullptr;
  Stored stored = close_into_rows(steps, op, is_union ? &op : nullptr);
  if (!is_union) materialized_[&op] = stored.rows;
  return stored;
}

ProgramBuilder::Stored ProgramBuilder::close_into_rows(const std::vector<OpenStep>& steps,
                                                       const Operator& op, const Operator* all) {
  const RelationId id = add_relation(op);
  std::vector<StepBuilder*> fillers;
  std::vector<size_t> nodes;
  for (const OpenStep& step : steps) {
    close(step, id);
    fillers.push_back(step.builder);
    nodes.push_back(step.node);
  }
  return {&rows_.emplace_back(context_, id, std::move(fillers), all), std::move(nodes)};
}

void ProgramBuilder::close(const OpenStep& step, std::optional<RelationId> target) {
  for (const size_t node : step.counted_nodes) plan_.nodes[node].step = closed_.size();
  closed_.push_back({step.builder, target, step.origin});
}

RelationId ProgramBuilder::add_relation(const Operator& op) {
  constexpr double kMostExpectedRows = 1e12;
  const double rows = context_.estimator.rows_before_filters(op).expected;
  plan_.program.relations.push_back(
      {.expected_rows = static_cast<uint64_t>(std::min(rows, kMostExpectedRows))});
  return plan_.program.relations.size() - 1;
}

void ProgramBuilder::add_node(OpenStep& step, const Operator* op, std::vector<size_t> children) {
  const RowCount rows = op != nullptr ? context_.estimator.rows(*op) : plan_.nodes[step.node].rows;
  plan_.nodes.push_back(
      {.op = op,
       .children = std::move(children),
       .rows = rows,
       .counter = static_cast<uint32_t>(2 * step.builder->lowered().joins.size())});
  step.counted_nodes.push_back(step.node = plan_.nodes.size() - 1);
}

LoweredResult& ProgramBuilder::close_into_result(const OpenStep& step, const Operator& op,
                                                 const std::vector<Expr*>& outputs,
                                                 const std::vector<SortKey>& order,
                                                 bool has_few_rows) {
  step.builder->pipeline().has_kernel = has_few_rows || !step.builder->is_idle();
  RowsBuilder& rows = *close_into_rows({step}, op).rows;
  LoweredResult result{.step = closed_.size() - 1, .order = order, .node = step.node};
  ResultColumns columns(plan_.operators, op, rows, *step.builder, has_few_rows);
  for (Expr* output : outputs) result.outputs.push_back(columns.refer_to(output));
  for (SortKey& key : result.order) key.expression = columns.refer_to(key.expression);
  result.columns = columns.all();
  return plan_.results.emplace_back(std::move(result));
}

LoweredResult& ProgramBuilder::add_result(const Operator& op, const std::vector<Expr*>& outputs,
                                          const std::vector<SortKey>& order) {
  return close_into_result(open(op), op, outputs, order, false);
}

void ProgramBuilder::add_top_result(const Operator& op, const std::vector<Expr*>& outputs,
                                    const std::vector<SortKey>& order) {
  OpenStep step = open(op);
  add_node(step, nullptr, {step.node});
  close_into_result(step, op, outputs, order, true);
  Expr* sort_key =
      sort_key_for_ranking(order, context_.estimator.rows(op).expected, context_.estimator);
  const TopOrder top = lower_ranking(*step.builder, order, sort_key);
  plan_.program.relations[closed_.back().target.value()].top = top;
}

void ProgramBuilder::add_sorted_result(const Operator& op, const std::vector<Expr*>& outputs,
                                       const std::vector<SortKey>& order,
                                       const std::vector<SortKey>& ranked) {
  OpenStep step = open(op);
  LoweredResult& result = close_into_result(step, op, outputs, order, false);
  if (const LoweredGroups* groups = step.builder->lowered().source_groups;
      groups != nullptr &&
      std::ranges::any_of(groups->aggregates, [](const auto& one) { return !one.value; }))
    throw Declined{"only the host can finish one of its aggregates"};
  const uint32_t words = lower_sorting(*step.builder, ranked);
  plan_.program.relations[closed_.back().target.value()].sort_words = words;
  step.builder->pipeline().has_kernel = result.is_presorted = true;
  add_node(step, nullptr, {step.node});
  result.node = step.node;
  plan_.nodes.back().step = result.step;
}

void ProgramBuilder::finish() {
  for (WindowBuilder& window : windows_) window.add_group_words();
  for (RowsBuilder& rows : rows_) rows.finish();
  for (WindowBuilder& window : windows_) window.finish();
  for (GroupsBuilder& groups : groups_) groups.finish();
  plan_.program.steps.resize(closed_.size());
  plan_.steps.resize(closed_.size());
  for (size_t position = 0; position < closed_.size(); ++position) {
    try {
      closed_[position].builder->finish(position, closed_[position].target);
    } catch (Declined& declined) {
      declined.node = closed_[position].origin;
      throw;
    }
  }
}

}  // namespace offload
