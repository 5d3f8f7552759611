#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "codegen/bytecode.h"
#include "common/kernel_tier.h"

namespace offload {

// How large a relation has been. Its list is longest before equal groups are merged.
struct RelationSizes {
  uint64_t rows = 0;
  uint64_t most_rows = 0;
  uint64_t most_heap_bytes = 0;
};

// What the queries that share a pipeline know of it on one device. Its figures only size launches
// and memory, and say when to build its fused kernel.
class PipelineRecord {
 public:
  const std::optional<Bytecode>& bytecode(const Pipeline& pipeline, KernelShape shape);

  // A task's time is 0 if the tier has not run.
  std::atomic<uint64_t>& task_ns(KernelTier tier) { return task_ns_[static_cast<size_t>(tier)]; }

  // Queries are told apart by the rows that the planner expects of the pipeline.
  [[nodiscard]] std::optional<RelationSizes> sizes_after(uint64_t expected) const;
  void note_sizes(uint64_t expected, RelationSizes sizes);
  [[nodiscard]] std::string saved_sizes() const;
  void restore_sizes(std::string_view saved);

  // `statement` is as in BuildRequest.
  void note_statement(int64_t statement);
  void note_interpreted(uint64_t nanoseconds) { interpreted_ns_ += nanoseconds; }
  [[nodiscard]] bool is_worth_fusing() const;

 private:
  struct Seen {
    uint64_t expected = 0;
    std::optional<RelationSizes> sizes;
  };

  std::once_flag has_bytecode_;
  std::optional<Bytecode> bytecode_;
  std::array<std::atomic<uint64_t>, 2> task_ns_{};
  mutable std::mutex seen_mutex_;
  std::array<Seen, 13> seen_;
  std::atomic<int64_t> last_statement_ = 0;
  std::atomic<bool> is_repeated_ = false;
  std::atomic<uint64_t> interpreted_ns_ = 0;
};

// Keeps the records that were used last.
class PipelineRecords {
 public:
  std::shared_ptr<PipelineRecord> find_or_add(const std::string& key);

 private:
  struct Entry {
    std::shared_ptr<PipelineRecord> record = std::make_shared<PipelineRecord>();
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace offload
