#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "server/device/opencl.h"
#include "server/exec/kernel_interface.h"

namespace offload {

// One device buffer, carved into chunks. It lives as long as any of them does.
class Slab {
 public:
  Slab(const cl::Context& context, unsigned memory, size_t bytes);

  [[nodiscard]] const cl::Buffer& buffer() const { return buffer_; }
  [[nodiscard]] unsigned memory() const { return memory_; }
  [[nodiscard]] size_t size() const { return size_; }

  static constexpr size_t kNoRoom = SIZE_MAX;
  size_t take(size_t bytes);
  void give_back(size_t offset, size_t bytes);
  size_t free_bytes();

 private:
  cl::Buffer buffer_;
  unsigned memory_;
  size_t size_;
  std::mutex mutex_;
  std::map<size_t, size_t> gaps_;  // sizes by offset
};

class Allocation {
 public:
  Allocation(std::shared_ptr<Slab> slab, size_t offset, size_t bytes)
      : slab_(std::move(slab)), offset_(offset), bytes_(bytes) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() { slab_->give_back(offset_, bytes_); }

  [[nodiscard]] const Slab& slab() const { return *slab_; }
  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<Slab> slab_;
  size_t offset_;
  size_t bytes_;
};

// Device memory for resident chunks, within a budget. A kernel can reach only the buffers that are
// its arguments, so there are few, each as large as all before it. Not thread-safe.
class Arena {
 public:
  Arena(cl::Context context, size_t largest_buffer)
      : context_(std::move(context)), largest_buffer_(largest_buffer) {}

  void set_budget(size_t bytes) { budget_ = bytes; }

  // Null if the budget has no room.
  std::shared_ptr<Allocation> allocate(size_t bytes);

  // The memories that do not fit in the budget since it was lowered, as a bit for each.
  [[nodiscard]] unsigned memories_over_budget() const;

  [[nodiscard]] std::array<cl::Buffer, kMemories> buffers() const;
  [[nodiscard]] size_t reserved_bytes() const;
  // Whether a segment of a few columns would fit.
  [[nodiscard]] bool has_room() const;

 private:
  std::shared_ptr<Slab> add_slab(size_t at_least);

  cl::Context context_;
  size_t largest_buffer_;
  size_t budget_ = 0;
  std::array<std::weak_ptr<Slab>, kMemories> slabs_;  // memory 0 is the stream's
};

}  // namespace offload
