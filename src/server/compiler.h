#pragma once

#include "protocol/messages.h"
#include "server/opencl.h"
#include "server/program_store.h"
#include "server/tallies.h"

namespace offload {

// Makes one device's programs: from the store if it can, and otherwise from source.
class Compiler {
 public:
  Compiler(cl::Context context, cl::Device device, const DeviceInfo& info, Tallies tallies);

  // The source may use the kernel library, and gets what `names` names of it too. Throws
  // DeviceError.
  [[nodiscard]] cl::Program build(const std::string& source, const std::string& names,
                                  const std::string& options) const;

  // For other things that depend on the device and its driver.
  [[nodiscard]] std::optional<std::string> recall(const std::string& what) const {
    return store_.read(identity_ + what);
  }
  void remember(const std::string& what, std::string_view contents) const;

  // A simulated device, far too slow to measure.
  [[nodiscard]] bool detects_races() const { return name_.starts_with("Oclgrind"); }

 private:
  [[nodiscard]] cl::Program load(const std::string& binary, const std::string& options) const;

  cl::Context context_;
  cl::Device device_;
  std::string name_;
  std::string identity_;
  bool uses_helpers_;
  Tallies tallies_;
  ProgramStore store_;
};

}  // namespace offload
