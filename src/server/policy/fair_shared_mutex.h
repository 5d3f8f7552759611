#pragma once

#include <mutex>
#include <shared_mutex>

namespace offload {

// Readers wait behind a writer that is waiting. With std::shared_mutex, readers that keep
// overlapping would starve it. A thread must not take it twice, even as a reader.
class FairSharedMutex {
 public:
  void lock() {
    const std::lock_guard queued(entrance_);
    mutex_.lock();
  }
  void lock_shared() {
    const std::lock_guard queued(entrance_);
    mutex_.lock_shared();
  }
  void unlock() { mutex_.unlock(); }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex entrance_;
  std::shared_mutex mutex_;
};

}  // namespace offload
