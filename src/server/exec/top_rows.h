#pragma once

#include <array>
#include <optional>
#include <queue>
#include <span>

#include "ir/top_order.h"

namespace offload {

// The N best rows that a scan has found so far. No row that ranks after the last of them is needed.
class TopRows {
 public:
  explicit TopRows(const TopOrder& order) : order_(order) {}

  // A row is its origin, its lower and its upper rank words, and anything else. Its serial number
  // is unique within the scan.
  void add(std::span<const uint64_t> row, uint64_t serial);
  [[nodiscard]] bool is_needed(std::span<const uint64_t> row, uint64_t serial) const;

  // Lets the rows of a launch that is to be repeated tighten the threshold. Returns if they did.
  bool tighten_by(std::span<const uint64_t> rows, size_t row_words);

  void set_threshold(std::span<int64_t> arguments) const;

 private:
  using Rank = std::array<int64_t, kMaxRankWords>;
  using Best = std::priority_queue<std::pair<Rank, uint64_t>>;

  [[nodiscard]] Rank rank_at(std::span<const uint64_t> row, size_t first) const;
  void add_to(Best& best, std::span<const uint64_t> row, uint64_t serial) const;
  [[nodiscard]] bool is_full(const Best& best) const { return best.size() == order_.count; }

  TopOrder order_;
  Best best_;
  // N rows rank no later than this, but they have not been accepted, so its ties must pass.
  std::optional<Rank> ceiling_;
};

}  // namespace offload
