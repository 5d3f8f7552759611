#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "server/device/buffers.h"
#include "server/device/scratch.h"
#include "server/exec/kernel_interface.h"

namespace offload {

struct Grid {
  size_t work_groups;
  size_t group_size;

  [[nodiscard]] size_t items() const { return work_groups * group_size; }
};

// A command queue, with the memory that one launch at a time needs. Commands run in order. What
// they read on the host is kept until finish(), and so is the scratch memory that they use.
class CommandQueue {
 public:
  CommandQueue(const cl::Context& context, const cl::Device& device);

  // Makes host memory readable as memory 0, until reset().
  void stream(std::span<std::byte> host);
  [[nodiscard]] const cl::Buffer& streamed() const { return streamed_; }

  // Zeroed host memory to be filled and uploaded.
  std::span<std::byte> stage(size_t bytes);
  // Kernels can read the bytes until the next call.
  cl::Buffer upload(std::span<std::byte> staged) { return expose(staged, control_); }
  void write(const cl::Buffer& buffer, size_t offset, std::span<const std::byte> bytes);
  // The bytes must stay until finish().
  void write_in_place(const cl::Buffer& buffer, size_t offset, std::span<const std::byte> bytes);
  void clear(const Scratch& scratch, size_t bytes);
  void copy(const cl::Buffer& from, size_t from_offset, const cl::Buffer& to, size_t to_offset,
            size_t bytes);
  const cl::Buffer& use(const Scratch& scratch) {
    hold(scratch);
    return scratch->buffer;
  }
  void hold(std::shared_ptr<const void> memory) { in_use_.push_back(std::move(memory)); }

  // The output of the kernels that follow, with room for that many entries.
  const cl::Buffer& start_output(const OutputHeader& header, size_t entries = 0);
  [[nodiscard]] const cl::Buffer& output() const { return output_.buffer; }

  void run(cl::Kernel& kernel, Grid grid);

  // Runs a kernel of the library.
  template <typename... Arguments>
  void run(const cl::Program& library, const char* name, Grid grid, const Arguments&... arguments) {
    cl::Kernel& kernel = library_kernels_[name];
    if (kernel() == nullptr) kernel = cl::Kernel(library, name);
    cl_uint parameter = 0;
    (kernel.setArg(parameter++, arguments), ...);
    run(kernel, grid);
  }

  // read_output, read and finish wait for all commands before them.
  OutputHeader read_output(std::vector<MatchEntry>* entries = nullptr);
  void read(const cl::Buffer& buffer, size_t offset, std::span<std::byte> target);
  void finish();

  struct Times {
    uint64_t transfer_ns = 0;
    uint64_t kernel_ns = 0;
  };

  // Has the device time each command until reset(), which makes a GPU's short launches slower.
  // The command queue must be idle.
  void start_timing();
  // The times of all commands since start_timing().
  Times times();
  void reset();

 private:
  struct OwnBuffer {
    cl::Buffer buffer;
    size_t capacity = 0;
  };

  // Small reads land in pinned memory, which a GPU's driver reaches sooner than any other.
  struct Landing {
    Landing(const cl::CommandQueue& queue, size_t bytes)
        : memory(bytes), pin(queue, memory.bytes()) {}

    HugeMapping memory;
    MemoryPin pin;
  };

  // Returns null unless commands are timed.
  cl::Event* event_in(std::vector<cl::Event>& events);
  const cl::Buffer& reserve(OwnBuffer& own, size_t bytes);
  cl::Buffer expose(std::span<std::byte> host, OwnBuffer& own);

  cl::Context context_;
  cl::CommandQueue untimed_;
  cl::CommandQueue timed_;  // this queue is made when it is first needed
  cl::CommandQueue queue_;  // one of the two
  bool reads_host_memory_;
  int work_group_axis_;
  OwnBuffer control_;
  OwnBuffer stream_;
  OwnBuffer output_;
  std::optional<Landing> landing_;
  size_t output_entries_ = 0;
  cl::Buffer streamed_;
  std::map<std::string_view, cl::Kernel> library_kernels_;
  std::deque<std::vector<std::byte>> outgoing_;
  std::deque<std::shared_ptr<const void>> in_use_;
  std::vector<cl::Event> executions_;
  std::vector<cl::Event> transfers_;
  Times times_;
};

template <typename Struct>
std::span<const std::byte> bytes_of(const Struct& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace offload
