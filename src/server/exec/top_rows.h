#pragma once

#include <array>
#include <span>
#include <vector>

#include "ir/row_layout.h"

namespace offload {

// The N best rows that a scan has found so far. No row that ranks after the last of them is needed.
class TopRows {
 public:
  explicit TopRows(const TopOrder& order) : order_(order) {}

  // A row's serial number is unique within the step.
  void add(std::span<const int64_t> row, uint64_t serial);
  [[nodiscard]] bool is_needed(std::span<const int64_t> row, uint64_t serial) const;

  // Tells for each of the rows, which have `words` each, whether it can be taken for one of the
  // first `count`. At most that many can.
  [[nodiscard]] std::vector<bool> among_first(std::span<const int64_t> rows, size_t words,
                                              size_t count) const;

  void set_threshold(std::span<int64_t> arguments) const;

 private:
  using Rank = std::array<int64_t, kMaxRankWords>;

  [[nodiscard]] Rank rank_at(std::span<const int64_t> row, size_t first) const;
  [[nodiscard]] bool is_full() const { return best_.size() == order_.count; }

  TopOrder order_;
  std::vector<std::pair<Rank, uint64_t>> best_;  // once it is full, a heap with the worst in front
};

}  // namespace offload
