#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <future>

#include "codegen/library.h"
#include "server/compile/program_store.h"
#include "server/device/calibration.h"
#include "server/device/hardware_id.h"
#include "server/policy/host_limits.h"
#include "server/policy/scheduler.h"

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

TEST(Scheduler, AScanThatHasHadLessGoesFirst) {
  Scheduler scheduler;
  Scheduler::Turn first = scheduler.enter(0);
  const Scheduler::Turn second = scheduler.enter(0);
  std::string order;
  const auto arrive = [&](uint64_t served_ns, char name) {
    const size_t before = scheduler.waiting();
    auto passage = std::async(std::launch::async, [&, served_ns, name] {
      const Scheduler::Turn turn = scheduler.enter(served_ns);
      order += name;
    });
    while (scheduler.waiting() == before) std::this_thread::yield();
    return passage;
  };
  std::array passages{arrive(1'000'000'000, 'L'), arrive(0, 's')};
  first.reset();
  for (auto& passage : passages) passage.get();
  EXPECT_EQ(order, "sL");
}

TEST(Scheduler, ACrowdPassesTwoAtATime) {
  Scheduler scheduler;
  std::atomic<int> inside = 0;
  const auto pass = [&] {
    for (uint64_t round = 0; round < 200; ++round) {
      const Scheduler::Turn turn = scheduler.enter(round % 3 * 10'000);
      EXPECT_LE(++inside, 2);
      std::this_thread::yield();
      --inside;
    }
  };
  std::array<std::future<void>, 16> crowd;
  for (auto& passages : crowd) passages = std::async(std::launch::async, pass);
  for (auto& passages : crowd) passages.get();
  EXPECT_EQ(scheduler.waiting(), 0U);
}

TEST(Scheduler, ASmallLaunchPassesAFullDevice) {
  Scheduler scheduler;
  const std::array full{scheduler.enter(0), scheduler.enter(0)};
  EXPECT_TRUE(scheduler.enter_beside());
}

TEST(Scheduler, ASmallLaunchWaitsForOneThatRunsAlone) {
  Scheduler scheduler;
  Scheduler::Turn alone = scheduler.enter_alone();
  auto passage = std::async(std::launch::async, [&] { scheduler.enter_beside(); });
  EXPECT_EQ(passage.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  alone.reset();
  passage.get();
}

TEST(HardwareId, TheAddressDecidesAndThenTheUuid) {
  EXPECT_FALSE(is_same_hardware({}, {}));
  EXPECT_TRUE(is_same_hardware({PciAddress{0, 3}, "a"}, {PciAddress{0, 3}, "b"}));
  EXPECT_TRUE(is_same_hardware({PciAddress{1, 3}}, {PciAddress{std::nullopt, 3}}));
  EXPECT_FALSE(is_same_hardware({PciAddress{0, 3}, "a"}, {PciAddress{0, 4}, "a"}));
  EXPECT_FALSE(is_same_hardware({PciAddress{1, 0}}, {PciAddress{2, 0}}));
  EXPECT_TRUE(is_same_hardware({PciAddress{0, 3}, "a"}, {std::nullopt, "a"}));
  EXPECT_FALSE(is_same_hardware({PciAddress{0, 3}, "a"}, {std::nullopt, "b"}));
}

TEST(Calibration, NoSpeedMayBeOffByAFactorOf100000) {
  const std::pair<DeviceInfo, DeviceSpeeds> devices[] = {
      {{.is_gpu = true, .compute_units = 132},
       {20'000, 1. / 2800, 1. / 25, 1. / 15'000, 1. / 400, 1. / 800, 1. / 60}},
      {{.compute_units = 16}, {20'000, 1. / 80, 0, 1. / 700, 1. / 3, 1. / 10, 1 / 1.5}},
      {{.compute_units = 1}, {}}};
  for (const auto& [info, speeds] : devices) {
    EXPECT_TRUE(are_plausible(speeds, info));
    for (const auto field :
         {&DeviceSpeeds::launch, &DeviceSpeeds::memory_byte, &DeviceSpeeds::operation,
          &DeviceSpeeds::maths_call, &DeviceSpeeds::text_byte, &DeviceSpeeds::lookup}) {
      for (const double factor : {1e5, 1e-5, 0.0, double{NAN}}) {
        DeviceSpeeds absurd = speeds;
        absurd.*field *= factor;
        EXPECT_FALSE(are_plausible(absurd, info)) << absurd.*field;
      }
    }
  }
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
