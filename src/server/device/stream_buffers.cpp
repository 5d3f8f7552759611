#include "server/device/stream_buffers.h"

#include <sys/mman.h>
#include <algorithm>
#include <atomic>

#include "protocol/messages.h"

namespace offload {
namespace {

constexpr auto kMaxIdleTime = std::chrono::minutes(5);

constexpr int kMaxBuffers = 256;

std::atomic<uint64_t> last_buffer_id;
std::atomic<int> live_buffers;

}  // namespace

StreamBuffer::StreamBuffer(const cl::CommandQueue* pin_with)
    : id_(++last_buffer_id),
      file_(create_memory_file(kStreamBufferBytes)),
      mapping_(file_, kStreamBufferBytes) {
  if (pin_with != nullptr) pin_.emplace(*pin_with, bytes());
  ++live_buffers;
}

StreamBuffer::~StreamBuffer() {
  --live_buffers;
  pin_.reset();
  // Idle backends may still map the file, and would keep its pages.
  madvise(bytes().data(), bytes().size(), MADV_REMOVE);
}

StreamBufferPool::StreamBufferPool(const cl::Context& context, const cl::Device& device, bool pin)
    : queue_(context, device), pin_(pin) {}

std::unique_ptr<StreamBuffer> StreamBufferPool::take(uint64_t last_id) {
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      const auto chosen = std::find_if(idle_.begin(), idle_.end() - 1, [&](const Idle& idle) {
        return idle.buffer->id() == last_id;
      });
      std::unique_ptr<StreamBuffer> buffer = std::move(chosen->buffer);
      idle_.erase(chosen);
      return buffer;
    }
    if (live_buffers >= kMaxBuffers)
      throw DeviceError({sqlstate::kInsufficientResources, "too many scans are streaming at once"});
  }
  return std::make_unique<StreamBuffer>(pin_ ? &queue_ : nullptr);
}

void StreamBufferPool::give_back(std::unique_ptr<StreamBuffer> buffer) {
  const std::lock_guard lock(mutex_);
  idle_.push_back({std::move(buffer), std::chrono::steady_clock::now()});
}

void StreamBufferPool::free_idle() {
  const std::lock_guard lock(mutex_);
  const auto cutoff = std::chrono::steady_clock::now() - kMaxIdleTime;
  std::erase_if(idle_, [&](const Idle& idle) { return idle.since < cutoff; });
}

}  // namespace offload
