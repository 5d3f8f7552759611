#include "pg/lower/plan/passes.h"

#include <algorithm>

namespace offload {
namespace {

std::vector<size_t> steps_where(const LoweredPlan& plan,
                                const std::function<size_t(size_t)>& times) {
  std::vector<size_t> found;
  for (size_t position = 0; position < plan.steps.size(); ++position)
    found.insert(found.end(), times(position), position);
  return found;
}

std::vector<size_t> readers_of(const LoweredPlan& plan, RelationId relation) {
  return steps_where(plan, [&](size_t position) {
    return std::ranges::count(inputs_of(plan, position), relation);
  });
}

std::vector<size_t> fillers_of(const LoweredPlan& plan, RelationId relation) {
  return steps_where(plan, [&](size_t position) {
    return plan.program.steps[position].target == relation ? 1 : 0;
  });
}

size_t join_on(const Step& step, RelationId relation) {
  return std::ranges::find(step.probes, relation, &IndexKey::relation) - step.probes.begin();
}

void add_pass_condition(LoweredStep& step, Pipeline& pipeline, std::vector<Condition>& conditions,
                        NodeId key, const Pass& pass) {
  step.scan.arguments.push_back({nullptr, [&pass](Datum, ArgumentWriter& out) {
                                   out.set_words(int64_t{pass.count} << 32 | pass.number);
                                 }});
  Graph& graph = pipeline.graph;
  const NodeId present = graph.argument(step.scan.arguments.size() - 1, kInteger, kTotal);
  const NodeId word = to_cell(graph, key);
  conditions.push_back({graph.call("is_in_pass", kBoolean, {word, present}), pipeline.hides_rows});
}

}  // namespace

std::vector<RelationId> inputs_of(const LoweredPlan& plan, size_t position) {
  if (plan.steps[position].merges_parts) return {plan.steps[position].source_groups->relation};
  const Step& step = plan.program.steps[position];
  std::vector<RelationId> inputs;
  if (step.source) inputs.push_back(*step.source);
  std::ranges::transform(step.probes, std::back_inserter(inputs), &IndexKey::relation);
  return inputs;
}

bool can_be_split(const LoweredPlan& plan, RelationId relation) {
  const std::vector<size_t> readers = readers_of(plan, relation);
  const std::vector<size_t> fillers = fillers_of(plan, relation);
  const auto has_kernel = [&](size_t position) {
    return plan.program.steps[position].pipeline.has_kernel;
  };
  if (readers.size() != 1 || plan.steps[readers.front()].merges_parts ||
      !std::ranges::all_of(fillers, has_kernel))
    return false;
  if (const LoweredGroups* groups = plan.steps[fillers.front()].groups)
    return !groups->hashed_keys.empty();
  const std::vector<HostJoin>& joins = plan.steps[readers.front()].joins;
  const size_t join = join_on(plan.program.steps[readers.front()], relation);
  return join < joins.size() && !joins[join].key.empty();
}

void split_into_passes(LoweredPlan& plan, RelationId relation, uint32_t count) {
  const bool is_new = !plan.passes.contains(relation);
  Pass& pass = plan.passes[relation];
  uint64_t& expected_rows = plan.program.relations[relation].expected_rows;
  expected_rows = expected_rows * std::exchange(pass.count, count) / count + 1;
  if (!is_new) return;

  const size_t reader = readers_of(plan, relation).front();
  Step& reading = plan.program.steps[reader];
  const size_t join = join_on(reading, relation);
  for (const size_t position : fillers_of(plan, relation)) {
    LoweredStep& filler = plan.steps[position];
    Pipeline& pipeline = plan.program.steps[position].pipeline;
    filler.pass = &pass;
    filler.pass_key =
        filler.groups != nullptr
            ? filler.groups->hashed_keys
            : std::ranges::find(filler.keys, reading.probes[join].word, &StoredKey::word)->parts;
    add_pass_condition(filler, pipeline, pipeline.last_conditions(),
                       key_word(pipeline.graph, filler.pass_key), pass);
  }
  if (join == reading.probes.size()) return;
  Pipeline& pipeline = reading.pipeline;
  plan.steps[reader].joins[join].pass = &pass;
  add_pass_condition(plan.steps[reader], pipeline,
                     join == 0 ? pipeline.conditions : pipeline.joins[join - 1].conditions,
                     pipeline.joins[join].key, pass);
}

}  // namespace offload
