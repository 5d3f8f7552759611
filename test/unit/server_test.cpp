#include <gtest/gtest.h>

#include <fstream>
#include <future>

#include "library/library.h"
#include "server/host_limits.h"
#include "server/program_store.h"
#include "server/turnstile.h"

namespace offload {
namespace {

class InFolder : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  std::filesystem::path folder = testing::TempDir() + "pg_offload-unit." + std::to_string(getpid());
};

TEST_F(InFolder, TheTightestControlGroupCounts) {
  EXPECT_EQ(read_host_limits(folder).memory_bytes, UINT64_MAX);
  write("proc/self/cgroup", "0::/system.slice/postgresql.service\n");
  write("sys/fs/cgroup/system.slice/memory.max", "1000000\n");
  write("sys/fs/cgroup/system.slice/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/system.slice/postgresql.service/memory.max", "max\n");
  write("sys/fs/cgroup/system.slice/postgresql.service/cpu.max", "250000 100000\n");
  EXPECT_EQ(read_host_limits(folder).memory_bytes, 1000000U);
  EXPECT_EQ(read_host_limits(folder).cores, 3U);
}

TEST_F(InFolder, OlderControlGroupsCountToo) {
  write("proc/self/cgroup", "5:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_host_limits(folder).memory_bytes, 4096U);
  EXPECT_EQ(read_host_limits(folder).cores, 1U);
}

TEST_F(InFolder, TheStoreDropsWhatWasReadLeastLately) {
  const ProgramStore store(folder, 2500);
  const std::string program(1000, 'x');
  ASSERT_TRUE(store.write("a", program) && store.write("b", program));
  for (const auto& file : std::filesystem::directory_iterator(folder))
    std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
  EXPECT_EQ(store.read("a"), program);
  ASSERT_TRUE(store.write("c", program));
  EXPECT_TRUE(store.read("a") && store.read("c"));
  EXPECT_FALSE(store.read("b"));
}

TEST(Turnstile, AScanThatHasHadLessGoesFirst) {
  Turnstile turnstile;
  Turnstile::Turn first = turnstile.enter(0);
  const Turnstile::Turn second = turnstile.enter(0);
  std::string order;
  const auto arrive = [&](uint64_t served_ns, char name) {
    const size_t before = turnstile.waiting();
    auto passage = std::async(std::launch::async, [&, served_ns, name] {
      const Turnstile::Turn turn = turnstile.enter(served_ns);
      order += name;
    });
    while (turnstile.waiting() == before) std::this_thread::yield();
    return passage;
  };
  std::array passages{arrive(1'000'000'000, 'L'), arrive(0, 's')};
  first.reset();
  for (auto& passage : passages) passage.get();
  EXPECT_EQ(order, "sL");
}

TEST(Turnstile, ACrowdPassesTwoAtATime) {
  Turnstile turnstile;
  std::atomic<int> inside = 0;
  const auto pass = [&] {
    for (uint64_t round = 0; round < 200; ++round) {
      const Turnstile::Turn turn = turnstile.enter(round % 3 * 10'000);
      EXPECT_LE(++inside, 2);
      std::this_thread::yield();
      --inside;
    }
  };
  std::array<std::future<void>, 16> crowd;
  for (auto& passages : crowd) passages = std::async(std::launch::async, pass);
  for (auto& passages : crowd) passages.get();
  EXPECT_EQ(turnstile.waiting(), 0U);
}

TEST(Turnstile, ASmallLaunchPassesAFullDevice) {
  Turnstile turnstile;
  const std::array full{turnstile.enter(0), turnstile.enter(0)};
  EXPECT_TRUE(turnstile.enter_beside());
}

TEST(Turnstile, ASmallLaunchWaitsForOneThatRunsAlone) {
  Turnstile turnstile;
  Turnstile::Turn alone = turnstile.enter_alone();
  auto passage = std::async(std::launch::async, [&] { turnstile.enter_beside(); });
  EXPECT_EQ(passage.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  alone.reset();
  passage.get();
}

TEST(Library, AProgramGetsOnlyWhatItNames) {
  const std::string needed = library_for("int4_add");
  EXPECT_NE(needed.find("long to_int4("), std::string::npos);
  EXPECT_EQ(needed.find("to_int2"), std::string::npos);
  EXPECT_FALSE(features_used_by("int4_add").fp64);
  EXPECT_TRUE(features_used_by("int4_divide").fp64);
  EXPECT_TRUE(features_used_by("append_row").long_atomics);
}

}  // namespace
}  // namespace offload
