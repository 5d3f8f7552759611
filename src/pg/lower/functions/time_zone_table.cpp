#include "pg/lower/functions/time_zone_table.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "pg/compat/border.h"

extern "C" {
#include <utils/datetime.h>
}

namespace offload {
namespace {

// Beyond these two years, a table knows a zone's offset only if it never changes there.
constexpr Timestamp kYear1800 = -73048 * USECS_PER_DAY;
constexpr Timestamp kYear2100 = 36525 * USECS_PER_DAY;

// A bucket spans 2^shift microseconds, from 13 days to 9 years.
constexpr int kNarrowestShift = 40;
constexpr int kWidestShift = 48;
constexpr int32_t kUnknownOffset = std::numeric_limits<int32_t>::min();

constexpr size_t kMaxCachedTables = 32;

constexpr pg_time_t kUnixTimeOf2000 =
    pg_time_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;

struct Transition {
  Timestamp at;
  int64_t before;  // the offset, in microseconds east of Greenwich
  int64_t after;
};

std::optional<Transition> next_transition(pg_tz* rules, Timestamp after) {
  const pg_time_t start = after / USECS_PER_SEC + kUnixTimeOf2000;
  pg_time_t at = 0;
  long offsets[2] = {};
  int is_summer = 0;
  const int found =
      pg_next_dst_boundary(&start, &offsets[0], &is_summer, &at, &offsets[1], &is_summer, rules);
  if (found < 0) throw std::runtime_error("could not read the time zone's transitions");
  if (found == 0) return std::nullopt;
  // The last transition may lie beyond the last timestamp.
  const pg_time_t seconds = std::min(at - kUnixTimeOf2000, END_TIMESTAMP / USECS_PER_SEC);
  return Transition{seconds * USECS_PER_SEC, offsets[0] * USECS_PER_SEC,
                    offsets[1] * USECS_PER_SEC};
}

int32_t offset_at(const TimeZone& zone, Toward toward, Timestamp moment) {
  const char* abbreviation = zone.abbreviation.empty() ? nullptr : zone.abbreviation.c_str();
  return pg::call([&] {
    pg_tm clock{};
    fsec_t fraction = 0;
    if (toward == Toward::Utc) {
      timestamp2tm(moment, nullptr, &clock, &fraction, nullptr, nullptr);
      return abbreviation == nullptr
                 ? DetermineTimeZoneOffset(&clock, zone.rules)
                 : DetermineTimeZoneAbbrevOffset(&clock, abbreviation, zone.rules);
    }
    if (abbreviation != nullptr) {
      return -DetermineTimeZoneAbbrevOffsetTS(moment, abbreviation, zone.rules, &clock.tm_isdst);
    }
    int west = 0;
    timestamp2tm(moment, &west, &clock, &fraction, nullptr, zone.rules);
    return -west;
  });
}

// Every time at which the offset can change, in order. From local time, PostgreSQL takes the first
// transition after the same time a day earlier, and asks on which side of it each reading falls.
std::vector<Timestamp> possible_changes(pg_tz* rules, Toward toward, Timestamp from, Timestamp to) {
  std::vector<Timestamp> times;
  for (auto next = next_transition(rules, from - kMaxZoneOffset);
       next && next->at < to + kMaxZoneOffset; next = next_transition(rules, next->at)) {
    if (toward == Toward::Local) {
      // An abbreviation that its zone no longer lists goes by the local clock, so it changes as
      // soon as that first shows a repeated time.
      times.insert(times.end(), {next->at, next->at + next->after - next->before});
    } else {
      times.insert(times.end(),
                   {next->at + next->before, next->at + next->after, next->at + USECS_PER_DAY});
    }
  }
  std::erase_if(times, [&](Timestamp time) { return time <= from || time >= to; });
  std::ranges::sort(times);
  return times;
}

// Steps for all of time. The first has no start.
std::vector<OffsetStep> known_steps(const TimeZone& zone, Toward toward) {
  std::vector<OffsetStep> steps = offset_steps(zone, toward, kYear1800, kYear2100);
  const auto first = next_transition(zone.rules, MIN_TIMESTAMP - kMaxZoneOffset);
  if (first && first->at < kYear1800 + kMaxZoneOffset) {
    steps.insert(steps.begin(), {DT_NOBEGIN, kUnknownOffset});
  }
  if (next_transition(zone.rules, kYear2100 - kMaxZoneOffset)) {
    steps.push_back({kYear2100, kUnknownOffset});
  }
  return steps;
}

int widest_shift(std::span<const OffsetStep> changes) {
  int shift = kWidestShift;
  const auto share_bucket = [&](const OffsetStep& one, const OffsetStep& next) {
    return one.from >> shift == next.from >> shift;
  };
  while (shift > kNarrowestShift &&
         std::ranges::adjacent_find(changes, share_bucket) != changes.end()) {
    --shift;
  }
  return shift;
}

struct ZoneHeader {
  int64_t first_bucket;
  int64_t shift;
};

struct Bucket {
  Timestamp change;
  int32_t before;
  int32_t after;
};

std::vector<std::byte> build_table(const std::vector<OffsetStep>& steps) {
  const std::span<const OffsetStep> changes = std::span(steps).subspan(1);
  const int shift = widest_shift(changes);
  const int64_t first = changes.empty() ? 0 : changes.front().from >> shift;
  // The last bucket stands for all later times, so it must not be one with two changes.
  const int64_t last = changes.empty() ? 0 : (changes.back().from >> shift) + 1;

  std::vector<std::byte> table;
  const auto append = [&](const auto& part) {
    const auto bytes = std::as_bytes(std::span(&part, 1));
    table.insert(table.end(), bytes.begin(), bytes.end());
  };
  append(ZoneHeader{first, shift});
  int32_t seconds = steps.front().seconds;
  auto next = changes.begin();
  for (int64_t index = first; index <= last; ++index) {
    Bucket bucket{0, seconds, seconds};
    for (int count = 0; next != changes.end() && next->from >> shift == index; ++next, ++count) {
      seconds = next->seconds;
      if (count == 0) bucket.change = next->from;
      bucket.after = count == 0 ? seconds : kUnknownOffset;
    }
    append(bucket);
  }
  return table;
}

}  // namespace

std::vector<OffsetStep> offset_steps(const TimeZone& zone, Toward toward, Timestamp from,
                                     Timestamp to) {
  std::vector<OffsetStep> steps{{from, offset_at(zone, toward, from)}};
  for (const Timestamp time : possible_changes(zone.rules, toward, from, to)) {
    const int32_t seconds = offset_at(zone, toward, time);
    if (seconds != steps.back().seconds) steps.push_back({time, seconds});
  }
  return steps;
}

std::span<const std::byte> zone_table(const TimeZone& zone, Toward toward) {
  // PostgreSQL neither frees nor reloads a zone's rules, so their address identifies them.
  static std::map<std::tuple<pg_tz*, std::string, Toward>, std::vector<std::byte>> tables;
  const std::tuple key{zone.rules, zone.abbreviation, toward};
  if (const auto found = tables.find(key); found != tables.end()) return found->second;
  if (tables.size() == kMaxCachedTables) tables.clear();
  return tables.emplace(key, build_table(known_steps(zone, toward))).first->second;
}

}  // namespace offload
