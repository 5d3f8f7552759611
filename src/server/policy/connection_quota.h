// Bounds the server's connections, and so its threads and whatever waits in them.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

namespace offload {

// Each process is sure of a few connections, whatever the others hold, and PostgreSQL limits the
// processes. Any further ones come from a common pool.
class ConnectionQuota {
 public:
  static constexpr size_t kOwnConnections = 16;
  static constexpr size_t kPooledConnections = 512;

  // A connection counts for as long as its permit lives.
  using Permit = std::shared_ptr<void>;
  // Returns null if the process may have no more.
  Permit admit(pid_t process);

 private:
  void release(pid_t process);

  std::mutex mutex_;
  std::map<pid_t, size_t> connections_;
  size_t pooled_ = 0;
};

}  // namespace offload
