// Under `auto`, one execution of a statement's offloaded plan: what its nodes are told, and what
// they report.
#pragma once

#include "common/error.h"
#include "common/stopwatch.h"
#include "optimizer/query_history.h"
#include "pg/client/crowd.h"
#include "pg/nodes/scan_counters.h"
#include "pg/nodes/scan_plan.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

inline constexpr const char* kStillBuilding = "its kernels are still being built";

inline Outcome outcome_of(const DeviceError& error) {
  if (error.report().code == sqlstate::kQueryCanceled) return Outcome::Dropped;
  return error.report().code == sqlstate::kProgramLimitExceeded ? Outcome::FellBack
                                                                : Outcome::NotReady;
}

// The time that the executor has spent on a statement, which for a cursor has gaps.
class ExecutorClock {
 public:
  void start() { running_.emplace(); }
  void stop() {
    earlier_ns_ = nanoseconds();
    running_.reset();
  }
  [[nodiscard]] bool is_running() const { return running_.has_value(); }
  [[nodiscard]] double nanoseconds() const {
    return earlier_ns_ + (running_ ? running_->nanoseconds() : 0);
  }

 private:
  double earlier_ns_ = 0;
  std::optional<Stopwatch> running_;
};

class DeviceAttempt {
 public:
  // The attempt is dropped once the clock has passed `limit_ns`.
  DeviceAttempt(const PlannedStmt& offloaded, const ExecutorClock& clock, double limit_ns)
      : statement(offloaded), clock_(clock), limit_ns_(limit_ns) {
    if (open_.empty()) forget_crowd();
    open_.push_back(this);
  }
  DeviceAttempt(const DeviceAttempt&) = delete;
  DeviceAttempt& operator=(const DeviceAttempt&) = delete;
  ~DeviceAttempt() { std::erase(open_, this); }

  // Returns null if a device is forced, and in a parallel worker.
  static DeviceAttempt* of(const EState* query) {
    const auto found = std::ranges::find(open_, query->es_plannedstmt,
                                         [](DeviceAttempt* one) { return &one->statement; });
    return found == open_.end() ? nullptr : *found;
  }

  [[nodiscard]] TimeLimit deadline() const {
    const auto whole = [](double ns) { return std::chrono::nanoseconds(static_cast<int64_t>(ns)); };
    return {Deadline::clock::now() + whole(limit_ns_ - clock_.nanoseconds()), whole(limit_ns_)};
  }

  void note_pages(const ScanCounters& counters) {
    pages_streamed += counters[Counter::PagesStreamed];
    pages_resident += counters[Counter::PagesResident] + counters[Counter::PagesSkipped];
    matches += counters[Counter::Matched];
    interpreted_ns += counters[Counter::InterpretedNs];
    // Parallel workers cannot report to the attempt that they ran without the device.
    if (counters[Counter::WithoutDevice] != 0) give_up(Outcome::NotReady, kStillBuilding, false);
  }
  // The first reason stands. `restarts` says that stock now does a subtree's work from its start.
  void give_up(Outcome how, std::string why, bool restarts) {
    if (outcome != Outcome::Device) return;
    outcome = how;
    reason = std::move(why);
    if (restarts) lost_ns = clock_.nanoseconds();
  }

  PlannedStmt statement;  // a copy for each execution, by which the nodes find this attempt
  std::vector<PlannedDevice> devices;
  bool needs_fused = false;  // the device needs fused kernels, so first runs only start the builds
  // `estimates` and `choice` are texts for EXPLAIN.
  std::string estimates;
  std::string choice;

  Outcome outcome = Outcome::Device;
  std::string reason;
  std::optional<double> lost_ns;
  bool has_used_device = false;  // a device ran a subtree to its end, or ran a streaming scan
  bool interprets = false;
  double interpreted_ns = 0;
  double pages_streamed = 0;
  double pages_resident = 0;
  double matches = 0;

 private:
  static inline std::vector<DeviceAttempt*> open_;
  const ExecutorClock& clock_;
  double limit_ns_;
};

}  // namespace offload
