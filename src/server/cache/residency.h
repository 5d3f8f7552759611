#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/cache/arena.h"
#include "server/cache/offers.h"

namespace offload {

// Copying so few bytes takes less time than asking for it.
inline constexpr size_t kSmallCopyBytes = 256 << 10;

bool is_gone(const std::string& file);

// The columns that stay on one device.
class Residency {
 public:
  explicit Residency(Arena& arena) : arena_(arena) {}

  TableUse open(const CachedTable& description);

  Offers find(const TableUse& use, const FindResident& request, Pins& pins);

  // Memory for chunks of these sizes, or nothing if the scan may not evict enough for all of them.
  // Small ones lie together, so that one command can copy them.
  std::vector<std::shared_ptr<Allocation>> admit(const TableUse& use,
                                                 const std::vector<size_t>& sizes);

  void add(const TableUse& use, RowGroup row_group);
  void edit(const TableUse& use, const RowGroupRows& rows, const ResidentTable::Edit& change);

  // Frees what belongs to files that are gone, or lies outside a lowered budget.
  void sweep();
  uint64_t evict(const std::string& file);
  std::vector<ResidentColumn> list(uint32_t database);

  std::vector<Fill> take_merges();
  // The edition changes whenever describe() may.
  uint64_t edition();
  // Adds what would make all the columns resident again, the most recently used first.
  void describe(HotSet& hot);

 private:
  std::shared_ptr<Allocation> allocate_by_evicting(const TableUse& use, size_t bytes);

  std::mutex mutex_;
  Arena& arena_;
  std::map<std::string, std::shared_ptr<ResidentTable>> tables_;
  int64_t latest_use_ = 0;
};

}  // namespace offload
