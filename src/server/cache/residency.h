#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/cache/arena.h"
#include "server/cache/offers.h"

namespace offload {

// The columns that stay on one device.
class Residency {
 public:
  Residency(cl::Context context, size_t largest_buffer)
      : arena_(std::move(context), largest_buffer) {}

  TableUse open(const CachedTable& description);

  Offers find(const TableUse& use, const FindResident& request, Pins& pins);

  // Memory for chunks of these sizes, or nothing if the scan may not evict enough for all of them.
  std::vector<std::shared_ptr<Allocation>> admit(const TableUse& use,
                                                 const std::vector<size_t>& sizes);

  void add(const TableUse& use, RowGroup row_group);
  void edit(const TableUse& use, const RowGroupRows& rows, const ResidentTable::Edit& change);

  std::array<cl::Buffer, kMemories> buffers();

  void set_budget(size_t bytes);
  size_t reserved_bytes();
  // Frees what belongs to files that are gone, or lies outside a lowered budget.
  void sweep();
  uint64_t evict(const std::string& file);
  std::vector<ResidentColumn> list(uint32_t database);

 private:
  std::shared_ptr<Allocation> allocate_by_evicting(const TableUse& use, size_t bytes);

  std::mutex mutex_;
  Arena arena_;
  std::map<std::string, std::shared_ptr<ResidentTable>> tables_;
  int64_t latest_use_ = 0;
};

}  // namespace offload
