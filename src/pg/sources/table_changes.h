// Finds the pages of a table that have changed, by the cheapest of three means: the visibility map,
// the pages' LSNs, and the WAL. docs/internals/cache-proof.md says why none of them misses one.
#pragma once

#include <functional>

#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

class ChangeFinder {
 public:
  // The scan has its snapshot and its predicate lock.
  explicit ChangeFinder(const HeapScan& scan);

  [[nodiscard]] XLogRecPtr position() const { return position_; }
  // Returns the stretch of WAL up to position() in which the map alone shows no change.
  [[nodiscard]] TableChanges from_map() const;
  // Calls `check` now and then, which may throw.
  TableChanges after(XLogRecPtr start, const std::function<void()>& check);

  // The counters below are for EXPLAIN.
  uint64_t not_all_visible = 0;
  uint64_t lsns_compared = 0;
  uint64_t wal_bytes_read = 0;

 private:
  [[nodiscard]] bool is_wal_quicker(XLogRecPtr start) const;
  std::vector<PageChange> compare_lsns(XLogRecPtr start, const std::function<void()>& check);

  bool visits_every_page_;
  XLogRecPtr position_;
  HeapScan heap_;  // the table, with the pages that it had after position_ was read
  XLogRecPtr unchanged_since_ = 0;
};

}  // namespace offload
