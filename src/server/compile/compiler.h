#pragma once

#include <stop_token>

#include "server/compile/program_store.h"
#include "server/device/discovery.h"
#include "server/service/tallies.h"

namespace offload {

// The text may use the kernel library, and gets what `names` names of it too.
struct ProgramSource {
  std::string text;
  std::string names;
  std::string options;
};

struct LoadedProgram {
  cl::Program program;
  uint64_t id;  // the id is the same after a restart, and never 0
};

// The program has crashed the compiler or the server, and may well do so again.
class SetAsideError : public DeviceError {
 public:
  explicit SetAsideError(const std::string& detail)
      : DeviceError({sqlstate::kSystemError, "the kernel for a scan has been set aside", detail}) {}
};

// Makes one device's programs, from the store or from source.
class Compiler {
 public:
  Compiler(cl::Context context, const FoundDevice& found, Tallies tallies);

  // Returns nothing if the store lacks the program. Throws SetAsideError.
  [[nodiscard]] std::optional<LoadedProgram> load(const ProgramSource& source) const;
  // Throws DeviceError.
  [[nodiscard]] LoadedProgram compile(const ProgramSource& source,
                                      const std::stop_token& stop) const;

  // Reads from the store something other than a program that depends on the device and its driver.
  [[nodiscard]] std::optional<std::string> recall(const std::string& what) const {
    return store_.read(identity_ + what);
  }
  void remember(const std::string& what, std::string_view contents) const;

  // A simulated device, far too slow to test or measure.
  [[nodiscard]] bool detects_races() const { return name_.starts_with("Oclgrind"); }

 private:
  struct Unit;

  [[nodiscard]] Unit unit_for(const ProgramSource& source) const;
  [[nodiscard]] LoadedProgram load_binary(const std::string& binary, const Unit& unit) const;

  cl::Context context_;
  cl::Device device_;
  std::string name_;
  std::string identity_;
  std::string device_key_;
  Tallies tallies_;
  ProgramStore store_;
};

}  // namespace offload
