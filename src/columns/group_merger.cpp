#include "columns/group_merger.h"

#include <xxhash.h>
#include <algorithm>
#include <utility>

namespace offload {
namespace {

// A limb grows by less than 2^32 a row, and one more job must fit.
constexpr uint64_t kMaxRows = uint64_t{1} << 30;

void combine(GroupShape shape, uint64_t* total, const uint64_t* more) {
  for (uint32_t word = shape.keys; word < shape.sums; ++word) total[word] += more[word];
  for (uint32_t word = shape.sums; word < shape.words; ++word)
    total[word] = std::max(total[word], more[word]);
}

}  // namespace

void GroupMerger::add(std::span<const uint64_t> groups) {
  rows_ += rows_in_groups(shape_, groups);
  for (; groups.size() >= shape_.words; groups = groups.subspan(shape_.words)) {
    if (2 * groups_.size() >= slots_.size() * shape_.words) grow();
    uint32_t& slot = slot_for(groups.data());
    if (slot != 0) {
      combine(shape_, &groups_[size_t{slot - 1} * shape_.words], groups.data());
    } else {
      groups_.insert(groups_.end(), groups.begin(), groups.begin() + shape_.words);
      slot = groups_.size() / shape_.words;
    }
  }
}

bool GroupMerger::is_full(size_t max_bytes) const {
  return rows_ >= kMaxRows || groups_.size() * sizeof(uint64_t) >= max_bytes;
}

std::vector<uint64_t> GroupMerger::take() {
  slots_ = {};
  rows_ = 0;
  return std::exchange(groups_, {});
}

uint32_t& GroupMerger::slot_for(const uint64_t* keys) {
  for (uint64_t probe = XXH3_64bits(keys, shape_.keys * sizeof *keys);; ++probe) {
    uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == 0 ||
        std::equal(keys, keys + shape_.keys, &groups_[size_t{slot - 1} * shape_.words]))
      return slot;
  }
}

void GroupMerger::grow() {
  slots_.assign(std::max<size_t>(64, 4 * slots_.size()), 0);
  for (size_t group = 0; group < groups_.size() / shape_.words; ++group) {
    slot_for(&groups_[group * shape_.words]) = group + 1;
  }
}

uint64_t rows_in_groups(GroupShape shape, std::span<const uint64_t> groups) {
  uint64_t rows = 0;
  for (size_t count = shape.keys; count < groups.size(); count += shape.words)
    rows += groups[count];
  return rows;
}

}  // namespace offload
