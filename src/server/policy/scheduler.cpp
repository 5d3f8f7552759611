#include "server/policy/scheduler.h"

namespace offload {
namespace {

// A long scan lets later ones pass for no longer than this.
constexpr uint64_t kLongestYieldNs = 500'000'000;
constexpr auto kLongestLaunch = std::chrono::milliseconds(200);
constexpr auto kCheckPeriod = std::chrono::milliseconds(100);
constexpr auto kLately = std::chrono::seconds(2);

}  // namespace

void Scheduler::leave(Scheduler* self) {
  const std::lock_guard lock(self->mutex_);
  --self->inside_;
  self->call_next();
}

void Scheduler::leave_alone(Scheduler* self) {
  const std::lock_guard lock(self->mutex_);
  self->inside_ -= self->places_;
  self->is_closed_ = false;
  self->call_next();
}

void Scheduler::call_next() {
  if (inside_ < places_ && !deadlines_.empty()) deadlines_.begin()->second->notify_one();
  changed_.notify_all();
}

void Scheduler::leave_beside(Scheduler* self) {
  const std::lock_guard lock(self->mutex_);
  if (--self->beside_ == 0 && self->is_closed_) self->changed_.notify_all();
}

Scheduler::Turn Scheduler::enter(uint64_t served_ns, const std::function<void()>& check) {
  const Clock::time_point arrival = Clock::now();
  std::unique_lock lock(mutex_);
  if (inside_ + beside_ > 0) last_meeting_ = arrival;
  std::condition_variable called;
  const auto own = deadlines_.emplace(
      arrival + std::chrono::nanoseconds(std::min(4 * served_ns, kLongestYieldNs)), &called);
  const auto is_called = [&] { return inside_ < places_ && own == deadlines_.begin(); };
  try {
    while (!called.wait_for(lock, kCheckPeriod, is_called)) {
      if (check) check();
    }
  } catch (...) {
    deadlines_.erase(own);
    call_next();
    throw;
  }
  deadlines_.erase(own);
  ++inside_;
  wait_ns_ +=
      (static_cast<double>(std::chrono::nanoseconds(Clock::now() - arrival).count()) - wait_ns_) /
      16;
  call_next();
  return {this, leave};
}

Scheduler::Turn Scheduler::enter_beside() {
  std::unique_lock lock(mutex_);
  if (inside_ + beside_ > 0) last_meeting_ = Clock::now();
  changed_.wait(lock, [&] { return !is_closed_; });
  ++beside_;
  return {this, leave_beside};
}

Scheduler::Turn Scheduler::enter_alone() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLongestLaunch, [&] { return deadlines_.empty(); });
  inside_ += places_;
  is_closed_ = true;
  changed_.wait_for(lock, kLongestLaunch, [&] { return inside_ == places_ && beside_ == 0; });
  return {this, leave_alone};
}

size_t Scheduler::waiting() {
  const std::lock_guard lock(mutex_);
  return deadlines_.size();
}

bool Scheduler::is_busy() {
  const std::lock_guard lock(mutex_);
  return Clock::now() - last_meeting_ < kLately;
}

double Scheduler::typical_wait_ns() {
  const std::lock_guard lock(mutex_);
  return Clock::now() - last_meeting_ < kLately ? wait_ns_ : 0;
}

}  // namespace offload
