// This backend's use of the cluster's history file. Without one, every shape seems new.
#pragma once

#include "optimizer/history_file.h"
#include "pg/compat/base.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

// Returns null if the file cannot be opened.
HistoryFile* history_file();

// A history is the present role's own.
ShapeKey key_of(const PlannedStmt* statement, uint64_t shape);

struct KnownShape {
  QueryHistory history;
  uint64_t epoch = 0;
};
KnownShape look_up_shape(const ShapeKey& key);

// Edits the shape's history, and raises no error of PostgreSQL's. A change that has to wait is made
// with a later one.
void change_shape(const ShapeKey& key, std::function<void(QueryHistory&)> edit);

// Lets the shapes that have waited for resident columns look again.
void note_columns_filled();

}  // namespace offload
