#include "server/join_table.h"

#include <algorithm>
#include <bit>
#include <random>

#include "server/job_lane.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

// Looking up a dense key takes one load, which is worth this many empty slots.
constexpr uint64_t kDenseSlotsPerRow = 16;
constexpr uint64_t kDenseSlotsAlways = 1 << 21;
constexpr uint64_t kExpectedTextBytes = 16;
// A compute unit indexes this many rows in a short launch, even if each misses the cache.
constexpr uint64_t kIndexedRowsPerUnit = 1 << 18;

uint64_t random_word() {
  static thread_local std::mt19937_64 random(std::random_device{}());
  return random();
}

}  // namespace

void JoinTable::start(Lane& lane) {
  if (list_.rows() != 0) return;
  const uint64_t rows = std::min(expected_rows_ + expected_rows_ / 8 + 1, list_.max_rows() / 8);
  list_.reserve(lane, rows + 1,
                std::min(rows * shape_.texts * kExpectedTextBytes, pool_.largest() / 8));
  const std::vector<int64_t> no_match(shape_.words, kNullCell);
  lane.write(list_.buffer(), 0, std::as_bytes(std::span(no_match)));
  list_.resize(1);
}

SinkTarget JoinTable::prepare(Lane& lane, uint64_t /*rows*/, size_t /*tasks*/) {
  if (is_indexed())
    throw DeviceError({sqlstate::kProtocolViolation, "the join's table is complete"});
  start(lane);
  return list_.target();
}

bool JoinTable::make_room(Lane& lane, const OutputHeader& header) {
  list_.grow_past(lane, header);
  return true;
}

void JoinTable::accept(Lane& /*lane*/, const OutputHeader& header) {
  list_.resize(header.rows, header.heap_bytes);
}

void JoinTable::finish_job(Lane& /*lane*/, JobState& job) {
  if (list_.rows() != 0)
    job.result.aggregated = list_.rows() - std::exchange(reported_rows_, list_.rows());
}

IntegerRange JoinTable::survey_keys(Lane& lane, const Library& library) {
  const cl_uint count = list_.rows() - 1;
  const Grid grid = library.grid_for(count / 16);
  std::vector<IntegerRange> ranges(grid.work_groups);
  const Scratch surveyed = pool_.take(std::span(ranges).size_bytes());
  lane.run(library.program, "survey_keys", grid, list_.buffer(), count, shape_.words,
           surveyed->buffer);
  lane.read(surveyed->buffer, 0, std::as_writable_bytes(std::span(ranges)));
  return {std::ranges::min(ranges, {}, &IntegerRange::low).low,
          std::ranges::max(ranges, {}, &IntegerRange::high).high};
}

JoinTableState JoinTable::index(JobLane& job, const Library& library, size_t compute_units) {
  if (is_indexed()) return indexed_;
  Turnstile::Turn turn = job.take_turn();
  start(job.lane());
  const cl_uint count = list_.rows() - 1;
  const IntegerRange keys = count == 0 ? IntegerRange{0, 0} : survey_keys(job.lane(), library);
  const uint64_t spread = static_cast<uint64_t>(keys.high) - keys.low;
  const uint64_t hashed_slots = std::bit_ceil(uint64_t{count} * 2 + 1);
  const bool is_dense =
      spread < std::max(hashed_slots, std::min(kDenseSlotsPerRow * count + kDenseSlotsAlways,
                                               pool_.largest() / 8));
  const uint64_t slots = is_dense ? spread + 1 : hashed_slots;
  if (slots > UINT32_MAX) throw TooLarge{};
  header_ = {keys.low,           random_word(), static_cast<uint32_t>(slots),
             is_dense ? 1U : 0U, shape_.words,  0};

  const size_t bytes = sizeof header_ + (slots + count + 1) * sizeof(uint32_t);
  const Scratch index = pool_.take(align_chunk(bytes));
  job.lane().clear(index, bytes);
  job.lane().write(index->buffer, 0, bytes_of(header_));
  for (cl_uint done = 0; done < count;) {
    if (!turn) turn = job.take_turn();
    const Stopwatch elapsed;
    const cl_uint rows = std::min<uint64_t>(count - done, kIndexedRowsPerUnit * compute_units);
    Lane& lane = job.lane();
    lane.run(library.program, "index_rows", library.grid_for(rows), lane.start_output({}),
             list_.buffer(), done, rows, index->buffer);
    header_.fans_out |= lane.read_output().flagged;
    done += rows;
    job.add_served(elapsed.nanoseconds());
    turn.reset();
  }
  if (fans_out()) job.lane().write(index->buffer, 0, bytes_of(header_));
  job.lane().finish();
  index_ = index;
  return indexed_ = {.is_dense = is_dense, .rows = count, .bytes = list_.bytes() + bytes};
}

// At random, so that an id from before a restart names nobody else's table.
std::pair<JoinTableId, std::shared_ptr<JoinTable>> JoinTableRegistry::add(
    std::shared_ptr<JoinTable> table) {
  const JoinTableId id = random_word() | 1;
  const std::lock_guard lock(mutex_);
  std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [other_id, entry] : tables_) {
    const std::shared_ptr<JoinTable> other = table->name() != 0 ? entry.lock() : nullptr;
    if (other && other->name() == table->name()) return {other_id, other};
  }
  tables_[id] = table;
  return {id, std::move(table)};
}

std::shared_ptr<JoinTable> JoinTableRegistry::find(JoinTableId id) {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(id);
  if (std::shared_ptr<JoinTable> table = found == tables_.end() ? nullptr : found->second.lock())
    return table;
  throw DeviceError({sqlstate::kConnectionFailure, "the compute server has lost a join's table", "",
                     "The server restarts by itself, so run the query again."});
}

}  // namespace offload
