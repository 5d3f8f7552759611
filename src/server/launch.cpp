#include "server/launch.h"

#include "columns/chunk.h"

namespace offload {

void enqueue_launch(Lane& lane, cl::Kernel& kernel, KernelShape shape, size_t group_size,
                    const Launch& launch) {
  // Tasks, addresses and arguments go as one upload.
  std::vector<std::byte> control;
  const auto append = [&](std::span<const std::byte> bytes) {
    const cl_uint start = control.size();
    control.insert(control.end(), bytes.begin(), bytes.end());
    control.resize(align_chunk(control.size() + 1));
    return start;
  };
  append(std::as_bytes(launch.tasks));
  const cl_uint addresses_at = append(std::as_bytes(launch.addresses));
  const cl_uint arguments_at = append(std::as_bytes(launch.arguments));
  const cl::Buffer control_buffer = lane.upload(std::move(control));

  size_t entries = 0;
  for (const Task& task : launch.tasks) entries += (task.end - task.begin + 31) / 32;

  const SinkTarget& target = launch.target;
  cl_uint parameter = 0;
  const auto pass = [&](const auto&... values) { (kernel.setArg(parameter++, values), ...); };
  pass(control_buffer, addresses_at, arguments_at, lane.start_output(target.header, entries),
       static_cast<cl_uint>(launch.tasks.size()), target.words, target.slots, target.replicas,
       target.heap, target.heap_size, lane.streamed());
  for (const cl::Buffer& memory : std::span(launch.memories).subspan(1)) pass(memory);
  for (const cl::Buffer& part : launch.joins) pass(part);

  const bool has_own_replicas = shape == KernelShape::Cpu && target.replicas != 0;
  lane.run(kernel, {has_own_replicas ? target.replicas : launch.tasks.size(), group_size});
}

}  // namespace offload
