#include "server/exec/join_index.h"

#include <algorithm>
#include <bit>

#include "common/stopwatch.h"
#include "server/exec/hash_seed.h"
#include "server/service/require.h"

namespace offload {
namespace {

// Looking up a dense key takes one load, which is worth this many empty slots.
constexpr uint64_t kDenseSlotsPerRow = 16;
constexpr uint64_t kDenseSlotsAlways = 1 << 18;
// A bit of a filter stands for a slot at a 32nd of its size.
constexpr uint64_t kFilterBitsPerRow = 512;
constexpr uint64_t kFilterBitsAlways = 1 << 26;
constexpr uint64_t kFewKeys = 1 << 14;
constexpr uint64_t kSparseSlotsPerRow = 6;
// A compute unit indexes this many rows in a short launch, even if each misses the cache.
constexpr uint64_t kIndexedRowsPerUnit = 1 << 18;

}  // namespace

JoinIndex::JoinIndex(Device& device, ScheduledQueue& job, const Relation& relation,
                     uint32_t key_word, uint32_t filter_word)
    : device_(device), relation_(relation) {
  require(std::max(key_word, filter_word) < relation.layout().words(), "The index has no key.");
  Scheduler::Turn turn = job.take_turn();
  const uint64_t count = relation.size();
  const IntegerRange keys = survey_keys(job.get(), filter_word, filter_word == key_word);
  const uint64_t spread = static_cast<uint64_t>(keys.high) - keys.low;
  const uint64_t hashed_slots = std::bit_ceil(count * 2 + 1);
  const uint64_t most_slots = std::min<uint64_t>(device.scratch().largest() / 8, INT32_MAX);
  const bool is_dense =
      filter_word == key_word &&
      spread < std::max(hashed_slots,
                        std::min(kDenseSlotsPerRow * count + kDenseSlotsAlways, most_slots));
  const uint64_t slots = is_dense ? spread + 1 : hashed_slots;
  // Many dense keys with few gaps would reject too few probes to repay their filter.
  const bool is_full = is_dense && count > kFewKeys && spread < kSparseSlotsPerRow * count;
  const bool has_filter =
      !is_full && spread < std::min(kFilterBitsPerRow * count + kFilterBitsAlways, most_slots);
  const uint64_t filter_at = slots + count + 1;
  const uint64_t end = filter_at + (has_filter ? (spread + 1) / 32 + 1 : 0);
  if (end > UINT32_MAX) throw TooLarge{};
  header_ = {.lowest = keys.low,
             .seed = hash_seed(),
             .slots = static_cast<uint32_t>(slots),
             .is_dense = is_dense ? 1U : 0U,
             .words = relation.layout().words(),
             .key_word = key_word,
             .filter_word = filter_word,
             .filter_bits = has_filter ? static_cast<uint32_t>(spread + 1) : 0,
             .filter_at = static_cast<uint32_t>(filter_at)};

  const size_t bytes = sizeof header_ + end * sizeof(uint32_t);
  index_ = device.scratch().take(align_chunk(bytes));
  job.get().clear(index_, bytes);
  job.get().write(index_->buffer, 0, bytes_of(header_));
  if (count == 0) job.get().finish();
  const Library& library = device.programs().library();
  for (cl_uint done = 0; done < count;) {
    if (!turn) turn = job.take_turn();
    const Stopwatch elapsed;
    const cl_uint rows = std::min(count - done, kIndexedRowsPerUnit * device.info().compute_units);
    job.get().run(library.program, "index_rows", library.grid_for(rows), relation.list().buffer(),
                  done, rows, header_, index_->buffer);
    job.get().read(index_->buffer, 0, std::as_writable_bytes(std::span(&header_, 1)));
    done += rows;
    job.add_served(elapsed.nanoseconds());
    turn.reset();
  }
}

IntegerRange JoinIndex::survey_keys(CommandQueue& queue, uint32_t word, bool is_key) const {
  if (relation_.size() == 0) return {0, 0};
  const Library& library = device_.programs().library();
  const Grid grid = library.grid_for(relation_.size() / 16);
  std::vector<IntegerRange> ranges(grid.work_groups);
  const Scratch surveyed = device_.scratch().take(std::span(ranges).size_bytes());
  queue.run(library.program, "survey_keys", grid, relation_.list().buffer(), relation_.size(),
            relation_.layout().words(), word, cl_uint{is_key}, surveyed->buffer);
  queue.read(surveyed->buffer, 0, std::as_writable_bytes(std::span(ranges)));
  const IntegerRange all{std::ranges::min(ranges, {}, &IntegerRange::low).low,
                         std::ranges::max(ranges, {}, &IntegerRange::high).high};
  return all.low <= all.high ? all : IntegerRange{0, 0};
}

std::optional<std::vector<JoinIndex::Match>> JoinIndex::look_up(CommandQueue& queue,
                                                                std::span<const int64_t> keys,
                                                                uint32_t most) const {
  const Library& library = device_.programs().library();
  const Scratch sought = device_.scratch().take(keys.size_bytes());
  const Scratch found = device_.scratch().take(most * sizeof(Match));
  queue.write(sought->buffer, 0, std::as_bytes(keys));
  const auto [rows, heap, index] = buffers();
  queue.run(library.program, "look_up_keys", library.grid_for(keys.size()), queue.start_output({}),
            rows, heap, index, sought->buffer, static_cast<cl_uint>(keys.size()), found->buffer,
            most);
  const uint64_t count = queue.read_output().rows;
  if (count > most) return std::nullopt;
  std::vector<Match> matches(count);
  queue.read(found->buffer, 0, std::as_writable_bytes(std::span(matches)));
  std::ranges::sort(matches, {}, &Match::key);
  return matches;
}

}  // namespace offload
