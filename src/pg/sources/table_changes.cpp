#include "pg/sources/table_changes.h"

#include "pg/compat/border.h"
#include "pg/compat/settings.h"
#include "pg/sources/page_lsns.h"
#include "pg/sources/visibility_map.h"
#include "pg/sources/wal_changes.h"

extern "C" {
#include <access/xact.h>
#include <storage/lock.h>
}

namespace offload {
namespace {

constexpr double kLsnNs = 300;
constexpr double kWalByteNs = 1;
constexpr double kWalFlushNs = 1'000'000;
constexpr BlockNumber kLsnsPerCheck = 1024;

// A serializable writer checks for conflicts before it logs its change, and holds the page's lock
// all the while. If it checked before our predicate lock, only taking that lock shows it to us.
bool may_miss_serializable_writer(const HeapScan& scan) {
  if (scan.snapshot == nullptr || !IsolationIsSerializable()) return false;
  return pg::call([&] {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(scan.relation));
    int writers = 0;
    pfree(GetLockConflicts(&tag, ShareLock, &writers));
    return writers != 0;
  });
}

}  // namespace

// Each member must be initialised after the one before.
ChangeFinder::ChangeFinder(const HeapScan& scan)
    : visits_every_page_(may_miss_serializable_writer(scan)),
      position_(present_wal_position()),
      heap_(HeapScan::for_looking(scan.relation)) {
  heap_.ring = scan.ring;
  for_each_map_page(heap_, [&](const MapPage& page) {
    const BlockNumber count = page.count_not_all_visible();
    not_all_visible += count;
    unchanged_since_ =
        std::max(unchanged_since_,
                 count == 0 && page.has_no_bit_set_after(position_) ? page.lsn : position_);
  });
}

TableChanges ChangeFinder::from_map() const {
  return {visits_every_page_ ? UINT64_MAX : unchanged_since_, position_, heap_.blocks};
}

TableChanges ChangeFinder::after(XLogRecPtr start, const std::function<void()>& check) {
  std::optional<std::vector<PageChange>> pages;
  if (!visits_every_page_ && is_wal_quicker(start))
    pages = read_wal_changes(heap_.relation, start, position_, check);
  wal_bytes_read += pages ? position_ - start : 0;
  if (!pages) pages = compare_lsns(start, check);
  visits_every_page_ = false;
  return {start, position_, heap_.blocks, std::move(*pages)};
}

bool ChangeFinder::is_wal_quicker(XLogRecPtr start) const {
  if (start == InvalidXLogRecPtr) return false;
  if (const std::optional<bool> reads_wal = settings::finds_changes_in_wal()) return *reads_wal;
  double doubtful = 0;
  for_each_map_page(heap_, [&](const MapPage& page) {
    doubtful += page.has_no_bit_set_after(start) ? page.count_not_all_visible()
                                                 : page.end_block - page.first_block;
  });
  return (position_ - start) * kWalByteNs + (needs_wal_flush(position_) ? kWalFlushNs : 0) <
         doubtful * kLsnNs;
}

std::vector<PageChange> ChangeFinder::compare_lsns(XLogRecPtr start,
                                                   const std::function<void()>& check) {
  std::vector<PageChange> changes;
  LsnReader reader(heap_);
  for_each_map_page(heap_, [&](const MapPage& page) {
    const bool trusts_bits = !visits_every_page_ && page.has_no_bit_set_after(start);
    for (BlockNumber block = page.first_block; block < page.end_block; ++block) {
      if (trusts_bits && page.is_all_visible(block)) continue;
      if (++lsns_compared % kLsnsPerCheck == 0) check();
      const XLogRecPtr lsn = pg::call([&] { return reader.read(block); });
      // No page without an LSN is kept, so one that has lost its own is another page.
      if (lsn > start || lsn == InvalidXLogRecPtr)
        changes.push_back({block, lsn != InvalidXLogRecPtr ? lsn : position_ + 1});
    }
  });
  return changes;
}

}  // namespace offload
