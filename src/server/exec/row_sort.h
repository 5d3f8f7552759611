// Sorts a list's rows on its device, with the kernels of kernels/operators/library_sort.cl.
#pragma once

#include "server/device/device.h"
#include "server/exec/row_list.h"

namespace offload {

// The sort leaves the rows where they are, and sorts entries of their key words and their numbers.
class RowSort {
 public:
  // The list has a row. Only the plan's keys matter here. Throws TooLarge.
  RowSort(Device& device, CommandQueue& queue, const RowList& list, const WindowPlan& plan);

  [[nodiscard]] const Scratch& plan() const { return plan_; }
  [[nodiscard]] const Scratch& entries() const { return entries_; }
  // A work-item takes this many neighbouring positions.
  [[nodiscard]] uint32_t run() const { return run_; }
  [[nodiscard]] Grid grid_of_runs(uint32_t run) const {
    return {(count_ - 1) / run / library_.group_size + 1, library_.group_size};
  }
  // Returns the rows' numbers in their order.
  std::vector<uint32_t> read_order(CommandQueue& queue) const;

 private:
  ScratchPool& pool_;
  const Library& library_;
  uint32_t count_;
  uint32_t entry_words_;
  uint32_t run_;
  Scratch plan_;
  Scratch entries_;
};

}  // namespace offload
