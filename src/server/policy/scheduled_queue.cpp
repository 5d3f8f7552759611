#include "server/policy/scheduled_queue.h"

namespace offload {
namespace {

// A GPU needs the job's batches again in the next command queue, so a short job keeps the one that
// it has.
constexpr uint64_t kLongestLeaseNs = 100'000'000;

}  // namespace

CommandQueue& ScheduledQueue::get() {
  if (!lease_) {
    lease_ = device_.lease_queue(served_ns_, [this] { throw_if_abandoned(); });
    leased_ = {};
    if (is_timed_) lease_->start_timing();
    lease_->stream(streamed_);
  }
  return *lease_;
}

Scheduler::Turn ScheduledQueue::take_turn(bool is_small) {
  if (lease_ && leased_.nanoseconds() > kLongestLeaseNs && device_.is_short_of_queues()) release();
  get();
  Scheduler& scheduler = device_.scheduler();
  Scheduler::Turn turn = is_small ? scheduler.enter_beside()
                                  : scheduler.enter(served_ns_, [this] { throw_if_abandoned(); });
  throw_if_abandoned();
  return turn;
}

void ScheduledQueue::throw_if_abandoned() const {
  if (is_abandoned_()) throw DeviceError({sqlstate::kConnectionFailure, "the backend has hung up"});
}

CommandQueue::Times ScheduledQueue::release() {
  if (lease_) {
    const CommandQueue::Times more = lease_->times();
    times_ = {times_.transfer_ns + more.transfer_ns, times_.kernel_ns + more.kernel_ns};
    lease_.reset();
  }
  return times_;
}

}  // namespace offload
