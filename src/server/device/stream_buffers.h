#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/posix.h"
#include "server/device/buffers.h"

namespace offload {

// Shared memory that a backend fills with batches.
class StreamBuffer {
 public:
  // With a queue, the memory is pinned for its device.
  explicit StreamBuffer(const cl::CommandQueue* pin_with);
  ~StreamBuffer();

  [[nodiscard]] uint64_t id() const { return id_; }
  [[nodiscard]] const Descriptor& file() const { return file_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }

 private:
  uint64_t id_;
  Descriptor file_;
  SharedMapping mapping_;
  std::optional<MemoryPin> pin_;
};

// Pinning takes longer than a short query, so buffers outlive the scans and processes that use
// them.
class StreamBufferPool {
 public:
  StreamBufferPool(const cl::Context& context, const cl::Device& device, bool pin);

  // Prefers the buffer `last_id`, which the backend still has mapped.
  std::unique_ptr<StreamBuffer> take(uint64_t last_id);
  void give_back(std::unique_ptr<StreamBuffer> buffer);
  void free_idle();

 private:
  struct Idle {
    std::unique_ptr<StreamBuffer> buffer;
    std::chrono::steady_clock::time_point since;
  };

  cl::CommandQueue queue_;
  bool pin_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace offload
