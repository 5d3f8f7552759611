// A time zone's offsets, read off PostgreSQL's own conversions so that gaps and overlaps are
// resolved as it resolves them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "pg/compat/base.h"

extern "C" {
#include <datatype/timestamp.h>
#include <pgtime.h>
}

namespace offload {

struct TimeZone {
  pg_tz* rules;
  // The zone's abbreviation, if it is one whose meaning has changed, such as MSK. `rules` then has
  // its history.
  std::string abbreviation;
};

// This bound is more than any zone's offset: a POSIX-style one may be a week from Greenwich.
inline constexpr int64_t kMaxZoneOffset = 8 * USECS_PER_DAY;

enum class Toward : uint8_t { Local, Utc };

// From this time on, a conversion adds so many seconds.
struct OffsetStep {
  Timestamp from;
  int32_t seconds;
};

// The step in force at `from`, and each change before `to`. Both lie at least twice
// kMaxZoneOffset inside the range of timestamps.
std::vector<OffsetStep> offset_steps(const TimeZone& zone, Toward toward, Timestamp from,
                                     Timestamp to);

// A `zone_table` of kernels/functions/time_zone.cl, valid until the next call.
std::span<const std::byte> zone_table(const TimeZone& zone, Toward toward);

}  // namespace offload
