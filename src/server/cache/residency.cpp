#include "server/cache/residency.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

namespace offload {
namespace {

// The uses of a column that is not resident are remembered for an hour.
constexpr int64_t kHistoryMicroseconds = 3'600'000'000;
const ColumnKey kStandIn;
// The fill worker renews a pin well before it expires.
constexpr std::chrono::minutes kPinTime(2);

// A scan evicts only what nobody has used since it last ran itself. So a table larger than the
// budget keeps the part that it has, and two that take turns do not push each other out.
int64_t eviction_horizon(const TableUse& use) {
  int64_t horizon = use.use;
  for (const auto& column : use.kept_columns()) {
    if (column->previous_use == 0) return use.use;
    horizon = std::min(horizon, column->previous_use);
  }
  return horizon;
}

}  // namespace

// PostgreSQL empties a file when it drops it, and unlinks it at a later checkpoint.
bool is_gone(const std::string& file) {
  std::error_code failure;
  return std::filesystem::file_size(file, failure) == 0 ||
         failure == std::errc::no_such_file_or_directory;
}

TableUse Residency::open(const CachedTable& description) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ResidentTable>& table = tables_[description.file];
  if (!table || table->relation != description.relation ||
      table->database_created != description.database_created) {
    table = std::make_shared<ResidentTable>();
    table->database = description.database;
    table->relation = description.relation;
    table->database_created = description.database_created;
  }
  // No change matters to a table that has no pages, and no scan that could be reading some.
  if (table->empty() && (table.use_count() == 1 || table->current_until() == 0))
    table->catch_up({.until = description.wal_position}, false);
  if (description.is_pinned) table->pinned_until = ResidentTable::Clock::now() + kPinTime;
  latest_use_ = std::max(latest_use_, description.use);

  TableUse use{
      table, {}, description.use, description.blocks, description.unseen, description.may_evict};
  for (const ColumnKey& key : description.columns) use.columns.push_back(table->column(key));
  if (use.columns.empty()) use.stand_in = table->column(kStandIn);
  if (description.is_merge) return use;
  table->was_scanned = table->was_scanned || use.use != 0;
  for (const auto& column : use.kept_columns()) {
    if (use.use > column->last_use) column->previous_use = std::exchange(column->last_use, use.use);
  }
  return use;
}

Offers Residency::find(const TableUse& use, const FindResident& request, Pins& pins) {
  const std::lock_guard lock(mutex_);
  if (request.changes.after > use.table->current_until())
    return {.needs_changes_after = use.table->current_until()};
  // One reference is the map's, and one is this scan's.
  use.table->catch_up(request.changes, use.table.use_count() > 2);
  Offers found = make_offers(use, request, pins);
  found.share_overflowed =
      arena_.overflow_bytes() / (1.0 + arena_.overflow_bytes() + arena_.device_bytes());
  found.has_room = !use.table->was_refused || arena_.has_room();
  ColumnSet hit;
  for (const SegmentRange& segment_range : found.segment_ranges) {
    if (!segment_range.is_out_of_range) hit.set();
    for (const ColumnRange& tested : request.ranges) hit.set(tested.column);
  }
  for (const Offer& offer : found.offers) hit |= ~offer.missing;
  for (size_t index = 0; index < use.columns.size() && use.use != 0; ++index) {
    ColumnHistory& column = *use.columns[index];
    if (hit[index] && std::exchange(column.last_hit, use.use) != use.use) ++column.hits;
  }
  return found;
}

std::vector<std::shared_ptr<Allocation>> Residency::admit(const TableUse& use,
                                                          const std::vector<size_t>& sizes) {
  const std::lock_guard lock(mutex_);
  const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  std::vector<std::shared_ptr<Allocation>> allocations;
  std::shared_ptr<Allocation> rest;
  for (const size_t bytes : sizes) {
    if (!rest || rest->bytes() == 0) {
      const size_t wanted = total <= kSmallCopyBytes ? total : bytes;
      rest = arena_.allocate(wanted);
      if (!rest && use.may_evict) rest = allocate_by_evicting(use, wanted);
    }
    use.table->was_refused = !rest;
    if (!rest) return {};
    allocations.push_back(rest->split_off(bytes));
  }
  return allocations;
}

std::shared_ptr<Allocation> Residency::allocate_by_evicting(const TableUse& use, size_t bytes) {
  const int64_t horizon = eviction_horizon(use);
  std::multimap<int64_t, ResidentTable*> by_age;
  for (const auto& [file, table] : tables_) {
    if (table->oldest_use() < horizon && table->pinned_until < ResidentTable::Clock::now())
      by_age.emplace(table->oldest_use(), table.get());
  }
  std::shared_ptr<Allocation> allocation;
  for (const auto& [age, table] : by_age) {
    if (table->evict([&](const ResidentChunk& chunk) { return chunk.column->last_use < horizon; },
                     [&] { return (allocation = arena_.allocate(bytes)) != nullptr; })) {
      break;
    }
  }
  return allocation;
}

void Residency::add(const TableUse& use, RowGroup row_group) {
  const std::lock_guard lock(mutex_);
  use.table->add(std::move(row_group));
}

void Residency::edit(const TableUse& use, const RowGroupRows& rows,
                     const ResidentTable::Edit& change) {
  const std::lock_guard lock(mutex_);
  use.table->edit(rows, change);
}

void Residency::sweep() {
  std::unique_lock lock(mutex_);
  std::vector<std::string> files;
  files.reserve(tables_.size());
  for (const auto& [file, table] : tables_) files.push_back(file);
  // Scans do not wait for the file system.
  lock.unlock();
  std::erase_if(files, std::not_fn(is_gone));
  lock.lock();

  for (const std::string& file : files) tables_.erase(file);
  std::erase_if(tables_, [&](const auto& entry) {
    return !entry.second->forget_columns_unused_since(latest_use_ - kHistoryMicroseconds);
  });
  if (std::ranges::none_of(arena_.slabs(), [](const auto& slab) { return slab->is_closed.load(); }))
    return;
  for (const auto& [file, table] : tables_) {
    table->evict([](const ResidentChunk& chunk) { return chunk.memory->slab().is_closed.load(); },
                 [] { return false; });
  }
}

std::vector<Fill> Residency::take_merges() {
  const std::lock_guard lock(mutex_);
  std::vector<Fill> merges;
  for (const auto& [file, table] : tables_)
    std::ranges::move(table->take_merges(), std::back_inserter(merges));
  return merges;
}

uint64_t Residency::edition() {
  const std::lock_guard lock(mutex_);
  uint64_t sum = 0;
  for (const auto& [file, table] : tables_)
    sum += table->edition * (std::hash<std::string>()(file) | 1);
  return sum;
}

void Residency::describe(HotSet& hot) {
  const std::lock_guard lock(mutex_);
  std::multimap<int64_t, const std::string*, std::greater<>> by_use;
  for (const auto& [file, table] : tables_) by_use.emplace(table->oldest_use(), &file);
  for (const auto& [use, file] : by_use) {
    std::ranges::move(tables_.at(*file)->describe(), std::back_inserter(hot.fills));
    hot.files.resize(hot.fills.size(), *file);
  }
}

uint64_t Residency::evict(const std::string& file) {
  const std::lock_guard lock(mutex_);
  const auto entry = tables_.extract(file);
  if (!entry) return 0;
  uint64_t bytes = 0;
  for (const ResidentColumn& column : entry.mapped()->summarise()) bytes += column.bytes;
  return bytes;
}

std::vector<ResidentColumn> Residency::list(uint32_t database) {
  sweep();
  const std::lock_guard lock(mutex_);
  std::vector<ResidentColumn> found;
  for (const auto& [file, table] : tables_) {
    if (table->database != database) continue;
    for (ResidentColumn& column : table->summarise()) {
      if (column.key == kStandIn) continue;
      column.file = file;
      found.push_back(std::move(column));
    }
  }
  return found;
}

}  // namespace offload
