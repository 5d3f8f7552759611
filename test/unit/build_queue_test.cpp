#include "server/compile/build_queue.h"

#include <gtest/gtest.h>

#include <deque>

namespace offload {
namespace {

using Need = BuildQueue::Need;

// Its jobs compile until they are dropped or told to end.
class Builds : public testing::Test {
 protected:
  struct Build {
    std::shared_ptr<BuildQueue::Job> job;
    BuildQueue::Claim claim;
    std::atomic<bool> was_looked_up = false;
    std::atomic<bool> has_started = false;
    std::atomic<bool> may_end = false;
  };

  void TearDown() override {
    for (Build& build : builds) {
      build.may_end = true;
      build.claim.reset();
    }
  }

  static void wait_until(const std::function<bool()>& condition) {
    while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }

  // Returns once the build has missed the store or has been refused, so that their order is known.
  Build& add(BuildQueue::Role role, Need need) {
    Build& build = builds.emplace_back();
    build.job = std::make_shared<BuildQueue::Job>(
        BuildQueue::Steps{[&build] { return build.was_looked_up.exchange(true); },
                          [&build](const std::stop_token& stop) {
                            build.has_started = true;
                            wait_until([&] { return build.may_end || stop.stop_requested(); });
                          }});
    build.claim = queue.claim(build.job, role, need);
    wait_until([&] { return build.was_looked_up || build.job->is_over(); });
    load_stored_program();
    return build;
  }

  // There is one loader, so this also waits for the load before it to have ended.
  void load_stored_program() {
    const auto job = std::make_shared<BuildQueue::Job>(BuildQueue::Steps{[] { return true; }});
    const BuildQueue::Claim claim = queue.claim(job, BuildQueue::kServer, Need::Now);
    wait_until([&] { return job->is_over(); });
  }

  Build& start(BuildQueue::Role role, Need need) {
    Build& build = add(role, need);
    wait_until([&] { return build.has_started.load(); });
    return build;
  }

  void use_up_compilers_of(BuildQueue::Role role) {
    for (size_t count = 0; count < BuildQueue::kCompilersPerRole; ++count) start(role, Need::Later);
  }

  std::deque<Build> builds;
  BuildQueue queue;
};

TEST_F(Builds, ABuildIsDroppedWithItsLastClaim) {
  Build& running = start(1, Need::Now);
  BuildQueue::Claim second = queue.claim(running.job, 2, Need::Now);
  running.claim.reset();
  EXPECT_FALSE(running.job->is_dropped());
  second.reset();
  EXPECT_TRUE(running.job->is_dropped());

  use_up_compilers_of(1);
  Build& queued = add(1, Need::Now);
  queued.claim.reset();
  EXPECT_TRUE(queued.job->is_dropped());
  EXPECT_FALSE(queued.has_started);
}

TEST_F(Builds, ABuildForLaterOutlastsItsWaiters) {
  Build& build = start(1, Need::Now);
  queue.claim(build.job, 2, Need::Later);
  build.claim.reset();
  EXPECT_FALSE(build.job->is_dropped());
}

TEST_F(Builds, TheRoleThatHasQueuedMostMakesRoom) {
  use_up_compilers_of(1);
  start(2, Need::Later);
  for (size_t count = 1; count < BuildQueue::kMaxUnawaited; ++count) add(1, Need::Later);
  const Build& newest = add(1, Need::Later);
  EXPECT_TRUE(add(1, Need::Later).job->is_dropped());
  EXPECT_FALSE(add(1, Need::Now).job->is_dropped());
  EXPECT_FALSE(newest.job->is_dropped());
  EXPECT_FALSE(add(3, Need::Later).job->is_dropped());
  EXPECT_TRUE(newest.job->is_dropped());
}

TEST_F(Builds, RolesTakeTurnsAndAWaiterGoesFirst) {
  use_up_compilers_of(1);
  Build& last = start(2, Need::Later);
  const Build& earlier = add(2, Need::Later);
  const Build& awaited = add(2, Need::Now);
  Build& newcomers = add(3, Need::Later);
  last.may_end = true;
  wait_until([&] { return newcomers.has_started || awaited.has_started || earlier.has_started; });
  EXPECT_TRUE(newcomers.has_started);
  newcomers.may_end = true;
  wait_until([&] { return awaited.has_started || earlier.has_started; });
  EXPECT_TRUE(awaited.has_started);
}

TEST_F(Builds, ARoleDoesNotWaitInAnotherRolesQueueForTheSameProgram) {
  use_up_compilers_of(1);
  const Build& wanted = add(1, Need::Later);
  const BuildQueue::Claim claim = queue.claim(wanted.job, 2, Need::Now);
  wait_until([&] { return wanted.has_started.load(); });
}

}  // namespace
}  // namespace offload
