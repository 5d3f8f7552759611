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

namespace offload {

inline constexpr size_t kChunkAlignment = 64;
inline constexpr uint32_t kMaxDictionaryEntries = 2048;
inline constexpr uint32_t kNullEntry = 1U << 30;
inline constexpr uint32_t kUnsureEntry = 1U << 31;
// Kernels may read this far past the end of a string, so that they can compare it by words.
inline constexpr size_t kTextSlack = 64;

struct alignas(kChunkAlignment) ChunkHeader {
  int64_t base;
  int64_t special;
  uint32_t width;
  uint32_t entries;
  uint32_t offsets_at;
  uint32_t bytes_at;
};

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
};

struct ChunkSummary {
  uint32_t bytes = 0;
  // Holds every value of the chunk. Text, or an unsure row, leaves it unbounded.
  IntegerRange range;
};

}  // namespace offload
