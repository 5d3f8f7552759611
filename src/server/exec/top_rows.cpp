#include "server/exec/top_rows.h"

#include <algorithm>

#include "columns/arguments.h"

namespace offload {

TopRows::Rank TopRows::rank_at(std::span<const uint64_t> row, size_t first) const {
  Rank rank{};
  std::ranges::copy(row.subspan(1 + first, order_.rank_words), rank.begin());
  return rank;
}

void TopRows::add_to(Best& best, std::span<const uint64_t> row, uint64_t serial) const {
  const std::pair entry(rank_at(row, order_.rank_words), serial);
  if (is_full(best) && !(entry < best.top())) return;
  if (is_full(best)) best.pop();
  best.push(entry);
}

void TopRows::add(std::span<const uint64_t> row, uint64_t serial) { add_to(best_, row, serial); }

bool TopRows::is_needed(std::span<const uint64_t> row, uint64_t serial) const {
  if (!is_full(best_)) return true;
  const Rank lower = rank_at(row, 0);
  if (lower != best_.top().first) return lower < best_.top().first;
  return order_.keeps_ties || std::pair(rank_at(row, order_.rank_words), serial) <= best_.top();
}

bool TopRows::tighten_by(std::span<const uint64_t> rows, size_t row_words) {
  Best trial = best_;
  for (size_t at = 0; at < rows.size(); at += row_words)
    add_to(trial, rows.subspan(at), UINT64_MAX);
  if (!is_full(trial) || (ceiling_ && *ceiling_ <= trial.top().first) ||
      (is_full(best_) && best_.top().first <= trial.top().first)) {
    return false;
  }
  ceiling_ = trial.top().first;
  return true;
}

void TopRows::set_threshold(std::span<int64_t> arguments) const {
  const bool has_own = is_full(best_) && (!ceiling_ || best_.top().first <= *ceiling_);
  if (!has_own && !ceiling_) return;
  const Rank& threshold = has_own ? best_.top().first : *ceiling_;
  auto* slots = reinterpret_cast<ArgumentSlot*>(arguments.data()) + order_.threshold_slot;
  for (size_t word = 0; word < order_.rank_words; ++word) slots[word].words[0] = threshold[word];
  slots[order_.rank_words].words[0] = order_.keeps_ties || !has_own ? 1 : 0;
}

}  // namespace offload
