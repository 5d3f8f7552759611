// One request's use of a device: a lane, and a turn for each launch.
#pragma once

#include <functional>
#include <span>

#include "server/device/device.h"
#include "common/stopwatch.h"

namespace offload {

// Whatever here can wait throws a DeviceError once the backend has hung up.
class JobLane {
 public:
  // Kernels read `streamed` as memory 0. `served_ns` is how much of the device the scan has had.
  JobLane(Device& device, std::function<bool()> is_abandoned, uint64_t served_ns = 0,
          std::span<std::byte> streamed = {})
      : device_(device),
        is_abandoned_(std::move(is_abandoned)),
        served_ns_(served_ns),
        streamed_(streamed) {}

  // Waits for a lane if the job has none. The result is good until the next turn.
  Lane& lane();
  // A long job first hands its lane to any that wait for one, so the lane must be idle. A small
  // launch is one that can run beside the others.
  Turnstile::Turn take_turn(bool is_small = false);
  void add_served(uint64_t nanoseconds) { served_ns_ += nanoseconds; }
  [[nodiscard]] uint64_t served_ns() const { return served_ns_; }
  void throw_if_abandoned() const;
  // Gives up the lane, and returns the times of all the job's commands.
  Lane::Times release();

 private:
  Device& device_;
  std::function<bool()> is_abandoned_;
  uint64_t served_ns_;
  std::span<std::byte> streamed_;
  Device::LaneLease lease_;
  Stopwatch leased_;
  Lane::Times times_;
};

}  // namespace offload
