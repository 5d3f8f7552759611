// One request's use of a device: a command queue, and a turn for each launch.
#pragma once

#include <functional>
#include <span>

#include "common/stopwatch.h"
#include "server/device/device.h"

namespace offload {

// Whatever here can wait throws a DeviceError once the backend has hung up.
class ScheduledQueue {
 public:
  // Kernels read `streamed` as memory 0. `served_ns` is how much of the device the scan has had.
  ScheduledQueue(Device& device, std::function<bool()> is_abandoned, uint64_t served_ns,
                 std::span<std::byte> streamed = {})
      : device_(device),
        is_abandoned_(std::move(is_abandoned)),
        served_ns_(served_ns),
        streamed_(streamed) {}

  // Call this before get(), if release() is to return the times.
  void time_commands() { is_timed_ = true; }
  // Waits for a command queue if the job has none. The result is good until the next turn.
  CommandQueue& get();
  // A long job first hands its command queue to any that wait for one, so the command queue must be
  // idle. A small launch is one that can run beside the others.
  Scheduler::Turn take_turn(bool is_small = false);
  void add_served(uint64_t nanoseconds) { served_ns_ += nanoseconds; }
  [[nodiscard]] uint64_t served_ns() const { return served_ns_; }
  void throw_if_abandoned() const;
  // Gives up the command queue, and returns the times of all the job's commands.
  CommandQueue::Times release();

 private:
  Device& device_;
  std::function<bool()> is_abandoned_;
  uint64_t served_ns_;
  std::span<std::byte> streamed_;
  bool is_timed_ = false;
  Device::QueueLease lease_;
  Stopwatch leased_;
  CommandQueue::Times times_;
};

}  // namespace offload
