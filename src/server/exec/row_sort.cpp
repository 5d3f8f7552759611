#include "server/exec/row_sort.h"

#include <algorithm>
#include <bit>

namespace offload {
namespace {

constexpr uint32_t kCpuRun = 4096;
constexpr uint32_t kGpuRun = 8;

}  // namespace

RowSort::RowSort(Device& device, CommandQueue& queue, const RowList& list, const WindowPlan& plan)
    : pool_(device.scratch()),
      library_(device.programs().library()),
      count_(list.rows() - 1),
      entry_words_(plan.key_words + 1),
      run_(library_.group_size == 1 ? kCpuRun : kGpuRun),
      plan_(pool_.take(sizeof plan)),
      entries_(pool_.take(size_t{count_} * entry_words_ * sizeof(int64_t))) {
  Scratch spare = pool_.take(plan.key_words == 0 ? 0 : entries_->bytes);
  queue.write(queue.use(plan_), 0, bytes_of(plan));
  queue.run(library_.program, "list_sort_entries", library_.grid_for(count_), plan_->buffer,
            list.buffer(), static_cast<cl_uint>(list.row_bytes() / sizeof(int64_t)), count_,
            queue.use(entries_));
  for (uint64_t width = 1; plan.key_words != 0 && width < count_;) {
    const cl_uint passes = width == 1 ? std::bit_width(std::min(run_, count_) - 1) : 1;
    queue.run(library_.program, "merge_sorted_runs", grid_of_runs(run_), plan_->buffer, list.heap(),
              queue.use(entries_), queue.use(spare), count_, run_, static_cast<cl_uint>(width),
              passes);
    if (passes % 2 != 0) std::swap(entries_, spare);
    width <<= passes;
  }
}

std::vector<uint32_t> RowSort::read_order(CommandQueue& queue) const {
  std::vector<uint32_t> order(count_);
  const Scratch numbers = pool_.take(std::span(order).size_bytes());
  queue.run(library_.program, "list_sorted_rows", library_.grid_for(count_), queue.use(entries_),
            entry_words_, count_, queue.use(numbers));
  queue.read(numbers->buffer, 0, std::as_writable_bytes(std::span(order)));
  return order;
}

}  // namespace offload
