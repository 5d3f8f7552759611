#pragma once

#include <array>
#include <span>
#include <vector>

#include "server/compile/programs.h"
#include "server/device/command_queue.h"

namespace offload {

// Where a kernel's sink writes.
struct SinkTarget {
  cl::Buffer words;
  uint32_t capacity = 0;  // the capacity in rows
  cl::Buffer heap;
  uint32_t heap_size = 0;
  OutputHeader header{};  // the header that the launch starts from
  // `tables`, `slots` and `replicas` are for groups.
  cl::Buffer tables;
  uint32_t slots = 0;
  uint32_t replicas = 0;
};

// Everything that one launch of a step's kernel reads, but for the command queue's stream.
struct Launch {
  std::span<const Task> tasks;
  std::vector<uint64_t> addresses;
  std::span<const int64_t> arguments;
  std::span<const std::byte> bytecode;  // the pipeline's bytecode, for the interpreter
  std::array<cl::Buffer, kMemories> memories;
  std::vector<cl::Buffer> joins;  // three buffers for each join
  SinkTarget target;
  uint32_t work_limit = UINT32_MAX;  // the launch's limit of work, in kWorkUnit
};

void enqueue_launch(CommandQueue& queue, const BuiltProgram& program, const Launch& launch);

}  // namespace offload
