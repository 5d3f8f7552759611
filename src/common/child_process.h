#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/posix.h"

namespace offload {

// A program that inherits no signal settings, and no descriptors but standard output and error. It
// is killed when this object is destroyed.
class ChildProcess {
 public:
  // The descriptor that `extra` has in the child.
  static constexpr int kExtra = 3;

  // The first argument is the program's name. Throws std::system_error.
  ChildProcess(const std::string& path, std::vector<std::string> arguments, const Descriptor& input,
               const Descriptor* extra = nullptr);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  void kill() const;
  [[nodiscard]] int64_t cpu_milliseconds() const;
  // Returns the child's wait status, once it has ended.
  std::optional<int> reap();
  // Returns the child's wait status, which is its own if it had ended or was ending already.
  int kill_and_reap();

 private:
  pid_t pid_ = 0;
};

}  // namespace offload
