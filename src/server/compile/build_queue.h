// Decides which builds run, on a fixed number of threads. Roles take turns, a build that nobody
// wants any more is dropped, and only so many may be queued with nobody waiting for them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace offload {

class BuildQueue {
 public:
  static constexpr size_t kCompilersPerRole = 4;
  // One role alone never has all the compilers.
  static constexpr size_t kCompilers = kCompilersPerRole + 1;
  static constexpr size_t kMaxUnawaited = 32;

  // The OID of a PostgreSQL role. No role has the OID that stands for the server's own builds.
  using Role = uint32_t;
  static constexpr Role kServer = 0;

  // How a build is needed. A role's builds start in this order.
  enum class Need : uint8_t {
    Now,    // a thread is waiting for the build, so its claim is never refused
    Later,  // a later query may use the build, so its claim lasts until the build ends
  };

  // Neither step may throw.
  struct Steps {
    // Returns whether loading has ended the build. Loads have a thread of their own, so that a
    // stored program never waits for a compiler.
    std::function<bool()> load;
    std::function<void(const std::stop_token&)> compile;
  };

  class Job {
   public:
    explicit Job(Steps steps) : steps_(std::move(steps)) {}

    [[nodiscard]] bool is_dropped() const { return stop_.stop_requested(); }
    [[nodiscard]] bool is_over() const { return has_ended_ || is_dropped(); }

   private:
    friend class BuildQueue;

    Steps steps_;
    std::stop_source stop_;
    bool needs_compiler_ = false;
    bool is_running_ = false;
    std::atomic<bool> has_ended_ = false;
  };

  // A job is dropped when its last claim is destroyed, or is refused for lack of room.
  using Claim = std::shared_ptr<const Job>;

  BuildQueue();

  // The first claim queues the job. A claim does not bring back a job that has been dropped.
  Claim claim(const std::shared_ptr<Job>& job, Role role, Need need);

 private:
  struct Request {
    uint64_t id;
    std::shared_ptr<Job> job;
    Role role;
    Need need;
  };
  // What a role has had of one kind of thread.
  struct Usage {
    size_t running = 0;
    uint64_t last_start = 0;
  };
  using Usages = std::map<Role, Usage>;

  void work(const std::stop_token& shutdown, bool compiles);
  const Request* next_request(Usages& usages, bool compiles);
  void refuse_excess();
  void withdraw(uint64_t id);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Request> requests_;  // the oldest request comes first
  Usages loader_usages_;
  Usages compiler_usages_;
  uint64_t clock_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace offload
