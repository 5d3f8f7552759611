#include "pg/nodes/plan/pass_choice.h"

#include <xxhash.h>

#include <cmath>

#include "pg/lower/plan/passes.h"

namespace offload {
namespace {

constexpr uint32_t kPassGrowth = 3;
// Each pass reads the tables again, so stock is quicker than more.
constexpr uint64_t kMostPasses = 243;
// Other queries may have been what took the memory.
constexpr uint64_t kRememberedNs = 60'000'000'000;

struct RememberedPasses {
  std::map<RelationId, Pass> passes;
  Stopwatch age;
};

std::map<uint64_t, RememberedPasses> remembered_passes;

// Splitting changes nothing that this looks at.
uint64_t outline_of(const LoweredPlan& plan) {
  std::vector<double> numbers;
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    const Step& step = plan.program.steps[position];
    numbers.push_back(plan.program.relations[step.target.value()].layout.words());
    numbers.push_back(step.probes.size());
  }
  for (const LoweredNode& node : plan.nodes) numbers.push_back(std::ilogb(node.rows.expected + 1));
  return XXH3_64bits(numbers.data(), std::span(numbers).size_bytes());
}

// The step's own target has been growing. Otherwise the largest of its inputs is in the way.
std::optional<RelationId> relation_to_split(const LoweredPlan& plan, size_t failed_step,
                                            const std::vector<StepCounters>& counters) {
  std::map<RelationId, double> words;
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    const Step& step = plan.program.steps[position];
    words[step.target.value()] += 1.0 *
                                  counters[position].jobs.counted[step.pipeline.sink_counter()] *
                                  plan.program.relations[step.target.value()].layout.words() /
                                  std::max<uint64_t>(1, counters[position].passes);
  }
  std::optional<RelationId> largest;
  for (const RelationId input : inputs_of(plan, failed_step)) {
    if (can_be_split(plan, input) && (!largest || words[input] > words[*largest])) largest = input;
  }
  const RelationId target = plan.program.steps[failed_step].target.value();
  const RelationPlan& own = plan.program.relations[target];
  const double own_words = std::max(words[target], 1.0 * own.expected_rows * own.layout.words());
  return can_be_split(plan, target) && (!largest || 4 * own_words >= words[*largest]) ? target
                                                                                      : largest;
}

}  // namespace

bool add_passes(LoweredPlan& plan, size_t failed_step, const std::vector<StepCounters>& counters) {
  const std::optional<RelationId> relation = relation_to_split(plan, failed_step, counters);
  uint64_t all = kPassGrowth;
  for (const auto& [id, pass] : plan.passes) all *= pass.count;
  if (!relation || all > kMostPasses) return false;
  const auto known = plan.passes.find(*relation);
  split_into_passes(plan, *relation,
                    kPassGrowth * (known != plan.passes.end() ? known->second.count : 1));
  remembered_passes[outline_of(plan)] = {plan.passes};
  return true;
}

void recall_passes(LoweredPlan& plan) {
  std::erase_if(remembered_passes,
                [](const auto& entry) { return entry.second.age.nanoseconds() > kRememberedNs; });
  const auto found = remembered_passes.empty() ? remembered_passes.end()
                                               : remembered_passes.find(outline_of(plan));
  if (found == remembered_passes.end()) return;
  for (const auto& [relation, pass] : found->second.passes) {
    if (relation < plan.program.relations.size() && can_be_split(plan, relation))
      split_into_passes(plan, relation, pass.count);
  }
}

}  // namespace offload
