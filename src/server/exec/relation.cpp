#include "server/exec/relation.h"

#include <algorithm>

#include "server/service/require.h"

namespace offload {
namespace {

// Room that stays empty costs little, and a launch that overflows is lost.
constexpr uint64_t kLeastRoomRows = 1 << 16;
constexpr uint64_t kExpectedTextBytes = 32;

}  // namespace

SinkTarget Relation::prepare(Lane& lane, uint64_t /*rows*/, size_t /*tasks*/) {
  require(!is_complete_, "The relation is complete.");
  const uint64_t expected = last_rows_ ? *last_rows_ : std::min(2 * plan_.expected_rows, list_.max_rows() / 8);
  const uint64_t rows = std::min(std::max(expected + expected / 8, kLeastRoomRows), list_.max_rows() / 2);
  list_.reserve(lane, rows,
                std::min(rows * layout().texts.count() * kExpectedTextBytes,
                         device_.scratch().largest() / 8));
  return list_.target();
}

bool Relation::make_room(Lane& lane, const OutputHeader& header) {
  list_.grow_past(lane, header);
  return true;
}

void Relation::accept(Lane& /*lane*/, const OutputHeader& header) {
  list_.resize(header.rows, header.heap_bytes);
}

void Relation::add(Lane& lane, Rows rows) {
  require(!is_complete_, "The relation is complete.");
  require(rows.words.size() % layout().words() == 0, "The rows do not fit their relation.");
  list_.append(lane, std::move(rows), layout().texts);
}

void Relation::complete(Lane& lane) {
  if (is_complete_) return;
  list_.reserve(lane, 1);
  finish(lane);
  is_complete_ = true;
}

}  // namespace offload
