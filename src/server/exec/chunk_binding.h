// Makes a launch's resident chunks reachable by its kernel. A slab on the device becomes one of the
// kernel's memories, and the chunks of slabs on the host are uploaded into the last.
#pragma once

#include "server/device/device.h"
#include "server/exec/launch.h"

namespace offload {

// A job's chunks. Those of a batch start at its tasks' `chunks_at`.
struct JobChunks {
  std::span<const ChunkPlace> places;
  size_t per_batch = 0;
};

// Sets the launch's memories and addresses, and leaves out its last tasks if their chunks would not
// fit. The command queue holds the memories until it is next waited for.
void bind_chunks(Device& device, CommandQueue& queue, JobChunks chunks, Launch& launch);

}  // namespace offload
