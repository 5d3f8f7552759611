// Intervals, and moving dates and times by them. The three parts are independent: a day is not
// always 24 hours, nor a month 30 days, except in comparisons.

typedef struct {
  long months;
  long days;
  long time;
} interval;

INLINE interval interval_argument(global const argument* slot) {
  return (interval){slot->words[0], slot->words[1], slot->words[2]};
}

INLINE interval interval_of(const long months, const long days, const long time) {
  return (interval){months, days, time};
}

// PostgreSQL 17 and later use the two extreme intervals for the infinities.
INLINE interval interval_finite(const interval a, bool* unsure) {
  *unsure |= ((a.months == INT_MAX) & (a.time == LONG_MAX)) |
             ((a.months == INT_MIN) & (a.time == LONG_MIN));
  return a;
}

INLINE interval time_to_interval(const long time) { return interval_of(0, 0, time); }

INLINE interval time_difference(const long a, const long b) {
  return time_to_interval(wrapping_subtract(a, b));
}

// The difference of two timestamps has whole days apart, with the same sign as the rest.
INLINE interval interval_from_span(const long span) {
  const long days = whole_days(span) + ((span < 0) & (time_of_day(span) != 0));
  return interval_of(0, days, wrapping_subtract(span, days * MICROSECONDS_PER_DAY));
}

INLINE long interval_whole_days(const interval a) {
  return wrapping_add(wrapping_add(wrapping_multiply(a.months, 30), a.days), whole_days(a.time));
}

// Returns a negative number, zero or a positive number, as `a` is below, equal to or above `b`.
INLINE long interval_compare(const interval a, const interval b) {
  const long days = wrapping_subtract(interval_whole_days(a), interval_whole_days(b));
  return days != 0 ? days : time_of_day(a.time) - time_of_day(b.time);
}

INLINE interval interval_add(const interval a, const interval b, bool* unsure) {
  return interval_finite(
      interval_of(int4_add(a.months, b.months, unsure), int4_add(a.days, b.days, unsure),
                  int8_add(a.time, b.time, unsure)),
      unsure);
}

INLINE interval interval_subtract(const interval a, const interval b, bool* unsure) {
  return interval_finite(
      interval_of(int4_subtract(a.months, b.months, unsure), int4_subtract(a.days, b.days, unsure),
                  int8_subtract(a.time, b.time, unsure)),
      unsure);
}

INLINE interval interval_negate(const interval a, bool* unsure) {
  return interval_subtract(time_to_interval(0), a, unsure);
}

// A fraction of a month or day spills into the next part, which is left to PostgreSQL.
INLINE long whole_product(const long count, const double factor, bool* unsure) {
  const double product = count * factor;
  const long whole = float_to_int4(product, unsure);
  *unsure |= whole != product;
  return whole;
}

INLINE interval interval_multiply(const interval a, const double factor, bool* unsure) {
  return interval_finite(
      interval_of(whole_product(a.months, factor, unsure), whole_product(a.days, factor, unsure),
                  float_to_int8(a.time * factor, unsure)),
      unsure);
}

INLINE interval factor_times_interval(const double factor, const interval a, bool* unsure) {
  return interval_multiply(a, factor, unsure);
}

// The flags are literals, which lets the compiler drop the steps for the parts that are zero.
INLINE interval interval_keep_parts(const interval a, const bool months, const bool days) {
  return interval_of(months ? a.months : 0, days ? a.days : 0, a.time);
}

// Months go first, then days, then time, and each step must stay in range.
INLINE long timestamp_add_interval(long moment, const interval by, bool* unsure) {
  if (by.months != 0) moment = timestamp_add_months(moment, by.months, unsure);
  if (by.days != 0) moment = timestamp_add_days(moment, by.days, unsure);
  return timestamp_add_time(moment, by.time, unsure);
}

// Months and days move the local clock, which is turned back into UTC after each.
INLINE long timestamptz_add_interval(long moment, const interval by, const zone_table to_local,
                                     const zone_table to_utc, bool* unsure) {
  if (by.months != 0) {
    const long clock = zone_convert(moment, to_local, unsure);
    moment = zone_convert(timestamp_add_months(clock, by.months, unsure), to_utc, unsure);
  }
  if (by.days != 0) {
    const long clock = zone_convert(moment, to_local, unsure);
    moment = zone_convert(timestamp_add_days(clock, by.days, unsure), to_utc, unsure);
  }
  return timestamp_add_time(moment, by.time, unsure);
}

INLINE long time_add_interval(const long time, const interval by, bool* unsure) {
  return time_of_day(int8_add(time, by.time, unsure));
}

// AT TIME ZONE with an interval uses its whole seconds.
INLINE long interval_as_offset(const interval zone, bool* unsure) {
  *unsure |= (zone.months != 0) | (zone.days != 0);
  return to_int4(zone.time / MICROSECONDS_PER_SECOND, unsure) * MICROSECONDS_PER_SECOND;
}

INLINE long offset_to_local(const interval zone, const long moment, bool* unsure) {
  return timestamp_add_time(moment, interval_as_offset(zone, unsure), unsure);
}

INLINE long offset_to_utc(const interval zone, const long moment, bool* unsure) {
  return timestamp_add_time(moment, -interval_as_offset(zone, unsure), unsure);
}

// A quotient estimated in floating point is much faster than a division, and close enough for any
// stride of 10 milliseconds or more. The remainder shows when it was not.
INLINE long timestamp_bin(const interval stride, const long moment, const long origin,
                          bool* unsure) {
  bool doubt = (stride.months != 0) | !timestamp_is_finite(origin);
  const long width =
      int8_add(int8_multiply(stride.days, MICROSECONDS_PER_DAY, &doubt), stride.time, &doubt);
  const long span = int8_subtract(moment, origin, &doubt);
  doubt |= (width <= 0) | (width > LONG_MAX / 4);
  const long bins = float_to_int8((double)span / (double)max(width, 1L), &doubt);
  long past = wrapping_subtract(span, wrapping_multiply(bins, width));
  past = wrapping_add(past, past < 0 ? width : 0);
  *unsure |= timestamp_is_finite(moment) & (doubt | (past < 0) | (past >= width));
  return timestamp_add_time(moment, wrapping_subtract(0, past), unsure);
}

// Fields of intervals. Each has the sign of the part that it comes from.

INLINE long interval_microseconds(const interval a) { return a.time % MICROSECONDS_PER_MINUTE; }
INLINE long interval_minute(const interval a) { return a.time / MICROSECONDS_PER_MINUTE % 60; }
INLINE long interval_hour(const interval a) { return a.time / MICROSECONDS_PER_HOUR; }
INLINE long interval_day(const interval a) { return a.days; }
INLINE long interval_month(const interval a) { return (int)a.months % 12; }
INLINE long interval_quarter(const interval a) { return (int)a.months % 12 / 3 + 1; }
// Returns the quarter as PostgreSQL 18 and later do, which negate negative months first. The lowest
// number of months stays negative.
INLINE long interval_signed_quarter(const interval a) {
  return a.months == INT_MIN ? 1 : (int)a.months % 12 / 3 + (a.months < 0 ? -1 : 1);
}
INLINE long interval_year(const interval a) { return (int)a.months / 12; }
INLINE long interval_decade(const interval a) { return (int)a.months / 120; }
INLINE long interval_century(const interval a) { return (int)a.months / 1200; }
INLINE long interval_millennium(const interval a) { return (int)a.months / 12000; }

// In an interval's epoch a year has 365.25 days, and each month beyond the whole years 30.
#define SECONDS_PER_INTERVAL_YEAR 31557600L
#define SECONDS_PER_INTERVAL_MONTH 2592000L

// Returns the epoch in microseconds.
INLINE long interval_epoch(const interval a, bool* unsure) {
  const long seconds = interval_year(a) * SECONDS_PER_INTERVAL_YEAR +
                       interval_month(a) * SECONDS_PER_INTERVAL_MONTH + (int)a.days * 86400L;
  return int8_add(int8_multiply(seconds, MICROSECONDS_PER_SECOND, unsure), a.time, unsure);
}

INLINE double interval_epoch_part(const interval a) {
  return a.time / 1e6 + (double)SECONDS_PER_INTERVAL_YEAR * interval_year(a) +
         (double)SECONDS_PER_INTERVAL_MONTH * interval_month(a) + 86400.0 * a.days;
}
