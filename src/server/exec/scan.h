#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "protocol/messages.h"
#include "server/device/device.h"
#include "server/exec/runner.h"

namespace offload {

// The server's side of one open scan.
class Scan {
 public:
  Scan(Device& device, OpenScan request, std::function<bool()> is_abandoned);
  ~Scan();

  // Throws what the build threw, if it failed.
  ProgramState program_state(bool wait);
  [[nodiscard]] const BuildQueue::Claim& claim() const { return claim_; }
  [[nodiscard]] Tallies tallies() const { return device_.tallies(); }
  [[nodiscard]] bool has_kernel() const { return !request_.source.empty(); }
  void add_table(const std::optional<CachedTable>& table);
  const StreamBuffer& lease_buffer(uint64_t last_id);
  // In the table that was added last.
  Offers find_resident(const FindResident& request);
  [[nodiscard]] const Piece& pinned(PieceHandle handle) const;
  JobResult run(RunJob job);
  // To be counted as a query, or 0. A join counts by the scan that probes.
  [[nodiscard]] int64_t statement() const { return request_.builds == 0 ? request_.statement : 0; }

 private:
  struct Work;

  [[nodiscard]] const TableUse& table(uint32_t index) const;
  void confirm(const Confirmation& confirmation);
  void count(const JobResult& result, size_t streamed_bytes) const;
  void add_resident(Work& work, const PieceUse& use) const;
  void add_resident(Work& work, const StretchUse& use) const;
  void add_streamed(Work& work, const Batch& batch, size_t stream_begin) const;
  void keep(Lane& lane, Batch& batch, size_t stream_begin);

  Device& device_;
  OpenScan request_;
  std::function<bool()> is_abandoned_;
  FutureProgram program_;
  BuildQueue::Claim claim_;
  std::optional<Runner> runner_;
  uint64_t served_ns_ = 0;
  bool is_too_large_ = false;
  bool has_waited_ = false;
  std::unique_ptr<StreamBuffer> buffer_;
  std::deque<std::optional<TableUse>> tables_;
  Pins pins_;
  std::vector<uint32_t> tables_of_pieces_;
  std::vector<uint32_t> tables_of_stretches_;
};

}  // namespace offload
