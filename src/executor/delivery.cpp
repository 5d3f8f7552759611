#include "executor/delivery.h"

#include <bit>
#include <numeric>

#include "postgres/versions.h"

namespace offload {
namespace {

template <typename Container>
void append(Container& to, Container& more) {
  if (to.empty()) return to.swap(more);
  to.insert(to.end(), more.begin(), more.end());
}

void add_up(std::span<uint64_t> totals, std::span<const uint64_t> more) {
  for (size_t index = 0; index < more.size(); ++index) totals[index] += more[index];
}

}  // namespace

void Delivery::add(JobResult next) {
  append(result.matches, next.matches);
  append(result.words, next.words);
  append(result.heap, next.heap);
  result.rows.resize(std::max(result.rows.size(), next.rows.size()));
  add_up(result.rows, next.rows);
  add_up(result.joined, next.joined);
  result.transfer_ns += next.transfer_ns;
  result.kernel_ns += next.kernel_ns;
  result.aggregated += next.aggregated;
  result.is_too_large = result.is_too_large || next.is_too_large;
  result.holds_groups = next.holds_groups;
}

// What is not counted for each table goes to the first.
uint64_t Delivery::hand_over(std::span<const ScanContext* const> tables) {
  sort_matches(result.matches);
  const ScanContext& first = *tables.front();
  for (Consumer* consumer : first.consumers) consumer->receive(result);
  for (size_t index = 0; index < std::min(tables.size(), result.rows.size()); ++index)
    count_rows_read(tables[index]->heap.relation, result.rows[index]);

  const Pipeline& pipeline = first.lowered.pipeline;
  uint64_t passed = pipeline.joins.empty() ? result.aggregated : result.joined[0];
  for (const MatchGroup& group : result.matches)
    passed += std::popcount(pipeline.joins.empty() ? group.tuples : group.rechecks);
  const uint64_t rows = std::accumulate(result.rows.begin(), result.rows.end(), uint64_t{0});
  const uint64_t dropped = rows - std::min(rows, passed);
  first.counters[Counter::RemovedByDevice] += dropped;
  if (pipeline.sink) first.counters[Counter::Aggregated] += result.aggregated;
  for (size_t at = 0; at < result.joined.size(); ++at)
    first.counters.joined(at) += result.joined[at];
  first.counters[Counter::TransferNs] += result.transfer_ns;
  first.counters[Counter::KernelNs] += result.kernel_ns;
  return dropped;
}

void count_rows_read(Relation relation, uint64_t rows) {
  if (relation->pgstat_info != nullptr) pg::rows_read(relation->pgstat_info) += rows;
}

}  // namespace offload
