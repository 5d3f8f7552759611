// The histories of a cluster's query shapes, in a file of bounded size that all backends share.
//
// A shape has four places in it, and takes that of the least valuable other. The file is read and
// written, and not mapped, since a full disk would then crash a backend. It is only ever a hint:
// what is damaged, or of another version, counts as absent.
#pragma once

#include <functional>
#include <vector>

#include "common/posix.h"
#include "optimizer/query_history.h"

namespace offload {

struct ShapeKey {
  uint32_t database = 0;
  uint32_t role = 0;
  uint64_t query_id = 0;
  uint64_t shape = 0;

  bool operator==(const ShapeKey&) const = default;
};

class HistoryFile {
 public:
  struct Entry {
    ShapeKey key;
    int64_t last_run = 0;  // the time of the last run, in seconds since 1970
    QueryHistory history;
  };
  static constexpr size_t kEntries = 8192;

  explicit HistoryFile(Descriptor file) : file_(std::move(file)) {}

  [[nodiscard]] QueryHistory find(const ShapeKey& key) const;
  [[nodiscard]] std::vector<Entry> entries() const;
  // Returns false, and never waits, if another process is changing one of the shape's places.
  bool change(const ShapeKey& key, const std::function<void(QueryHistory&)>& edit);
  void clear();

  // QueryHistory::consult says what the epoch is.
  [[nodiscard]] uint64_t epoch() const;
  void advance_epoch();

 private:
  Descriptor file_;
};

}  // namespace offload
