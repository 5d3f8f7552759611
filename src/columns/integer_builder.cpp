#include "columns/integer_builder.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <span>

#include "common/vectorised.h"

namespace offload {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

// Returns 0 for null, 1 for unsure, and more for a value.
constexpr uint64_t marker(int64_t value) {
  return static_cast<uint64_t>(value) - static_cast<uint64_t>(IntegerBuilder::kNull);
}

struct Survey {
  IntegerRange range;
  bool has_markers;
  bool has_unsure;
};

OFFLOAD_VECTORISED Survey survey(std::span<const int64_t> values) {
  int64_t low = kHighest;
  int64_t high = kLowest;
  int64_t nulls = 0;
  int64_t unsure = 0;
  for (const int64_t value : values) {
    const int64_t is_null = -static_cast<int64_t>(value == IntegerBuilder::kNull);
    const int64_t is_unsure = -static_cast<int64_t>(value == IntegerBuilder::kUnsure);
    const int64_t skip = is_null | is_unsure;
    low = std::min(low, (value & ~skip) | (kHighest & skip));
    high = std::max(high, (value & ~skip) | (kLowest & skip));
    nulls |= is_null;
    unsure |= is_unsure;
  }
  return {{low, high}, (nulls | unsure) != 0, unsure != 0};
}

template <typename Code>
[[gnu::always_inline]] inline void pack(std::span<const int64_t> values, uint64_t base,
                                        uint64_t null_code, std::byte* target) {
  Code* __restrict codes = reinterpret_cast<Code*>(target);
  for (const int64_t value : values) {
    *codes++ = static_cast<Code>(marker(value) < 2 ? null_code + marker(value) : value - base);
  }
}

OFFLOAD_VECTORISED void pack(std::span<const int64_t> values, uint32_t width, uint64_t base,
                             uint64_t null_code, std::byte* target) {
  if (width == 1) pack<uint8_t>(values, base, null_code, target);
  if (width == 2) pack<uint16_t>(values, base, null_code, target);
  if (width == 4) pack<uint32_t>(values, base, null_code, target);
}

uint32_t width_for(uint64_t spread, bool has_markers) {
  const uint64_t reserved = has_markers ? 2 : 0;
  if (spread == 0 && !has_markers) return 0;
  if (spread <= UINT8_MAX - reserved) return 1;
  if (spread <= UINT16_MAX - reserved) return 2;
  return spread <= UINT32_MAX - reserved ? 4 : 8;
}

}  // namespace

int64_t* IntegerBuilder::extend(size_t count) {
  if (count_ + count > values_.size()) values_.resize(count_ + count);
  count_ += count;
  return values_.data() + count_ - count;
}

ChunkSummary IntegerBuilder::write(std::byte* target) const {
  const std::span values(values_.data(), count_);
  const Survey found = survey(values);
  const bool has_values = found.range.low <= found.range.high;
  const uint64_t base = has_values ? found.range.low : 0;
  const uint64_t spread = has_values ? found.range.high - base : 0;
  const uint32_t width = width_for(spread, found.has_markers);

  std::byte* codes = target + sizeof(ChunkHeader);
  if (width == sizeof(int64_t)) {
    new (target) ChunkHeader{{0, kNull, width}};
    std::memcpy(codes, values.data(), values.size_bytes());
  } else {
    new (target)
        ChunkHeader{{static_cast<int64_t>(base), static_cast<int64_t>(base + spread + 1), width}};
    pack(values, width, base, spread + 1, codes);
  }
  return {static_cast<uint32_t>(sizeof(ChunkHeader) + align_chunk(count_ * width)),
          found.has_unsure ? IntegerRange{} : found.range};
}

}  // namespace offload
