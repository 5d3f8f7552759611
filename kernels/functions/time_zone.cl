// One direction of a time zone: what to add to UTC to get local time, or the reverse. The host
// cuts time into equal buckets so narrow that the offset changes at most once in each; see
// src/pg/lower/functions/time_zone_table.cpp.

#define UNKNOWN_ZONE_OFFSET INT_MIN

typedef struct {
  long change;
  // The offset from before the change is in the low half, and the one from then on in the high
  // half.
  long seconds;
} zone_bucket;

typedef struct {
  global const zone_bucket* buckets;
  long first;
  long shift;
  // The last bucket, counted from the first. The outer buckets reach to the ends of time.
  long last;
} zone_table;

// The table of a null or unsure argument is its own slot, which is as long as a header and a
// bucket. So it can be read too, and calls need no branch around them.
INLINE zone_table zone_table_argument(global const argument* slot) {
  const table whole = table_argument(slot);
  global const long* header = (global const long*)whole.start;
  return (zone_table){(global const zone_bucket*)(header + 2), header[0], header[1],
                      max(whole.size / (long)sizeof(zone_bucket) - 2, 0L)};
}

INLINE long zone_offset(const long moment, const zone_table zone, bool* unsure) {
  const long index = clamp(wrapping_subtract(moment >> zone.shift, zone.first), 0L, zone.last);
  // Vectorised loads are slow, so there are only two, and neither waits for the other.
  const zone_bucket bucket = zone.buckets[index];
  const int seconds = moment >= bucket.change ? bucket.seconds >> 32 : bucket.seconds;
  *unsure |= timestamp_is_finite(moment) & (seconds == UNKNOWN_ZONE_OFFSET);
  return seconds;
}

INLINE long zone_convert(const long moment, const zone_table zone, bool* unsure) {
  return timestamp_add_time(moment, zone_offset(moment, zone, unsure) * MICROSECONDS_PER_SECOND,
                            unsure);
}

INLINE long offset_hour(const long seconds) { return (int)seconds / 3600; }
INLINE long offset_minute(const long seconds) { return (int)seconds / 60 % 60; }

// Returns true, but is unsure for a value within `doubtful`, which only PostgreSQL can judge.
INLINE bool doubt_within(const long value, const integer_range doubtful, bool* unsure) {
  *unsure |= within(value, doubtful);
  return true;
}
