// The format of a chunk: one column's values for the rows of one batch. kernels/core/columns.cl
// reads it.
//
// Integers: the header, then `value - base` for each row in `width` bytes. The values `special`
// and `special + 1` stand for null and unsure. Every fixed-size type travels as integers.
//
// Text: the header, a dictionary code for each row (none if `width` is 0: row n is entry n),
// `entries + 1` offsets with the state of the entry in their top two bits, then the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "common/kernel_structs.h"

namespace offload {

inline constexpr size_t kChunkAlignment = 64;
inline constexpr uint32_t kMaxDictionaryEntries = UINT16_MAX;
// A longer text would hold up its whole work-group, so it is left to PostgreSQL.
inline constexpr size_t kMaxTextBytes = size_t{256} << 10;
// This byte ends the primary weights in a text's sort key.
inline constexpr char kSortKeySeparator = 1;
inline constexpr uint32_t kNullEntry = 1U << 30;
inline constexpr uint32_t kUnsureEntry = 1U << 31;
// Kernels may read this far past the end of a string, so that they can compare it by words.
inline constexpr size_t kTextSlack = 64;

struct alignas(kChunkAlignment) ChunkHeader : kernel::chunk_header {};

constexpr size_t align_chunk(size_t bytes) {
  return (bytes + kChunkAlignment - 1) / kChunkAlignment * kChunkAlignment;
}

// An inclusive range, empty when low > high.
struct IntegerRange {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();

  [[nodiscard]] bool overlaps(const IntegerRange& other) const {
    return low <= high && other.low <= other.high && low <= other.high && other.low <= high;
  }

  // For a chunk's range. An unbounded one may stand for a value that has no code, such as NaN, and
  // that may satisfy a condition whose `wanted` codes are none.
  [[nodiscard]] bool rules_out(const IntegerRange& wanted) const {
    return *this != IntegerRange{} && !overlaps(wanted);
  }

  bool operator==(const IntegerRange&) const = default;
};

struct ChunkSummary {
  uint32_t bytes = 0;
  // The range holds every value of the chunk. Text, or an unsure row, leaves it unbounded.
  IntegerRange range;
};

}  // namespace offload
