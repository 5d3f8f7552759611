#pragma once

#include <array>
#include <span>
#include <vector>

#include "server/group_tables.h"
#include "server/kernel_interface.h"
#include "server/opencl.h"
#include "server/programs.h"

namespace offload {

// Everything that one kernel launch reads.
struct Launch {
  std::vector<Task> tasks;
  std::vector<uint64_t> addresses;
  std::span<const int64_t> arguments;
  std::array<cl::Buffer, kMemories> memories;  // but for memory 0, which is the lane's stream
  GroupTables tables;                          // no words unless the kernel aggregates
};

struct LaunchResult {
  std::vector<MatchEntry> entries;

  uint64_t kernel_ns = 0;
  std::vector<uint64_t> groups;
  bool has_overflowed = false;  // rows that found no slot are among the rechecks
};

// A command queue with the scratch memory for one launch at a time.
class Lane {
 public:
  Lane(const cl::Context& context, const cl::Device& device);

  struct Copy {
    size_t from;
    size_t bytes;
    const cl::Buffer* buffer;
    size_t to;
  };

  // Makes host memory readable as memory 0, until reset().
  void stream(std::span<std::byte> host);
  LaunchResult run(Kernels& kernels, const Launch& launch);
  void copy_from_stream(std::span<const Copy> copies);
  [[nodiscard]] uint64_t transfer_ns() const;
  void reset();

  // A CPU driver finishes compiling at a kernel's first launch. This gets that over with.
  void warm_up(Kernels& kernels, const GroupTables& tables);

 private:
  struct Scratch {
    cl::Buffer buffer;
    size_t capacity = 0;
  };

  const cl::Buffer& reserve(Scratch& scratch, size_t bytes);
  cl::Buffer expose(std::span<std::byte> host, Scratch& scratch);
  void enqueue_merge(Kernels& kernels, const GroupTables& tables, bool collect);
  OutputHeader read_matches(size_t capacity, std::vector<MatchEntry>& entries);

  cl::Context context_;
  cl::CommandQueue queue_;
  bool reads_host_memory_;
  Scratch control_;
  Scratch stream_;
  Scratch output_;
  Scratch groups_;
  Scratch collected_;
  std::vector<cl::Event> executions_;
  cl::Buffer streamed_;
  std::vector<cl::Event> transfers_;
};

}  // namespace offload
