#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "server/device/discovery.h"
#include "server/device/lane.h"
#include "server/compile/programs.h"
#include "server/cache/residency.h"
#include "server/device/stream_buffers.h"
#include "server/policy/turnstile.h"

namespace offload {

// A device, and all that connections share on it.
class Device {
 public:
  Device(const FoundDevice& found, Tallies tallies, BuildQueue& builds);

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

  void set_budgets(const Budgets& budgets);
  // Returns why it cannot be trusted, if it cannot. Throws if the test cannot be built or run.
  std::string test();
  // Measures its speeds, unless they are known. Returns false if it is worth trying again.
  bool calibrate();

  // Waits for a free lane as Turnstile::enter does, and holds it for as long as the result lives.
  using LaneLease = std::unique_ptr<Lane, std::function<void(Lane*)>>;
  LaneLease lease_lane(uint64_t served_ns = 0, const std::function<void()>& check = {});
  bool is_short_of_lanes() { return lane_queue_.waiting() > 0; }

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

  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> free_lanes_;
  // A job keeps its lane while it waits for its turns, so there are many more than can run.
  static constexpr int kMaxLanes = 32;
  Turnstile lane_queue_{kMaxLanes};
  DeviceSpeeds speeds_;
};

}  // namespace offload
