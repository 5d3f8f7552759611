#include "pg/choice/cluster_history.h"

#include "pg/client/runtime_folder.h"
#include "pg/compat/border.h"

extern "C" {
#include <miscadmin.h>
#include <storage/fd.h>
}

namespace offload {
namespace {

constexpr size_t kMaxWaitingChanges = 64;

std::optional<HistoryFile> opened_history;

}  // namespace

HistoryFile* history_file() {
  if (opened_history) return &*opened_history;
  Descriptor file = open_cluster_file("history");
  return file && pg::call(AcquireExternalFD) ? &opened_history.emplace(std::move(file)) : nullptr;
}

ShapeKey key_of(const PlannedStmt* statement, uint64_t shape) {
  return {MyDatabaseId, GetUserId(), static_cast<uint64_t>(statement->queryId), shape};
}

KnownShape look_up_shape(const ShapeKey& key) {
  const HistoryFile* file = history_file();
  return file != nullptr ? KnownShape{file->find(key), file->epoch()} : KnownShape{};
}

void change_shape(const ShapeKey& key, std::function<void(QueryHistory&)> edit) {
  static std::vector<std::pair<ShapeKey, std::function<void(QueryHistory&)>>> waiting;
  if (!opened_history) return;
  if (waiting.size() < kMaxWaitingChanges) waiting.emplace_back(key, std::move(edit));
  std::erase_if(waiting, [](const auto& change) {
    return opened_history->change(change.first, change.second);
  });
}

void note_columns_filled() {
  if (HistoryFile* file = history_file()) file->advance_epoch();
}

}  // namespace offload
