#include "server/policy/job_lane.h"

namespace offload {
namespace {

// A GPU needs the job's batches again in the next lane, so a short job keeps the one that it has.
constexpr uint64_t kLongestLeaseNs = 100'000'000;

}  // namespace

Lane& JobLane::lane() {
  if (!lease_) {
    lease_ = device_.lease_lane(served_ns_, [this] { throw_if_abandoned(); });
    leased_ = {};
    lease_->stream(streamed_);
  }
  return *lease_;
}

Turnstile::Turn JobLane::take_turn(bool is_small) {
  if (lease_ && leased_.nanoseconds() > kLongestLeaseNs && device_.is_short_of_lanes()) release();
  lane();
  Turnstile& turnstile = device_.turnstile();
  Turnstile::Turn turn = is_small ? turnstile.enter_beside()
                                  : turnstile.enter(served_ns_, [this] { throw_if_abandoned(); });
  throw_if_abandoned();
  return turn;
}

void JobLane::throw_if_abandoned() const {
  if (is_abandoned_()) throw DeviceError({sqlstate::kConnectionFailure, "the backend has hung up"});
}

Lane::Times JobLane::release() {
  if (lease_) {
    const Lane::Times more = lease_->times();
    times_ = {times_.transfer_ns + more.transfer_ns, times_.kernel_ns + more.kernel_ns};
    lease_.reset();
  }
  return times_;
}

}  // namespace offload
