#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <string>

namespace offload {

inline constexpr const char* kPoclPlatform = "Portable Computing Language";
inline constexpr const char* kPoclFolderVariable = "POCL_CACHE_DIR";

// The axis along which a launch's work-groups lie. Up to version 5, PoCL's CPU driver loads a
// kernel again for a launch that is wider than all before it, then miscounts who uses which copy,
// and aborts. Its measure of width leaves out the last axis. On a GPU that axis is short.
inline int work_group_axis(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  const bool is_pocl_cpu = platform.getInfo<CL_PLATFORM_NAME>() == kPoclPlatform &&
                           device.getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_GPU;
  return is_pocl_cpu ? 2 : 0;
}

// The compiler of Intel's CPU runtime, in version 2026.2, crashes in llvm::InlineFunctionImpl on
// many functions that have a `restrict` parameter and are always inlined.
inline bool crashes_on_restrict(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_NAME>() == "Intel(R) OpenCL";
}

inline std::string describe(const cl::Error& error) {
  return std::string(error.what()) + " returned " + std::to_string(error.err());
}

inline bool is_out_of_memory(const cl::Error& error) {
  return error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
}

}  // namespace offload
