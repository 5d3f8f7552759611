#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "protocol/messages.h"
#include "server/device/device.h"
#include "server/exec/matches.h"

namespace offload {

// A job as a kernel takes it.
struct JobTasks {
  uint32_t rows_per_task;
  std::vector<BatchOrigin>& batches;  // the batches to which the job's own are added
  std::vector<Task> tasks;
  std::vector<ChunkPlace> chunks;
  std::vector<uint64_t> rows;  // the number of rows in each table

  // The tasks are of the last batch, whose chunks are to follow.
  void add_rows(uint32_t begin, uint32_t end);
};

// The tables that one connection feeds to a step, as resident row groups and streamed batches.
class TableFeed {
 public:
  explicit TableFeed(Device& device) : device_(device) {}
  TableFeed(const TableFeed&) = delete;
  TableFeed& operator=(const TableFeed&) = delete;
  ~TableFeed();

  void add_table(const AddTable& request);
  void forget_tables();
  const StreamBuffer& lease_buffer(uint64_t last_id);
  // Looks in the table that was added last.
  Offers find_resident(const FindResident& request);
  [[nodiscard]] const RowGroup& pinned(RowGroupHandle handle) const;

  // Returns the part of the stream buffer that the job's chunks lie in.
  [[nodiscard]] std::span<std::byte> streamed_by(const RunJob& job) const;
  void add_tasks(const RunJob& job, JobTasks& work) const;
  // Returns numbers that are the same for another job only if that has the same rows and values, in
  // the same batches. Returns nothing unless all the job's segments are wholly resident.
  // add_tasks() must have taken the job.
  [[nodiscard]] std::optional<std::vector<uint64_t>> version_of(const RunJob& job) const;
  [[nodiscard]] std::vector<std::weak_ptr<const void>> directories_of(const RunJob& job) const;
  // Keeps the job's pages, and returns whether all had room. The command queue streams what
  // streamed_by() gave.
  bool update_cache(RunJob& job, const std::function<CommandQueue&()>& queue);

 private:
  struct FedTable {
    std::optional<TableUse> use;
    uint32_t number;
  };

  [[nodiscard]] const TableUse& table(uint32_t index) const;
  [[nodiscard]] size_t stream_begin(const RunJob& job) const;
  void add_row_group(JobTasks& work, uint32_t index, const RowGroup& row_group,
                     const PageSet& live) const;
  void add_resident(JobTasks& work, const RowGroupUse& use) const;
  void add_resident(JobTasks& work, const SegmentRangeUse& use) const;
  void add_streamed(JobTasks& work, const Batch& batch, size_t stream_begin) const;

  Device& device_;
  std::unique_ptr<StreamBuffer> buffer_;
  std::deque<FedTable> tables_;
  Pins pins_;
  std::vector<uint32_t> tables_of_row_groups_;
  std::vector<uint32_t> tables_of_segment_ranges_;
};

}  // namespace offload
