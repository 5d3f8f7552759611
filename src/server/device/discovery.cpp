#include "server/device/discovery.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "common/format.h"
#include "server/service/log.h"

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
        if (!is_allowed(info, allowed)) info.problem = "it is not in pg_offload.allowed_devices";
        if (found.size() < kMaxDevices)
          found.push_back({device, std::move(info), hardware_id_of(device)});
      }
    } catch (const cl::Error& error) {
      log_line("skipping an OpenCL platform: " + describe(error));
    }
  }
  return found;
}

// One platform may well offer parts of a processor or of a GPU as devices of their own.
bool are_duplicates(const FoundDevice& a, const FoundDevice& b) {
  if (a.handle() == b.handle()) return true;
  const auto platform_of = [](const FoundDevice& found) {
    return cl::Platform(found.handle.getInfo<CL_DEVICE_PLATFORM>())();
  };
  return a.info.is_gpu == b.info.is_gpu && platform_of(a) != platform_of(b) &&
         (!a.info.is_gpu || is_same_hardware(a.hardware, b.hardware));
}

std::string model_and_driver(const DeviceInfo& info) {
  return joined({info.name, info.platform, info.platform_version, info.driver_version,
                 info.opencl_version, ""},
                "\n");
}

std::string device_key(const FoundDevice& found) {
  return model_and_driver(found.info) + to_text(found.hardware);
}

}  // namespace offload
