#include "server/cache/resident_table.h"

#include <algorithm>

#include "server/service/journal.h"

namespace offload {
namespace {

// Each VACUUM after changes adds a small row group to a segment. At this many they are merged.
constexpr size_t kMaxRowGroups = 4;

}  // namespace

std::shared_ptr<ColumnHistory> ResidentTable::column(const ColumnKey& key) {
  std::shared_ptr<ColumnHistory>& history = columns_[key];
  if (!history) history = std::make_shared<ColumnHistory>();
  return history;
}

const std::vector<RowGroupVersion>& ResidentTable::row_groups(uint32_t first_block) const {
  static const std::vector<RowGroupVersion> none;
  const auto found = segments_.find(first_block);
  return found == segments_.end() ? none : found->second;
}

std::shared_ptr<const SegmentDirectory> ResidentTable::directory(uint32_t number) {
  if (const auto known = directories_.find(number); known != directories_.end())
    return known->second;
  const auto directory = std::make_shared<SegmentDirectory>();
  for (uint32_t position = 0; position < SegmentDirectory::kSegments; ++position)
    directory->add(row_groups((number * SegmentDirectory::kSegments + position) * segment_blocks));
  return directories_[number] = directory;
}

void ResidentTable::forget_directory(uint32_t first_block) {
  directories_.erase(first_block / segment_blocks / SegmentDirectory::kSegments);
}

void ResidentTable::apply(RowGroupVersion& version, const Edit& change) {
  forget_directory(version->rows->first_block);
  RowGroup row_group = *version;
  change(row_group);
  const bool is_useless = row_group.kept.empty() || row_group.chunks.empty();
  version = is_useless ? nullptr : std::make_shared<const RowGroup>(std::move(row_group));
}

void ResidentTable::add(RowGroup row_group) {
  forget_directory(row_group.rows->first_block);
  std::vector<RowGroupVersion>& versions = segments_[row_group.rows->first_block];
  for (RowGroupVersion& other : versions) {
    apply(other, [&](RowGroup& older) { older.kept = older.kept - row_group.kept; });
  }
  std::erase(versions, nullptr);
  versions.push_back(std::make_shared<const RowGroup>(std::move(row_group)));
}

void ResidentTable::edit(const RowGroupRows& rows, const Edit& change) {
  std::vector<RowGroupVersion>& versions = segments_[rows.first_block];
  for (RowGroupVersion& version : versions) {
    if (version->rows.get() == &rows) apply(version, change);
  }
  std::erase(versions, nullptr);
}

void ResidentTable::tidy(const SegmentState& segment) {
  const auto found = segments_.find(segment.first_block);
  if (found == segments_.end()) return;
  std::vector<RowGroupVersion>& versions = found->second;
  const size_t before = versions.size();
  PageSet uncovered = segment.all_visible;
  for (RowGroupVersion& version : versions) {
    uncovered = uncovered - version->kept;
    // A map that was read before the row group was made says nothing about it.
    if (segment.map_lsn >= version->map_lsn && !(version->kept - segment.all_visible).empty()) {
      apply(version,
            [&](RowGroup& row_group) { row_group.kept = row_group.kept & segment.all_visible; });
    }
  }
  std::erase_if(versions, [](const RowGroupVersion& version) {
    return !version || version->is_mostly_dead();
  });
  if (versions.size() >= kMaxRowGroups && !uncovered.empty()) {
    std::erase_if(versions, [&](const RowGroupVersion& version) {
      return version->kept.size() < segment.all_visible.size() / (2 * versions.size());
    });
  }
  if (versions.size() != before) forget_directory(segment.first_block);
}

void ResidentTable::truncate(uint32_t blocks) {
  const auto gone = segments_.lower_bound(blocks);
  if (gone != segments_.end()) directories_.clear();
  segments_.erase(gone, segments_.end());
}

bool ResidentTable::evict(const std::function<bool(const ResidentChunk&)>& is_victim,
                          const std::function<bool()>& is_enough) {
  for (auto segment = segments_.rbegin(); segment != segments_.rend(); ++segment) {
    bool has_freed = false;
    for (RowGroupVersion& version : segment->second) {
      if (std::ranges::none_of(version->chunks, is_victim)) continue;
      forget_directory(segment->first);
      if (version.use_count() > 1) continue;
      apply(version, [&](RowGroup& row_group) { std::erase_if(row_group.chunks, is_victim); });
      has_freed = true;
      ++journal::ledger().evictions;
    }
    std::erase(segment->second, nullptr);
    if (has_freed && is_enough()) return true;
  }
  return false;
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
    for (const auto& [first_block, versions] : segments_) {
      for (const RowGroupVersion& version : versions) {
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
