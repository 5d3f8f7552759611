#include "server/compile/build_queue.h"

#include <algorithm>
#include <tuple>

namespace offload {

BuildQueue::BuildQueue() {
  for (size_t thread = 0; thread <= kCompilers; ++thread)
    threads_.emplace_back([this, thread](const std::stop_token& stop) { work(stop, thread != 0); });
}

BuildQueue::Claim BuildQueue::claim(const std::shared_ptr<Job>& job, Role role, Need need) {
  const std::lock_guard lock(mutex_);
  const auto is_repeat = [&](const Request& other) {
    return need == Need::Later && other.need == need && other.job == job && other.role == role;
  };
  if (job->is_over() || std::ranges::any_of(requests_, is_repeat)) return job;
  const uint64_t id = ++clock_;
  requests_.push_back({id, job, role, need});
  refuse_excess();
  changed_.notify_all();
  if (need == Need::Later) return job;
  return {job.get(), [this, id, job](const Job* /*unused*/) {
            const std::lock_guard relock(mutex_);
            withdraw(id);
          }};
}

// The role that has queued the most loses its newest, so it cannot keep the others out.
void BuildQueue::refuse_excess() {
  for (;;) {
    size_t total = 0;
    std::map<Role, size_t> counts;
    std::pair<size_t, uint64_t> most_and_newest;
    for (const Request& request : requests_) {
      if (request.need == Need::Now || request.job->is_running_) continue;
      ++total;
      most_and_newest = std::max(most_and_newest, {++counts[request.role], request.id});
    }
    if (total <= kMaxUnawaited) return;
    withdraw(most_and_newest.second);
  }
}

void BuildQueue::withdraw(uint64_t id) {
  const auto request = std::ranges::find(requests_, id, &Request::id);
  if (request == requests_.end()) return;
  const std::shared_ptr<Job> job = request->job;
  requests_.erase(request);
  if (std::ranges::find(requests_, job, &Request::job) != requests_.end()) return;
  job->stop_.request_stop();
  job->steps_ = {};
}

// The next request is one of the role that has the fewest threads, and has gone longest without
// one.
const BuildQueue::Request* BuildQueue::next_request(Usages& usages, bool compiles) {
  std::erase_if(usages, [&](const auto& entry) {
    return entry.second.running == 0 &&
           std::ranges::find(requests_, entry.first, &Request::role) == requests_.end();
  });
  const auto rank = [&](const Request& request) {
    const Usage& usage = usages[request.role];
    return std::tuple(usage.running, usage.last_start, request.need);
  };
  const Request* next = nullptr;
  for (const Request& request : requests_) {
    const bool may_start = !request.job->is_running_ && request.job->needs_compiler_ == compiles &&
                           usages[request.role].running < kCompilersPerRole;
    if (may_start && (next == nullptr || rank(request) < rank(*next))) next = &request;
  }
  return next;
}

void BuildQueue::work(const std::stop_token& shutdown, bool compiles) {
  Usages& usages = compiles ? compiler_usages_ : loader_usages_;
  std::unique_lock lock(mutex_);
  const Request* next = nullptr;
  while (changed_.wait(lock, shutdown, [&] { return (next = next_request(usages, compiles)); })) {
    const std::shared_ptr<Job> job = next->job;
    Usage& usage = usages[next->role];
    usage = {usage.running + 1, ++clock_};
    job->is_running_ = true;
    Steps steps = std::exchange(job->steps_, {});

    lock.unlock();
    if (compiles) steps.compile(job->stop_.get_token());
    const bool has_ended = compiles || steps.load();
    lock.lock();

    --usage.running;
    job->is_running_ = false;
    if (has_ended) {
      job->has_ended_ = true;
      std::erase_if(requests_, [&](const Request& request) { return request.job == job; });
    } else if (!job->is_dropped()) {
      job->steps_ = std::move(steps);
      job->needs_compiler_ = true;
      refuse_excess();
    }
    changed_.notify_all();
  }
}

}  // namespace offload
