#include "server/cache/resident_table.h"

#include <algorithm>

#include "server/service/journal.h"

namespace offload {
namespace {

// A scan merges small row groups of a segment once that has so many.
constexpr size_t kManyRowGroups = 4;
constexpr size_t kSmallRowGroupPages = 64;
// The fill worker reads a segment again if so many of its pages have changed, or if any has and it
// is no longer written to.
constexpr size_t kManyBreaks = 16;
constexpr std::chrono::seconds kQuietTime(60);

// Each dead page splits a task, and each later row group adds one.
size_t breaks_in(const std::vector<RowGroupVersion>& row_groups) {
  size_t breaks = 0;
  for (const RowGroupVersion& row_group : row_groups) {
    breaks += row_group->rows->stamps.size() - row_group->kept.size() +
              (row_group->rows->use != row_groups.front()->rows->use ? 1 : 0);
  }
  return breaks;
}

}  // namespace

std::shared_ptr<ColumnHistory> ResidentTable::column(const ColumnKey& key) {
  std::shared_ptr<ColumnHistory>& history = columns_[key];
  if (!history) history = std::make_shared<ColumnHistory>();
  return history;
}

const std::vector<RowGroupVersion>& ResidentTable::row_groups(SegmentNumber segment) const {
  static const std::vector<RowGroupVersion> none;
  const auto found = segments_.find(segment);
  return found == segments_.end() ? none : found->second.row_groups;
}

std::shared_ptr<const SegmentDirectory> ResidentTable::directory(uint32_t number) {
  if (const auto known = directories_.find(number); known != directories_.end())
    return known->second;
  const auto directory = std::make_shared<SegmentDirectory>();
  for (uint32_t position = 0; position < SegmentDirectory::kSegments; ++position)
    directory->add(row_groups(number * SegmentDirectory::kSegments + position));
  return directories_[number] = directory;
}

void ResidentTable::forget_directory(SegmentNumber segment) {
  directories_.erase(segment / SegmentDirectory::kSegments);
}

void ResidentTable::remove_dropped(SegmentNumber segment) {
  std::vector<RowGroupVersion>& versions = segments_[segment].row_groups;
  if (std::erase(versions, nullptr) != 0) {
    ++edition;
    forget_directory(segment);
  }
  if (versions.empty()) segments_.erase(segment);
}

void ResidentTable::apply(RowGroupVersion& version, const Edit& change) {
  forget_directory(version->rows->first_block / kSegmentBlocks);
  RowGroup row_group = *version;
  change(row_group);
  edition += row_group.chunks.size() != version->chunks.size() ? 1 : 0;
  const bool is_useless = row_group.kept.empty() || row_group.chunks.empty();
  version = is_useless ? nullptr : std::make_shared<const RowGroup>(std::move(row_group));
}

// The changes are all of one segment.
void ResidentTable::forget_pages(std::span<const PageChange> changes) {
  const auto segment = segments_.find(changes.front().block / kSegmentBlocks);
  if (segment == segments_.end()) return;
  for (RowGroupVersion& version : segment->second.row_groups) {
    const RowGroupRows& rows = *version->rows;
    PageSet lost;
    for (const auto& [block, lsn] : changes) {
      if (version->kept.contains(block - rows.first_block) &&
          rows.stamps[rows.position_of(block)].lsn < lsn)
        lost.add(block - rows.first_block);
    }
    if (!lost.empty())
      apply(version, [&](RowGroup& row_group) { row_group.kept = row_group.kept - lost; });
  }
  segment->second.changed_at = Clock::now();
  remove_dropped(segment->first);
}

void ResidentTable::catch_up(const TableChanges& changes, bool is_shared) {
  current_until_ = std::max(current_until_, changes.until);
  if (!is_shared) recent_changes_.clear();
  for (auto first = changes.pages.begin(); first != changes.pages.end();) {
    const auto end = std::find_if(first, changes.pages.end(), [&](const PageChange& change) {
      return change.block / kSegmentBlocks != first->block / kSegmentBlocks;
    });
    forget_pages({std::exchange(first, end), end});
  }
  for (const auto& [block, lsn] :
       is_shared ? std::span(changes.pages) : std::span<const PageChange>())
    recent_changes_[block] = std::max(recent_changes_[block], lsn);

  // VACUUM may have cut off pages whose rows were deleted.
  std::vector<std::vector<PageChange>> cut_off;
  for (auto segment = segments_.lower_bound(changes.blocks / kSegmentBlocks);
       segment != segments_.end(); ++segment) {
    for (const RowGroupVersion& version : segment->second.row_groups) {
      std::vector<PageChange> pages;
      for (const uint32_t block : version->kept.blocks(version->rows->first_block)) {
        if (block >= changes.blocks) pages.push_back({block, changes.until});
      }
      if (!pages.empty()) cut_off.push_back(std::move(pages));
    }
  }
  for (const std::vector<PageChange>& pages : cut_off) forget_pages(pages);
}

void ResidentTable::add(RowGroup row_group) {
  const RowGroupRows& rows = *row_group.rows;
  PageSet stale;
  for (auto change = recent_changes_.lower_bound(rows.first_block);
       change != recent_changes_.end() && change->first - rows.first_block < kSegmentBlocks;
       ++change) {
    const auto& [block, lsn] = *change;
    if (rows.pages.contains(block - rows.first_block) &&
        rows.stamps[rows.position_of(block)].lsn < lsn)
      stale.add(block - rows.first_block);
  }
  row_group.kept = row_group.kept - stale;
  if (row_group.kept.empty()) return;

  const SegmentNumber number = rows.first_block / kSegmentBlocks;
  Segment& segment = segments_[number];
  for (RowGroupVersion& other : segment.row_groups) {
    if (!(other->kept & row_group.kept).empty())
      apply(other, [&](RowGroup& older) { older.kept = older.kept - row_group.kept; });
  }
  segment.row_groups.push_back(std::make_shared<const RowGroup>(std::move(row_group)));
  segment.changed_at = Clock::now();
  ++edition;
  forget_directory(number);
  remove_dropped(number);
}

void ResidentTable::edit(const RowGroupRows& rows, const Edit& change) {
  for (RowGroupVersion& version : segments_[rows.first_block / kSegmentBlocks].row_groups) {
    if (version->rows.get() == &rows) apply(version, change);
  }
  remove_dropped(rows.first_block / kSegmentBlocks);
}

// As in a binary counter, a small row group joins only at least as many other pages. So a page is
// read again only a few times, however often its neighbours change.
void ResidentTable::tidy(SegmentNumber segment, const PageSet& existing) {
  const auto found = segments_.find(segment);
  if (found == segments_.end()) return;
  std::multimap<size_t, RowGroupVersion*> by_size;
  PageSet to_read = existing;
  for (RowGroupVersion& version : found->second.row_groups) {
    if (version->is_mostly_dead()) {
      version = nullptr;
      continue;
    }
    to_read = to_read - version->kept;
    by_size.emplace(version->kept.size(), &version);
  }
  size_t pages = to_read.size();
  for (const auto& [size, version] : by_size) {
    if (by_size.size() < kManyRowGroups || size > std::min(pages, kSmallRowGroupPages)) break;
    pages += size;
    *version = nullptr;
  }
  remove_dropped(segment);
}

bool ResidentTable::evict(const std::function<bool(const ResidentChunk&)>& is_victim,
                          const std::function<bool()>& is_enough) {
  for (auto after = segments_.end(); after != segments_.begin();) {
    const SegmentNumber number = std::prev(after)->first;
    bool has_freed = false;
    for (RowGroupVersion& version : std::prev(after)->second.row_groups) {
      if (std::ranges::none_of(version->chunks, is_victim)) continue;
      forget_directory(number);
      if (version.use_count() > 1) continue;
      apply(version, [&](RowGroup& row_group) { std::erase_if(row_group.chunks, is_victim); });
      has_freed = true;
      ++journal::ledger().evictions;
    }
    remove_dropped(number);
    if (has_freed && is_enough()) return true;
    after = segments_.lower_bound(number);
  }
  return false;
}

std::vector<Fill> ResidentTable::fills_of(
    FillReason reason, const std::function<bool(const Segment&)>& is_wanted) const {
  std::map<std::set<const ColumnHistory*>, std::vector<SegmentNumber>> alike;
  for (const auto& [number, segment] : segments_) {
    if (!is_wanted(segment)) continue;
    std::set<const ColumnHistory*> columns;
    for (const RowGroupVersion& version : segment.row_groups) {
      for (const ResidentChunk& chunk : version->chunks) columns.insert(chunk.column.get());
    }
    alike[columns].push_back(number);
  }
  std::vector<Fill> fills;
  for (auto& [columns, numbers] : alike) {
    Fill& fill = fills.emplace_back(Fill{reason, "", database, relation, {}, std::move(numbers)});
    for (const auto& [key, history] : columns_) {
      if (columns.contains(history.get()) && key != ColumnKey{}) fill.columns.push_back(key);
    }
  }
  return fills;
}

std::vector<Fill> ResidentTable::describe() const {
  return fills_of(FillReason::Restart, [](const Segment&) { return true; });
}

std::vector<Fill> ResidentTable::take_merges() {
  if (!was_scanned) return {};
  const Clock::time_point quiet_since = Clock::now() - kQuietTime;
  bool has_more_later = false;
  std::vector<Fill> merges = fills_of(FillReason::Merge, [&](const Segment& segment) {
    const size_t breaks = breaks_in(segment.row_groups);
    const bool is_due = breaks >= (segment.changed_at < quiet_since ? 1 : kManyBreaks);
    has_more_later = has_more_later || (breaks != 0 && !is_due);
    return is_due;
  });
  was_scanned = has_more_later && merges.empty();
  return merges;
}

int64_t ResidentTable::oldest_use() const {
  int64_t oldest = INT64_MAX;
  for (const auto& [key, history] : columns_) {
    if (history.use_count() > 1) oldest = std::min(oldest, history->last_use);
  }
  return oldest;
}

bool ResidentTable::forget_columns_unused_since(int64_t use) {
  std::erase_if(columns_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->last_use < use;
  });
  return !columns_.empty();
}

std::vector<ResidentColumn> ResidentTable::summarise() const {
  std::vector<ResidentColumn> found;
  for (const auto& [key, history] : columns_) {
    ResidentColumn column{.relation = relation, .key = key, .hits = history->hits};
    for (const auto& [number, segment] : segments_) {
      for (const RowGroupVersion& version : segment.row_groups) {
        const ResidentChunk* chunk = version->find(history.get());
        if (chunk == nullptr) continue;
        column.rows += version->rows->rows_in(version->kept);
        column.bytes += chunk->memory->bytes();
      }
    }
    if (column.bytes > 0) found.push_back(std::move(column));
  }
  return found;
}

}  // namespace offload
