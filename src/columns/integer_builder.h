#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "columns/chunk.h"

namespace offload {

// Collects a column's values, then writes them in the narrowest width that holds their spread.
class IntegerBuilder {
 public:
  static constexpr int64_t kNull = std::numeric_limits<int64_t>::min() + 1;
  static constexpr int64_t kUnsure = kNull + 1;

  // A value that happens to equal a marker is left to PostgreSQL.
  static constexpr int64_t known(int64_t value) { return value == kNull ? kUnsure : value; }

  // Returns room for `count` more values, each to be set to known(...), kNull or kUnsure.
  int64_t* extend(size_t count);

  [[nodiscard]] size_t max_bytes() const {
    return sizeof(ChunkHeader) + align_chunk(count_ * sizeof(int64_t));
  }

  // `target` is aligned as a chunk and holds max_bytes().
  ChunkSummary write(std::byte* target) const;

  void clear() { count_ = 0; }

 private:
  std::vector<int64_t> values_;
  size_t count_ = 0;
};

}  // namespace offload
