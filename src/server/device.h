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
#include "server/turnstile.h"

namespace offload {

// A usable device, and all that connections share on it.
class Device {
 public:
  Device(const FoundDevice& found, Tallies tallies);

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  // With its speeds and its queue as they are now.
  DeviceInfo current_info();
  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] Tallies tallies() const { return tallies_; }
  Turnstile& turnstile() { return turnstile_; }
  ProgramCache& programs() { return programs_; }
  StreamBufferPool& stream_buffers() { return stream_buffers_; }
  Residency& residency() { return residency_; }
  ScratchPool& scratch() { return scratch_; }
  JoinTableRegistry& join_tables() { return join_tables_; }

  void set_budgets(const Budgets& budgets);
  // Measures its speeds, unless they are stored.
  void calibrate();

  // Waits for a free lane, and holds it for as long as the result lives.
  using LaneLease = std::unique_ptr<Lane, std::function<void(Lane*)>>;
  LaneLease lease_lane();

 private:
  bool recall_speeds();

  DeviceInfo info_;
  cl::Device handle_;
  cl::Context context_;
  Tallies tallies_;
  Compiler compiler_;
  ProgramCache programs_;
  Turnstile turnstile_;
  StreamBufferPool stream_buffers_;
  Residency residency_;
  ScratchPool scratch_;
  JoinTableRegistry join_tables_;

  std::mutex mutex_;
  std::condition_variable lane_freed_;
  std::vector<std::unique_ptr<Lane>> free_lanes_;
  int lanes_ = 0;
  DeviceSpeeds speeds_;
};

class DeviceSet {
 public:
  // See pg_offload.allowed_devices.
  explicit DeviceSet(const std::string& allowed);

  [[nodiscard]] std::vector<DeviceInfo> listing() const;
  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& usable() const { return usable_; }
  [[nodiscard]] Device& find(const std::string& id) const;

 private:
  std::vector<DeviceInfo> listing_;
  std::vector<std::unique_ptr<Device>> usable_;
};

}  // namespace offload
