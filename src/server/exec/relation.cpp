#include "server/exec/relation.h"

#include <algorithm>

#include "server/exec/join_index.h"
#include "server/exec/row_sort.h"
#include "server/service/require.h"

namespace offload {
namespace {

// Room that stays empty costs little, and a launch that overflows is lost.
constexpr uint64_t kLeastRoomRows = 1 << 16;
constexpr uint64_t kExpectedTextBytes = 32;
// Estimates above a few joins can be wrong by millions of times, so the rows in hand limit them.
constexpr uint64_t kMostRoomAhead = 16;

}  // namespace

SinkTarget Relation::prepare(CommandQueue& queue, uint64_t launch_rows, size_t /*tasks*/) {
  require(!is_complete_, "The relation is complete.");
  const uint64_t expected =
      last_
          ? last_->rows
          : std::min({2 * plan_.expected_rows, list_.max_rows() / 8, kMostRoomAhead * launch_rows});
  const uint64_t rows =
      std::min(std::max(expected + expected / 8, kLeastRoomRows), list_.max_rows() / 2);
  const uint64_t heap_bytes = last_ ? last_->most_heap_bytes + last_->most_heap_bytes / 8 : 0;
  list_.reserve_toward(
      queue,
      {rows, std::min(std::max(heap_bytes, rows * layout().texts.count() * kExpectedTextBytes),
                      list_.max_heap_bytes() / 8)});
  return list_.target();
}

bool Relation::make_room(CommandQueue& queue, const OutputHeader& header) {
  list_.grow_past(queue, header);
  return true;
}

void Relation::accept(CommandQueue& /*queue*/, const OutputHeader& header) {
  list_.resize(header.rows, header.heap_bytes);
}

void Relation::add(CommandQueue& queue, Rows rows) {
  require(!is_complete_, "The relation is complete.");
  require(rows.words.size() % layout().words() == 0, "The rows do not fit their relation.");
  list_.append(queue, std::move(rows), layout().texts);
}

void Relation::complete(CommandQueue& queue) {
  if (is_complete_) return;
  list_.reserve(queue, 1);
  note_peak();
  finish(queue);
  sizes_.rows = list_.rows();
  is_complete_ = true;
}

// Building waits for the device, so it holds no lock, and two runs may both do it.
const JoinIndex& Relation::index(ScheduledQueue& job, uint32_t key_word, uint32_t filter_word) {
  const std::pair words(key_word, filter_word);
  std::unique_lock lock(indexes_mutex_);
  if (const auto known = indexes_.find(words); known != indexes_.end()) return *known->second;
  lock.unlock();
  auto built = std::make_shared<JoinIndex>(device_, job, *this, key_word, filter_word);
  lock.lock();
  return *indexes_.try_emplace(words, std::move(built)).first->second;
}

void Relation::finish(CommandQueue& queue) {
  if (plan_.sort_words == 0 || size() < 2) return;
  require(plan_.sort_words <= std::min<uint32_t>(MAX_SORT_WORDS, layout().words()),
          "The rows cannot be sorted.");
  WindowPlan keys{.key_words = plan_.sort_words};
  for (uint32_t key = 0; key < keys.key_words; ++key)
    keys.keys[key].word = layout().words() - keys.key_words + key;
  try {
    order_ = RowSort(device_, queue, list_, keys).read_order(queue);
  } catch (const TooLarge&) {
    // The backend sorts whatever comes out of order.
  }
}

void Relation::note_peak() {
  sizes_.most_rows = std::max(sizes_.most_rows, list_.rows());
  sizes_.most_heap_bytes = std::max(sizes_.most_heap_bytes, list_.heap_bytes());
}

}  // namespace offload
