#include "server/discovery.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "server/log.h"

namespace offload {
namespace {

std::string find_problem(const cl::Device& device, const DeviceInfo& info) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE)
    return "the driver reports it as unavailable";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE)
    return "its driver has no compiler";
  if (device.getInfo<CL_DEVICE_OPENCL_C_VERSION>() < "OpenCL C 1.2") return "it lacks OpenCL C 1.2";
  if (device.getInfo<CL_DEVICE_PROFILE>() != "FULL_PROFILE" &&
      info.extensions.find("cles_khr_int64") == std::string::npos)
    return "it lacks 64-bit integers";
  if ((device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_TRUE) !=
      (std::endian::native == std::endian::little)) {
    return "its byte order is not the host's";
  }
  return "";
}

DeviceInfo describe_device(const cl::Platform& platform, const cl::Device& device) {
  DeviceInfo info;
  info.is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0;
  info.name = device.getInfo<CL_DEVICE_NAME>();
  info.vendor = device.getInfo<CL_DEVICE_VENDOR>();
  info.platform = platform.getInfo<CL_PLATFORM_NAME>();
  info.platform_version = platform.getInfo<CL_PLATFORM_VERSION>();
  info.driver_version = device.getInfo<CL_DRIVER_VERSION>();
  info.opencl_version = device.getInfo<CL_DEVICE_VERSION>();
  info.compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  info.clock_mhz = device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>();
  info.memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  info.max_allocation_bytes = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  info.extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  constexpr cl_device_fp_config kIeee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  info.fp64 = info.extensions.find("cl_khr_fp64") != std::string::npos &&
              (device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() & kIeee) == kIeee;
  info.long_atomics = info.extensions.find("cl_khr_int64_base_atomics") != std::string::npos;
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  info.unified_memory = unified == CL_TRUE;
  info.problem = find_problem(device, info);
  return info;
}

bool is_allowed(const DeviceInfo& info, std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::istringstream names(list);
  return std::any_of(std::istream_iterator<std::string>(names), {}, [&](const std::string& name) {
    return name == "all" || name == info.id || name == (info.is_gpu ? "gpu" : "cpu");
  });
}

std::string why_not_used(const DeviceInfo& info, const cl::Platform& platform,
                         const std::vector<FoundDevice>& earlier, const std::string& allowed) {
  if (!is_allowed(info, allowed)) return "it is not in pg_offload.allowed_devices";
  for (const auto& [handle, other] : earlier) {
    if (!info.is_gpu && !other.is_gpu && other.problem.empty() &&
        cl::Platform(handle.getInfo<CL_DEVICE_PLATFORM>())() != platform())
      return "it is the same processor as " + other.id;
  }
  return info.problem;
}

}  // namespace

std::vector<FoundDevice> discover_devices(const std::string& allowed) {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    log_line("found no OpenCL platform: " + describe(error));
  }
  std::vector<FoundDevice> found;
  int gpus = 0;
  int cpus = 0;
  for (const cl::Platform& platform : platforms) {
    try {
      std::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      for (const cl::Device& device : devices) {
        DeviceInfo info = describe_device(platform, device);
        info.id = info.is_gpu ? "gpu" + std::to_string(gpus++) : "cpu" + std::to_string(cpus++);
        info.problem = why_not_used(info, platform, found, allowed);
        if (found.size() < kMaxDevices) found.push_back({device, std::move(info)});
      }
    } catch (const cl::Error& error) {
      log_line("skipping an OpenCL platform: " + describe(error));
    }
  }
  return found;
}

}  // namespace offload
