#pragma once

#include <memory>
#include <optional>

#include "protocol/messages.h"
#include "server/device.h"

namespace offload {

// The server's side of one open scan.
class Scan {
 public:
  Scan(Device& device, const OpenScan& request);
  ~Scan();

  // Throws what the build threw, if it failed.
  bool is_ready(bool wait);

  const StreamBuffer& lease_buffer(uint64_t last_id);
  Offers find_resident(const FindResident& request);
  [[nodiscard]] const Piece& pinned(PieceHandle handle) const;
  JobResult run(RunJob job);

 private:
  struct Work;

  [[nodiscard]] const TableUse& table() const;
  void confirm(const Confirmation& confirmation);
  void add_resident(Work& work, const PieceUse& use) const;
  void add_streamed(Work& work, const Batch& batch, size_t stream_begin) const;
  LaunchResult launch(Lane& lane, Work& work);
  void keep(Lane& lane, Batch& batch, size_t stream_begin);

  Device& device_;
  std::shared_future<BuiltProgram> program_;  // not valid if the scan has no kernel
  std::optional<Kernels> kernels_;
  std::optional<GroupSizing> sizing_;
  std::unique_ptr<StreamBuffer> buffer_;
  std::optional<TableUse> table_;
  std::vector<PieceVersion> pinned_;
};

}  // namespace offload
