// Helper processes that compile for every driver. A compiler that crashes there takes nothing with
// it, one that is no longer needed can be killed, and PoCL builds only one program at a time in
// each process.
#pragma once

#include <stop_token>
#include <string>

#include "common/error.h"

namespace offload {

// The name that tells pg_offload_server to be a helper.
inline constexpr const char* kBuilderName = "pg_offload_build";

// The source crashes the compiler or keeps it busy without end, so trying again soon is useless.
struct CompilerBreakdown {
  std::string detail;
};

DeviceError build_failure(const std::string& detail);

// Returns the binary for the device that has this device_key(). Each caller gets a helper, so the
// callers' number must be bounded. Throws CompilerBreakdown, or DeviceError for any other failure
// and when it is told to stop.
std::string compile_in_helper(const std::string& device, const std::string& source,
                              const std::string& options, const std::stop_token& stop);

void stop_idle_helpers();

// A helper's main function.
[[noreturn]] void serve_builds();

}  // namespace offload
