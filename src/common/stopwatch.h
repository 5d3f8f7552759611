#pragma once

#include <chrono>
#include <cstdint>

namespace offload {

using Deadline = std::chrono::steady_clock::time_point;

class Stopwatch {
 public:
  [[nodiscard]] uint64_t nanoseconds() const {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace offload
