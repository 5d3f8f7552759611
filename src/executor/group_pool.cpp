#include "executor/group_pool.h"

#include <algorithm>

#include "postgres/border.h"

namespace offload {

// A tranche of our own would use up one of the cluster's numbers in every connection.
GroupPool::GroupPool(size_t words) : capacity_(words) {
  pg::call(LWLockInitialize, &lock_, LWTRANCHE_PARALLEL_HASH_JOIN);
}

bool GroupPool::enter(GroupShape shape) {
  pg::call(LWLockAcquire, &lock_, LW_EXCLUSIVE);
  if (inside_ == 0) shape_ = shape;
  const bool fits = shape == shape_;
  if (fits) ++inside_;
  pg::call(LWLockRelease, &lock_);
  return fits;
}

GroupPool::Exchange GroupPool::exchange(std::span<const uint64_t> own) {
  Exchange result;
  result.taken.reserve(capacity_);
  pg::call(LWLockAcquire, &lock_, LW_EXCLUSIVE);
  if (size_ > 0) {
    result.taken.assign(words(), words() + std::exchange(size_, 0));
  } else if (--inside_ > 0 && own.size() <= capacity_) {
    std::ranges::copy(own, words());
    size_ = own.size();
    result.has_given = true;
  }
  pg::call(LWLockRelease, &lock_);
  return result;
}

}  // namespace offload
