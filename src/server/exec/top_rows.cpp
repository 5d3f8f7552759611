#include "server/exec/top_rows.h"

#include <algorithm>

#include "columns/arguments.h"

namespace offload {

TopRows::Rank TopRows::rank_at(std::span<const int64_t> row, size_t first) const {
  Rank rank{};
  std::ranges::copy(row.subspan(order_.first_word + first, order_.rank_words), rank.begin());
  return rank;
}

void TopRows::add(std::span<const int64_t> row, uint64_t serial) {
  const std::pair entry(rank_at(row, order_.rank_words), serial);
  if (is_full() && !(entry < best_.top())) return;
  if (is_full()) best_.pop();
  best_.push(entry);
}

bool TopRows::is_needed(std::span<const int64_t> row, uint64_t serial) const {
  if (!is_full()) return true;
  const Rank lower = rank_at(row, 0);
  if (lower != best_.top().first) return lower < best_.top().first;
  return order_.keeps_ties || std::pair(rank_at(row, order_.rank_words), serial) <= best_.top();
}

void TopRows::set_threshold(std::span<int64_t> arguments) const {
  if (!is_full()) return;
  const Rank& threshold = best_.top().first;
  auto* slots = reinterpret_cast<ArgumentSlot*>(arguments.data()) + order_.threshold_slot;
  for (size_t word = 0; word < order_.rank_words; ++word) slots[word].words[0] = threshold[word];
  slots[order_.rank_words].words[0] = order_.keeps_ties ? 1 : 0;
}

}  // namespace offload
