#include "server/cache/residency.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace offload {
namespace {

// For how long the uses of a column that is not resident are remembered: an hour.
constexpr int64_t kHistoryMicroseconds = 3'600'000'000;
const ColumnKey kStandIn;

// PostgreSQL empties a file when it drops it, and unlinks it at a later checkpoint.
bool is_gone(const std::string& file) {
  std::error_code failure;
  return std::filesystem::file_size(file, failure) == 0 ||
         failure == std::errc::no_such_file_or_directory;
}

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

TableUse Residency::open(const CachedTable& description) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ResidentTable>& table = tables_[description.file];
  if (!table) table = std::make_shared<ResidentTable>();
  table->database = description.database;
  table->relation = description.relation;
  table->segment_blocks = description.segment_blocks;
  if (description.use != 0) table->truncate(description.blocks);
  latest_use_ = std::max(latest_use_, description.use);

  TableUse use{table, {}, description.use};
  for (const ColumnKey& key : description.columns) use.columns.push_back(table->column(key));
  if (use.columns.empty()) use.stand_in = table->column(kStandIn);
  for (const auto& column : use.kept_columns()) {
    if (use.use > column->last_use) column->previous_use = std::exchange(column->last_use, use.use);
  }
  return use;
}

Offers Residency::find(const TableUse& use, const FindResident& request, Pins& pins) {
  const std::lock_guard lock(mutex_);
  Offers found = make_offers(use, request, pins);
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
  std::vector<std::shared_ptr<Allocation>> allocations;
  for (const size_t bytes : sizes) {
    std::shared_ptr<Allocation> allocation = arena_.allocate(bytes);
    if (!allocation) allocation = allocate_by_evicting(use, bytes);
    use.table->was_refused = !allocation;
    if (!allocation) return {};
    allocations.push_back(std::move(allocation));
  }
  return allocations;
}

std::shared_ptr<Allocation> Residency::allocate_by_evicting(const TableUse& use, size_t bytes) {
  const int64_t horizon = eviction_horizon(use);
  std::multimap<int64_t, ResidentTable*> by_age;
  for (const auto& [file, table] : tables_) {
    if (table->oldest_use() < horizon) by_age.emplace(table->oldest_use(), table.get());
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

std::array<cl::Buffer, kMemories> Residency::buffers() {
  const std::lock_guard lock(mutex_);
  return arena_.buffers();
}

size_t Residency::reserved_bytes() {
  const std::lock_guard lock(mutex_);
  return arena_.reserved_bytes();
}

void Residency::set_budget(size_t bytes) {
  const std::lock_guard lock(mutex_);
  arena_.set_budget(bytes);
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
  const unsigned excess = arena_.memories_over_budget();
  if (excess == 0) return;
  for (const auto& [file, table] : tables_) {
    table->evict(
        [&](const ResidentChunk& chunk) {
          return (excess >> chunk.memory->slab().memory() & 1) != 0;
        },
        [] { return false; });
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
