#include "server/exec/launch.h"

#include "columns/chunk.h"

namespace offload {

void enqueue_launch(CommandQueue& queue, const BuiltProgram& program, const Launch& launch) {
  // Tasks, addresses, bytecode and arguments go as one upload.
  const cl_uint addresses_at = align_chunk(launch.tasks.size_bytes());
  const cl_uint bytecode_at = align_chunk(addresses_at + std::span(launch.addresses).size_bytes());
  const cl_uint arguments_at = align_chunk(bytecode_at + launch.bytecode.size());
  const std::span<std::byte> control =
      queue.stage(align_chunk(arguments_at + launch.arguments.size_bytes() + 1));
  std::ranges::copy(std::as_bytes(launch.tasks), control.begin());
  std::ranges::copy(std::as_bytes(std::span(launch.addresses)), control.begin() + addresses_at);
  std::ranges::copy(launch.bytecode, control.begin() + bytecode_at);
  std::ranges::copy(std::as_bytes(launch.arguments), control.begin() + arguments_at);
  const cl::Buffer control_buffer = queue.upload(control);

  // Each task may also report that it is unfinished.
  size_t entries = launch.tasks.size();
  for (const Task& task : launch.tasks) entries += (task.end - task.begin + 31) / 32;

  const SinkTarget& target = launch.target;
  OutputHeader header = target.header;
  header.item_budget = item_budget(program.shape);
  header.work_limit = launch.work_limit;
  cl::Kernel kernel = program.kernels->take();
  cl_uint parameter = 0;
  const auto pass = [&](const auto&... values) { (kernel.setArg(parameter++, values), ...); };
  pass(control_buffer, addresses_at, arguments_at, queue.start_output(header, entries),
       static_cast<cl_uint>(launch.tasks.size()), target.words, target.capacity, target.heap,
       target.heap_size, target.tables, target.slots, target.replicas, queue.streamed());
  for (const cl::Buffer& memory : std::span(launch.memories).subspan(1)) pass(memory);
  const bool interprets = !launch.bytecode.empty();
  if (interprets) pass(bytecode_at);
  for (const cl::Buffer& part : launch.joins) pass(part);
  for (size_t part = launch.joins.size(); interprets && part < size_t{3} * kMaxJoins; ++part)
    pass(cl::Buffer());

  const bool has_own_replicas = program.shape == KernelShape::Cpu && target.replicas != 0;
  queue.run(kernel, {has_own_replicas ? target.replicas : launch.tasks.size(), program.group_size});
  program.kernels->give_back(std::move(kernel));
}

}  // namespace offload
