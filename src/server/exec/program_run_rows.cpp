// The requests by which rows go to and from a ProgramRun.
#include <numeric>

#include "server/exec/program_run.h"
#include "server/exec/row_export.h"

namespace offload {
namespace {

// The matches of one key come in one reply.
constexpr size_t kMaxMatchBytes = 8 * kReplyBytes;
constexpr size_t kMaxTieBytes = 64 * kReplyBytes;

}  // namespace

Rows ProgramRun::counted(Rows rows) {
  device_.tallies().add(Tally::BytesOut, std::span(rows.words).size_bytes() + rows.heap.size());
  return rows;
}

Rows ProgramRun::fetch_rechecks(const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  std::deque<int64_t>& rechecks = running().rechecks;
  auto end = rechecks.begin() + std::min(rechecks.size(), kReplyBytes / sizeof(int64_t));
  Rows rows;
  if (const std::optional<RelationId> source = step().source) {
    ScheduledQueue queue(device_, is_abandoned, served_ns_);
    const Relation& relation = complete_relation(*source, queue);
    rows = RowExport(device_, queue.get(), relation, batches_)
               .first_of(std::vector<uint32_t>(rechecks.begin(), end));
    end -= rows.left;
  } else {
    rows.words.assign(rechecks.begin(), end);
  }
  rechecks.erase(rechecks.begin(), end);
  rows.left = rechecks.size();
  return counted(std::move(rows));
}

Rows ProgramRun::fetch_ties(const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  ScheduledQueue queue(device_, is_abandoned, served_ns_);
  Relation& relation = target();
  const Scheduler::Turn turn = queue.take_turn(relation.size() < kGpuTaskRows);
  std::optional<Rows> ties = Rows{};
  relation.remove_ties(queue.get(), [&](std::span<const uint32_t> numbers) {
    ties.reset();
    if (numbers.size() * relation.list().row_bytes() <= kMaxTieBytes)
      ties = RowExport(device_, queue.get(), relation, batches_)
                 .all_of(numbers, std::min<size_t>(kMaxTieBytes, relation.list().heap_bytes()));
  });
  if (!ties) throw TooLarge{"too many texts in min or max differ only in accents or case"};
  return counted(std::move(*ties));
}

void ProgramRun::add_rows(Rows rows, const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  device_.tallies().add(Tally::BytesIn, std::span(rows.words).size_bytes() + rows.heap.size());
  ScheduledQueue queue(device_, is_abandoned, served_ns_);
  target().add(queue.get(), std::move(rows));
}

// The copy holds one program's lock at a time, since the two may copy from each other.
void ProgramRun::copy_relation(const CopyRelation& request, const IsAbandoned& is_abandoned) {
  const std::shared_ptr<ProgramRun> source = find(request.from);
  const RelationPlan& plan = request_.program.relations.at(request.relation);
  for (uint64_t taken = 0, left = 1; left != 0;) {
    Rows rows = source->fetch_rows({request.relation, taken}, is_abandoned);
    taken += rows.words.size() / plan.layout.words();
    left = rows.left;
    const std::lock_guard lock(mutex_);
    const bool is_target = running_ && step().target == request.relation;
    std::shared_ptr<Relation>& own = relations_[request.relation];
    if (!own && !is_target) own = std::make_unique<Relation>(device_, plan, std::nullopt);
    ScheduledQueue queue(device_, is_abandoned, served_ns_);
    queue.throw_if_abandoned();
    (is_target ? target() : *own).add(queue.get(), std::move(rows));
  }
}

LookedUp ProgramRun::look_up(const LookUp& request, const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  ScheduledQueue queue(device_, is_abandoned, served_ns_);
  const JoinIndex& index = index_for(request.join, queue);
  const Relation& relation = complete_relation(step().probes[request.join].relation, queue);
  for (std::span keys(request.keys); !keys.empty(); keys = keys.first(keys.size() / 2)) {
    const size_t bytes = keys.size() == 1 ? kMaxMatchBytes : kReplyBytes;
    const auto matches = index.look_up(queue.get(), keys, bytes / relation.list().row_bytes());
    if (!matches) continue;
    std::vector<uint32_t> numbers;
    std::vector<uint32_t> ends(keys.size());
    for (const auto& [key, row] : *matches) {
      numbers.push_back(row);
      ++ends.at(key);
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    if (auto rows = RowExport(device_, queue.get(), relation, batches_).all_of(numbers, bytes))
      return {std::move(ends), counted(std::move(*rows))};
  }
  return {};
}

Rows ProgramRun::fetch_rows(const FetchRows& request, const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  ScheduledQueue queue(device_, is_abandoned, served_ns_);
  const std::shared_ptr<Relation>& filled = relations_.at(request.relation);
  const uint64_t dropped = filled ? filled->drop_first(request.unwanted) : 0;
  const Relation& relation = complete_relation(request.relation, queue);
  Rows rows = RowExport(device_, queue.get(), relation, batches_)
                  .after(request.skipped, std::min<size_t>(request.bytes, kReplyBytes));
  rows.dropped = dropped;
  return counted(std::move(rows));
}

}  // namespace offload
