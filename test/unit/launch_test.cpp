#include <gtest/gtest.h>

#include "server/policy/connection_quota.h"
#include "server/policy/scheduler.h"
#include "server/policy/task_queue.h"

namespace offload {
namespace {

constexpr uint32_t kLaunchWork = 1000;
constexpr uint32_t kTaskWork = 100;
constexpr uint32_t kLeastRows = 16;

class Tasks : public testing::Test {
 protected:
  Tasks() { queue_.put_back(std::vector<Task>{{0, 0, 1024, 0}, {1, 0, 1024, 7}, {2, 0, 1024, 9}}); }

  static MatchEntry report(uint32_t task, TaskState state) {
    return {task, static_cast<uint32_t>(state), 0, 0};
  }

  TaskQueue queue_{kLaunchWork, kTaskWork, kLeastRows};
};

TEST_F(Tasks, AnExhaustedOneIsDividedAndADeferredOneIsNot) {
  std::vector entries{report(1, TaskState::Exhausted), MatchEntry{0, 32, 1, 0},
                      report(2, TaskState::Deferred)};
  const TaskQueue::Reports reports = queue_.review(queue_.take(3), entries, kLaunchWork);
  EXPECT_TRUE(reports.has_exhausted);
  EXPECT_EQ(entries.size(), 1U);
  EXPECT_EQ(reports.finished.size(), 1U);
  ASSERT_EQ(reports.unfinished.size(), 9U);
  EXPECT_EQ(reports.unfinished[7].end, 1024U);
  EXPECT_EQ(reports.unfinished[7].chunks_at, 7U);
  EXPECT_EQ(reports.unfinished[8].end - reports.unfinished[8].begin, 1024U);
}

TEST_F(Tasks, TheNextLaunchIsSizedByTheWorkOfTheLast) {
  std::vector<MatchEntry> entries;
  queue_.review(queue_.take(1), entries, 2 * kLaunchWork);
  const std::vector<Task> next = queue_.take(SIZE_MAX);
  EXPECT_EQ(next.front().end, 48U);
  EXPECT_EQ(next.back().end, 528U);
}

TEST_F(Tasks, AFewAreSpreadUntilEachWorkItemHasOneRow) {
  const std::vector<Task> whole = queue_.take(SIZE_MAX);
  const std::vector<Task> parts = queue_.spread(whole, 12);
  ASSERT_EQ(parts.size(), 12U);
  EXPECT_EQ(rows_in(parts), rows_in(whole));
  EXPECT_EQ(parts[5].begin, 256U);
  EXPECT_EQ(parts[5].chunks_at, 7U);
  EXPECT_EQ(queue_.spread(whole, 1'000'000).size(), rows_in(whole) / kLeastRows);
}

TEST_F(Tasks, AKernelThatCountsNoWorkGetsThemWhole) {
  std::vector<MatchEntry> entries;
  queue_.review(queue_.take(1), entries, 0);
  EXPECT_EQ(queue_.take(SIZE_MAX).size(), 2U);
  EXPECT_TRUE(queue_.empty());
}

TEST(Scheduler, AWaiterThatGivesUpLeavesTheQueue) {
  Scheduler scheduler(1);
  Scheduler::Turn only = scheduler.enter(0);
  EXPECT_THROW(scheduler.enter(0, [] { throw std::runtime_error("hung up"); }), std::runtime_error);
  EXPECT_EQ(scheduler.waiting(), 0U);
  only.reset();
  EXPECT_TRUE(scheduler.enter(0));
}

TEST(ConnectionQuota, AProcessKeepsItsOwnWhenThePoolIsEmpty) {
  ConnectionQuota quota;
  std::vector<ConnectionQuota::Permit> greedy;
  while (ConnectionQuota::Permit permit = quota.admit(1)) greedy.push_back(std::move(permit));
  std::vector<ConnectionQuota::Permit> other;
  while (ConnectionQuota::Permit permit = quota.admit(2)) other.push_back(std::move(permit));
  EXPECT_EQ(other.size(), ConnectionQuota::kOwnConnections);
  EXPECT_EQ(greedy.size(), other.size() + ConnectionQuota::kPooledConnections);
  greedy.pop_back();
  EXPECT_TRUE(quota.admit(2));
}

}  // namespace
}  // namespace offload
