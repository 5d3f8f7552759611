#include "columns/code_point_table.h"

#include <algorithm>

namespace offload {

void CodePointTable::add_block(const Block& block) {
  index_.push_back(numbers_.try_emplace(block, numbers_.size()).first->second);
}

std::vector<uint32_t> CodePointTable::words() const {
  size_t last = index_.size() - 1;
  while (last > 0 && index_[last - 1] == index_[last]) --last;

  const size_t blocks_at = last + 2;
  std::vector<uint32_t> words(blocks_at + numbers_.size() * kBlockSize);
  words[0] = last;
  for (size_t i = 0; i <= last; ++i) words[1 + i] = blocks_at + size_t{index_[i]} * kBlockSize;
  for (const auto& [block, number] : numbers_) {
    std::ranges::copy(block, &words[blocks_at + size_t{number} * kBlockSize]);
  }
  return words;
}

}  // namespace offload
