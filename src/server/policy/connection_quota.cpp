#include "server/policy/connection_quota.h"

namespace offload {

ConnectionQuota::Permit ConnectionQuota::admit(pid_t process) {
  {
    const std::lock_guard lock(mutex_);
    size_t& held = connections_[process];
    if (held >= kOwnConnections) {
      if (pooled_ == kPooledConnections) return nullptr;
      ++pooled_;
    }
    ++held;
  }
  return {this, [process](ConnectionQuota* self) { self->release(process); }};
}

void ConnectionQuota::release(pid_t process) {
  const std::lock_guard lock(mutex_);
  const size_t held = --connections_[process];
  if (held >= kOwnConnections) --pooled_;
  if (held == 0) connections_.erase(process);
}

}  // namespace offload
