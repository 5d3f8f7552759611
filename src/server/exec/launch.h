#pragma once

#include <array>
#include <span>
#include <vector>

#include "common/kernel_shape.h"
#include "server/device/command_queue.h"

namespace offload {

// Where a kernel's sink writes.
struct SinkTarget {
  cl::Buffer words;
  uint32_t capacity = 0;  // in rows
  cl::Buffer heap;
  uint32_t heap_size = 0;
  OutputHeader header{};  // to start from
  // These three are for groups.
  cl::Buffer tables;
  uint32_t slots = 0;
  uint32_t replicas = 0;
};

// Everything that one launch of a step's kernel reads, but for the command queue's stream.
struct Launch {
  std::span<const Task> tasks;
  std::vector<uint64_t> addresses;
  std::span<const int64_t> arguments;
  std::span<const std::byte> bytecode;  // for the interpreter
  std::array<cl::Buffer, kMemories> memories;
  std::vector<cl::Buffer> joins;  // three for each
  SinkTarget target;
  uint32_t work_limit = UINT32_MAX;  // in kWorkUnit
};

void enqueue_launch(CommandQueue& queue, cl::Kernel& kernel, KernelShape shape, size_t group_size,
                    const Launch& launch);

}  // namespace offload
