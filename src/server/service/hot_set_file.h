// Remembers which columns and kernels were in use, so that the next compute server starts warm.
#pragma once

#include <filesystem>

#include "common/stopwatch.h"
#include "server/device/device_set.h"

namespace offload {

// Only one thread may use this object. The hot set is a hint, so a file that cannot be read or
// written is no error.
class HotSetFile {
 public:
  HotSetFile(std::filesystem::path path, const DeviceSet& devices)
      : path_(std::move(path)), devices_(devices) {}

  // Queues the fills, and has the kernels loaded.
  void restore();
  // Does nothing while what was restored is not all there again, or if little time has passed.
  void save();
  void remove();

 private:
  std::filesystem::path path_;
  const DeviceSet& devices_;
  uint64_t saved_edition_ = UINT64_MAX;
  std::optional<Stopwatch> since_saved_;
};

}  // namespace offload
