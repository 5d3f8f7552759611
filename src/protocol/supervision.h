// Between the supervisor and the compute server that it starts:
//
//   pg_offload_server VERSION ALLOWED_DEVICES CPU_THREADS EXPECTS_TO_INTERPRET HOT_SET_FILE
//
// Standard input is a pipe that carries Budgets, and whose end tells the server to exit. Descriptor
// 3 is the ledger.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "protocol/status_messages.h"

namespace offload {

// The budgets are sent at the start and after each reload. A negative size asks for the default.
struct Budgets {
  int64_t gpu_bytes = -1;
  int64_t gpu_cache_bytes = -1;
  int64_t cpu_cache_bytes = -1;
  int64_t overflow_bytes = -1;
  bool remembers_hot_set = false;
};

// The server's exit codes, which no version may change.
inline constexpr int kExitOtherVersion = 3;  // the supervisor should make way for a newer one
inline constexpr int kExitDeviceFailed = 4;

inline constexpr int kHeartbeatMs = 250;

// What outlasts a server, in memory that the supervisor owns. It starts as zeros.
struct Ledger {
  struct Launch {
    std::atomic<uint64_t> program;
    std::atomic<int64_t> since_ns;
  };
  struct Suspect {
    uint64_t program;
    int64_t last_crash_ns;
    uint32_t crashes;
  };
  struct DeviceTallies {
    std::array<std::atomic<uint64_t>, kTallies> counts;
    std::atomic<uint64_t> open_scans;
  };

  void set_last_error(std::string_view text) {
    last_error = {};
    text.copy(last_error.data(), last_error.size() - 1);
    last_error_at = std::time(nullptr);
  }

  std::atomic<uint64_t> heartbeats;
  uint32_t starts;
  bool has_crashed;  // the last server crashed, as opposed to being killed
  int64_t reset_at;
  int64_t last_error_at;
  std::array<char, 512> last_error;
  std::atomic<uint64_t> evictions;
  std::atomic<bool> has_fills;  // some fills wait for the fill worker
  std::array<DeviceTallies, kMaxDevices> devices;
  std::array<Launch, 2 * kMaxDevices> launches;
  std::array<Suspect, 64> suspects;
};

}  // namespace offload
