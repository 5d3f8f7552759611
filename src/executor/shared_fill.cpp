#include "executor/shared_fill.h"

#include <random>

#include "postgres/border.h"
#include "postgres/versions.h"

namespace offload {

SharedFill::SharedFill() {
  std::random_device source;
  name_ = std::uniform_int_distribution<uint64_t>()(source);
  SpinLockInit(&lock_);
  ConditionVariableInit(&ended_);
}

std::optional<SharedFill::Phase> SharedFill::enter(JoinTableId table) {
  SpinLockAcquire(&lock_);
  if (table_ == 0) table_ = table;
  const std::optional<Phase> found =
      table_ == table || phase_ == Phase::Failed ? std::optional(phase_) : std::nullopt;
  if (found == Phase::Filling) ++inside_;
  SpinLockRelease(&lock_);
  return found;
}

void SharedFill::leave(bool has_done_share) {
  SpinLockAcquire(&lock_);
  if (!has_done_share) phase_ = Phase::Failed;
  if (--inside_ == 0 && phase_ == Phase::Filling) phase_ = Phase::Whole;
  const bool has_ended = phase_ != Phase::Filling;
  SpinLockRelease(&lock_);
  if (has_ended) pg::call(ConditionVariableBroadcast, &ended_);
}

SharedFill::Phase SharedFill::phase() {
  SpinLockAcquire(&lock_);
  const Phase now = phase_;
  SpinLockRelease(&lock_);
  return now;
}

bool SharedFill::becomes_whole() {
  pg::call([&] {
    while (phase() == Phase::Filling) ConditionVariableSleep(&ended_, pg::device_wait_event());
    ConditionVariableCancelSleep();
  });
  return phase() == Phase::Whole;
}

}  // namespace offload
