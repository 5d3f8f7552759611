#include "pg/nodes/plan/pass_choice.h"

#include <xxhash.h>

#include <cmath>

#include "pg/lower/plan/passes.h"
#include "protocol/codec.h"

namespace offload {
namespace {

constexpr uint32_t kPassGrowth = 3;
// Each pass reads the tables again, so stock is quicker than more passes.
constexpr uint64_t kMostPasses = 243;
constexpr uint64_t kRunShortening = 16;
constexpr uint64_t kMostRunDivisor = 256;
// Other queries may have been what took the memory.
constexpr uint64_t kRememberedNs = 60'000'000'000;

struct RememberedPasses {
  std::map<RelationId, Pass> passes;
  uint64_t run_divisor;
  Stopwatch age;
};

std::map<uint64_t, RememberedPasses> remembered_passes;

// Splitting changes nothing that this function looks at.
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

std::optional<RelationId> relation_to_split(const LoweredPlan& plan, size_t failed_step,
                                            std::vector<uint64_t> bytes) {
  bytes.resize(plan.program.relations.size());
  std::vector<RelationId> candidates = inputs_of(plan, failed_step);
  candidates.insert(candidates.begin(), plan.program.steps[failed_step].target.value());
  std::erase_if(candidates, [&](RelationId id) { return !can_be_split(plan, id); });
  if (candidates.empty()) return std::nullopt;
  return std::ranges::max(candidates, {}, [&](RelationId id) { return bytes[id]; });
}

}  // namespace

bool add_passes(LoweredPlan& plan, size_t failed_step, const Report& failure) {
  const bool leaves_in_runs =
      std::ranges::count(plan.results, failed_step, &LoweredResult::step) != 0 &&
      plan.steps[failed_step].scanned_rows() != 0;
  const std::optional<RelationId> relation =
      relation_to_split(plan, failed_step, relation_bytes_in(failure));
  // Shorter runs cost little, so they are tried first.
  if (leaves_in_runs && plan.run_divisor < (relation ? kRunShortening : kMostRunDivisor)) {
    plan.run_divisor *= kRunShortening;
    remembered_passes[outline_of(plan)] = {plan.passes, plan.run_divisor};
    return true;
  }
  uint64_t all = kPassGrowth;
  for (const auto& [id, pass] : plan.passes) all *= pass.count;
  if (!relation || all > kMostPasses) return false;
  const auto known = plan.passes.find(*relation);
  split_into_passes(plan, *relation,
                    kPassGrowth * (known != plan.passes.end() ? known->second.count : 1));
  remembered_passes[outline_of(plan)] = {plan.passes, plan.run_divisor};
  pg::report(DEBUG1,
             {"00000", format_text("step {} does not fit, so relation {} takes {} passes",
                                   failed_step, *relation, plan.passes.at(*relation).count)});
  return true;
}

void recall_passes(LoweredPlan& plan) {
  std::erase_if(remembered_passes,
                [](const auto& entry) { return entry.second.age.nanoseconds() > kRememberedNs; });
  const auto found = remembered_passes.empty() ? remembered_passes.end()
                                               : remembered_passes.find(outline_of(plan));
  if (found == remembered_passes.end()) return;
  plan.run_divisor = found->second.run_divisor;
  for (const auto& [relation, pass] : found->second.passes) {
    if (relation < plan.program.relations.size() && can_be_split(plan, relation))
      split_into_passes(plan, relation, pass.count);
  }
}

}  // namespace offload
