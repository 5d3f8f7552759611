#include "server/exec/top_rows.h"

#include <algorithm>
#include <numeric>

#include "columns/arguments.h"

namespace offload {

TopRows::Rank TopRows::rank_at(std::span<const int64_t> row, size_t first) const {
  Rank rank{};
  std::ranges::copy(row.subspan(order_.first_word + first, order_.rank_words), rank.begin());
  return rank;
}

void TopRows::add(std::span<const int64_t> row, uint64_t serial) {
  const std::pair entry(rank_at(row, order_.rank_words), serial);
  if (!is_full()) {
    best_.push_back(entry);
    if (is_full()) std::ranges::make_heap(best_);
  } else if (entry < best_.front()) {
    std::ranges::pop_heap(best_);
    best_.back() = entry;
    std::ranges::push_heap(best_);
  }
}

bool TopRows::is_needed(std::span<const int64_t> row, uint64_t serial) const {
  if (!is_full()) return true;
  const Rank lower = rank_at(row, 0);
  if (lower != best_.front().first) return lower < best_.front().first;
  return order_.keeps_ties || std::pair(rank_at(row, order_.rank_words), serial) <= best_.front();
}

std::vector<bool> TopRows::among_first(std::span<const int64_t> rows, size_t words,
                                       size_t count) const {
  std::vector<uint32_t> numbers(rows.size() / words);
  std::vector<bool> found(numbers.size(), count >= numbers.size());
  if (count >= numbers.size()) return found;
  const auto rank = [&](uint32_t number, size_t first) {
    return rows.subspan(number * words + order_.first_word + first, order_.rank_words);
  };
  const auto is_before = std::ranges::lexicographical_compare;
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::nth_element(numbers, numbers.begin() + count, is_before,
                           [&](uint32_t number) { return rank(number, 0); });
  const std::span least_of_rest = rank(numbers[count], 0);
  for (const uint32_t number : std::span(numbers).first(count)) {
    const std::span upper = rank(number, order_.rank_words);
    found[number] =
        order_.keeps_ties ? is_before(upper, least_of_rest) : !is_before(least_of_rest, upper);
  }
  return found;
}

void TopRows::set_threshold(std::span<int64_t> arguments) const {
  if (!is_full()) return;
  const Rank& threshold = best_.front().first;
  auto* slots = reinterpret_cast<ArgumentSlot*>(arguments.data()) + order_.threshold_slot;
  for (size_t word = 0; word < order_.rank_words; ++word) slots[word].words[0] = threshold[word];
  slots[order_.rank_words].words[0] = order_.keeps_ties ? 1 : 0;
}

}  // namespace offload
