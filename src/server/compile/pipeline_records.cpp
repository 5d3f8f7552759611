#include "server/compile/pipeline_records.h"

#include <algorithm>

namespace offload {
namespace {

constexpr size_t kMaxRecords = 2048;
// A build takes a core for about this long, so one statement alone must be as long to deserve it.
constexpr uint64_t kBuildNs = 1'000'000'000;
// A pipeline that a second statement runs is likely to run many more times. Below this limit, its
// time is mostly that of its launches.
constexpr uint64_t kNoticeableNs = 1'000'000;

}  // namespace

const std::optional<Bytecode>& PipelineRecord::bytecode(const Pipeline& pipeline,
                                                        KernelShape shape) {
  std::call_once(has_bytecode_, [&] { bytecode_ = generate_bytecode(pipeline, shape); });
  return bytecode_;
}

std::optional<RelationSizes> PipelineRecord::sizes_after(uint64_t expected) const {
  const std::lock_guard lock(seen_mutex_);
  const Seen& seen = seen_[expected % seen_.size()];
  return seen.expected == expected ? seen.sizes : std::nullopt;
}

void PipelineRecord::note_sizes(uint64_t expected, RelationSizes sizes) {
  const std::lock_guard lock(seen_mutex_);
  seen_[expected % seen_.size()] = {expected, sizes};
}

std::string PipelineRecord::saved_sizes() const {
  const std::lock_guard lock(seen_mutex_);
  return {reinterpret_cast<const char*>(&seen_), sizeof seen_};
}

void PipelineRecord::restore_sizes(std::string_view saved) {
  const std::lock_guard lock(seen_mutex_);
  saved.copy(reinterpret_cast<char*>(&seen_), sizeof seen_);
}

void PipelineRecord::note_statement(int64_t statement) {
  if (statement == 0) return;
  const int64_t last = last_statement_.exchange(statement);
  if (last != 0 && last != statement) is_repeated_ = true;
}

bool PipelineRecord::is_worth_fusing() const {
  return interpreted_ns_ >= (is_repeated_ ? kNoticeableNs : kBuildNs);
}

std::shared_ptr<PipelineRecord> PipelineRecords::find_or_add(const std::string& key) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[key];
  entry.last_use = ++clock_;
  if (entries_.size() > kMaxRecords) {
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& other) { return other.second.last_use; }));
  }
  return entry.record;
}

}  // namespace offload
