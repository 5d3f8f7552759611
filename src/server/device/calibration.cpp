#include "server/device/calibration.h"

#include <bit>
#include <cmath>
#include <ctime>

#include "common/stopwatch.h"
#include "server/device/buffers.h"
#include "server/service/journal.h"

namespace offload {
namespace {

constexpr const char* kCalibrationSource = R"(
CALIBRATE(memory, read_word)
CALIBRATE(arithmetic, do_arithmetic)
CALIBRATE(maths, take_sine)
CALIBRATE(matching, match_text)
CALIBRATE(lookups, look_up_word)
)";
constexpr double kOperationsPerStep = 16;
constexpr double kTextBytesPerStep = 32;
// The test data is larger than any cache.
constexpr size_t kDataBytes = size_t{256} << 20;
constexpr uint64_t kEnoughNs = 4'000'000;
constexpr int kTries = 5;
constexpr int kLaunchTries = 50;

// For each compute unit, real devices are within a factor of about 20 of the default speeds.
constexpr double kDefaultSpeedsUnits = 4;
constexpr double kMaxSpeedFactor = 300;
constexpr double kLanesPerGpuUnit = 64;
constexpr double kTypicalLinkByteNs = 0.1;

// Returns the best time of several tries. On a CPU, only the time that its threads ran counts:
// other processes hold up PostgreSQL's own plans as much.
double least_time(Device& device, int tries, const auto& action) {
  const Scheduler::Turn turn = device.scheduler().enter_alone();
  const std::clock_t used_before = std::clock();
  uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const Stopwatch elapsed;
    action();
    least = std::min(least, elapsed.nanoseconds());
  }
  const double used =
      1e9 * (std::clock() - used_before) / CLOCKS_PER_SEC / device.info().compute_units;
  // Some systems count that time in coarse steps.
  const bool is_usable = !device.info().is_gpu && used > kEnoughNs;
  return std::min<double>(least, is_usable ? used / tries : INFINITY);
}

}  // namespace

DeviceSpeeds measure_speeds(Device& device) {
  const Library calibration = device.programs().build_library(kCalibrationSource);
  const cl::Buffer data =
      make_buffer(device.context(), CL_MEM_READ_WRITE,
                  std::bit_floor(std::min(kDataBytes, device.scratch().largest())));
  const cl_ulong words = data.getInfo<CL_MEM_SIZE>() / sizeof(cl_ulong);
  const Device::QueueLease queue = device.lease_queue();
  queue->clear(std::make_shared<ScratchBuffer>(ScratchBuffer{data}), words * sizeof(cl_ulong));
  const Grid grid{std::bit_ceil(size_t{8} * device.info().compute_units), calibration.group_size};
  const auto time_of = [&](const char* kernel, cl_ulong count) {
    return least_time(device, count == 0 ? kLaunchTries : kTries, [&] {
      const journal::Running running(calibration.id);
      std::array<std::byte, 8> result{};
      queue->run(calibration.program, kernel, grid, data, words - 1, count);
      queue->read(data, 0, result);
    });
  };

  DeviceSpeeds speeds{.launch = time_of("memory", 0), .is_measured = true};
  const auto beyond_launch = [&](double time) { return std::max(time - speeds.launch, time / 2); };
  // On a busy machine even a tiny launch can take long, so the time must have grown with the work.
  const auto step_time = [&](const char* kernel) {
    double before = INFINITY;
    for (cl_ulong count = 16 * grid.items();; count *= 8) {
      const double time = time_of(kernel, count);
      if ((time > kEnoughNs && time > 2 * before) || count >> 36 != 0)
        return beyond_launch(time) / count;
      before = time;
    }
  };
  speeds.memory_byte = beyond_launch(time_of("memory", words)) / (words * sizeof(cl_ulong));
  speeds.operation = step_time("arithmetic") / kOperationsPerStep;
  speeds.maths_call = step_time("maths");
  speeds.text_byte = step_time("matching") / kTextBytesPerStep;
  speeds.lookup = step_time("lookups");
  if (!device.info().is_gpu) return speeds;

  std::unique_ptr<StreamBuffer> buffer = device.stream_buffers().take(0);
  speeds.link_byte = least_time(device, kTries,
                                [&] {
                                  queue->stream(buffer->bytes());
                                  queue->finish();
                                }) /
                     kStreamBufferBytes;
  device.stream_buffers().give_back(std::move(buffer));
  return speeds;
}

bool are_plausible(const DeviceSpeeds& speeds, const DeviceInfo& info) {
  const auto is_near = [](double time, double typical, double queues = 1) {
    return time > typical / queues / kMaxSpeedFactor && time < typical * kMaxSpeedFactor;
  };
  const DeviceSpeeds defaults;
  const auto suits_size = [&](double DeviceSpeeds::*time) {
    return is_near(speeds.*time * info.compute_units, defaults.*time * kDefaultSpeedsUnits,
                   info.is_gpu ? kLanesPerGpuUnit : 1);
  };
  return is_near(speeds.launch, defaults.launch) &&
         (info.is_gpu ? is_near(speeds.link_byte, kTypicalLinkByteNs) : speeds.link_byte == 0) &&
         std::ranges::all_of(
             std::array{&DeviceSpeeds::memory_byte, &DeviceSpeeds::operation,
                        &DeviceSpeeds::maths_call, &DeviceSpeeds::text_byte, &DeviceSpeeds::lookup},
             suits_size);
}

}  // namespace offload
