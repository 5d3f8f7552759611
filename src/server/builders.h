// Helper processes that compile for PoCL, which builds one program at a time in each process.
#pragma once

#include <string>

#include "server/opencl.h"

namespace offload {

// The name that tells pg_offload_server to be one.
inline constexpr const char* kBuilderName = "pg_offload_build";

// These throw DeviceError.
cl::Program compile_here(const cl::Context& context, const cl::Device& device,
                         const std::string& source, const std::string& options);
// Returns the binary. Waits for a helper if all are busy.
std::string compile_in_helper(const std::string& device_name, const std::string& source,
                              const std::string& options);

std::string binary_of(const cl::Program& program);

void stop_idle_helpers();

// A helper's main function.
[[noreturn]] void serve_builds();

}  // namespace offload
