#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "server/discovery.h"
#include "server/join_table.h"
#include "server/lane.h"
#include "server/programs.h"
#include "server/residency.h"
#include "server/stream_buffers.h"

namespace offload {

// A usable device, and all that connections share on it.
class Device {
 public:
  explicit Device(const FoundDevice& found);

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  ProgramCache& programs() { return programs_; }
  StreamBufferPool& stream_buffers() { return stream_buffers_; }
  Residency& residency() { return residency_; }
  ScratchPool& scratch() { return scratch_; }
  JoinTableRegistry& join_tables() { return join_tables_; }

  void set_budgets(const Budgets& budgets);

  // Waits for a free lane, and holds it for as long as the result lives.
  using LaneLease = std::unique_ptr<Lane, std::function<void(Lane*)>>;
  LaneLease lease_lane();

 private:
  DeviceInfo info_;
  cl::Context context_;
  ProgramCache programs_;
  StreamBufferPool stream_buffers_;
  Residency residency_;
  ScratchPool scratch_;
  JoinTableRegistry join_tables_;

  std::mutex mutex_;
  std::condition_variable lane_freed_;
  std::vector<std::unique_ptr<Lane>> free_lanes_;
};

class DeviceSet {
 public:
  DeviceSet();

  [[nodiscard]] const std::vector<DeviceInfo>& listing() const { return listing_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& usable() const { return usable_; }
  [[nodiscard]] Device& find(const std::string& id) const;

 private:
  std::vector<DeviceInfo> listing_;
  std::vector<std::unique_ptr<Device>> usable_;
};

}  // namespace offload
