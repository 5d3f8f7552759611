// Takes a device's launches in a fair order: a scan that has had less of its time goes first.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>

namespace offload {

class Scheduler {
 public:
  // By default one launch runs while the other's results are read.
  explicit Scheduler(int places = 2) : places_(places) {}

  using Turn = std::unique_ptr<Scheduler, void (*)(Scheduler*)>;
  // Waits for a turn, which lasts as long as the result. A long wait calls `check` now and then,
  // which ends it by throwing.
  Turn enter(uint64_t served_ns, const std::function<void()>& check = {});
  // Takes a turn for a launch too small to fill the device. Handing turns on from thread to thread
  // would take longer than such launches, above all while parallel workers keep every core busy.
  Turn enter_beside();
  // Keeps others out. Those that are waiting or running get some time to end first.
  Turn enter_alone();

  // Returns whether launches have lately met here.
  bool is_busy();
  double typical_wait_ns();
  size_t waiting();

 private:
  using Clock = std::chrono::steady_clock;

  static void leave(Scheduler* self);
  static void leave_alone(Scheduler* self);
  static void leave_beside(Scheduler* self);
  void call_next();

  int places_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Each thread waits on a variable of its own, so that a turn wakes one thread and not the whole
  // crowd.
  std::multimap<Clock::time_point, std::condition_variable*> deadlines_;
  int inside_ = 0;
  int beside_ = 0;
  bool is_closed_ = false;
  Clock::time_point last_meeting_;
  double wait_ns_ = 0;
};

}  // namespace offload
