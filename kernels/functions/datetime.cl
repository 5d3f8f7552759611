// Dates are days and timestamps microseconds since 2000-01-01. The lowest and highest value of
// each type are its infinities. A time is microseconds since midnight, up to a whole day.

#define MICROSECONDS_PER_SECOND 1000000L
#define MICROSECONDS_PER_MINUTE 60000000L
#define MICROSECONDS_PER_HOUR 3600000000L
#define MICROSECONDS_PER_DAY 86400000000L
#define SECONDS_FROM_1970_TO_2000 946684800L
#define MICROSECONDS_FROM_1970_TO_2000 (SECONDS_FROM_1970_TO_2000 * MICROSECONDS_PER_SECOND)
#define FIRST_DATE (-JULIAN_DAY_OF_2000)
#define END_DATE 2145031949L
#define END_TIMESTAMP_DATE 106751983L
#define FIRST_TIMESTAMP (FIRST_DATE * MICROSECONDS_PER_DAY)
#define END_TIMESTAMP (END_TIMESTAMP_DATE * MICROSECONDS_PER_DAY)

INLINE bool date_is_finite(const long date) { return (date != INT_MIN) & (date != INT_MAX); }
INLINE bool timestamp_is_finite(const long moment) {
  return (moment != LONG_MIN) & (moment != LONG_MAX);
}
INLINE bool timestamp_is_in_range(const long moment) {
  return (moment >= FIRST_TIMESTAMP) & (moment < END_TIMESTAMP);
}

// Rounds down, without a 64-bit division. A day is 2^13 * 10546875 microseconds, and what is left
// after the shift fits a double. Aiming at the middle of the day keeps every quotient 4.7e-8 from
// a tie, twice the greatest rounding error. Adding 1.5 * 2^52 converts both ways.
INLINE long whole_days(const long microseconds) {
  const double ticks = as_double((microseconds >> 13) + as_long(0x1.8p52)) - 0x1.8p52;
  return as_long((ticks - 5273437.0) * (1.0 / 10546875.0) + 0x1.8p52) - as_long(0x1.8p52);
}

INLINE long time_of_day(const long moment) {
  return wrapping_subtract(moment, wrapping_multiply(whole_days(moment), MICROSECONDS_PER_DAY));
}

INLINE uint whole_seconds(const long time) { return (uint)(time >> 6) / 15625; }

// `unit` is a literal that divides a second, or a number of seconds.
INLINE long time_past(const long time, const long unit) {
  const uint fraction = (uint)time - whole_seconds(time) * (uint)MICROSECONDS_PER_SECOND;
  if (unit < MICROSECONDS_PER_SECOND) return fraction % (uint)unit;
  return whole_seconds(time) % (uint)(unit / MICROSECONDS_PER_SECOND) * MICROSECONDS_PER_SECOND +
         fraction;
}

// Dates

INLINE long date_add_days(const long date, const long days, bool* unsure) {
  const long moved = wrapping_add(date, days);
  *unsure |= date_is_finite(date) & ((moved < FIRST_DATE) | (moved >= END_DATE));
  return date_is_finite(date) ? moved : date;
}

INLINE long date_subtract_days(const long date, const long days, bool* unsure) {
  return date_add_days(date, wrapping_subtract(0, days), unsure);
}

INLINE long date_difference(const long a, const long b, bool* unsure) {
  *unsure |= !date_is_finite(a) | !date_is_finite(b);
  return wrapping_subtract(a, b);
}

// Casts

INLINE long date_to_timestamp(const long date, bool* unsure) {
  *unsure |= date_is_finite(date) & (date >= END_TIMESTAMP_DATE);
  return date == INT_MIN   ? LONG_MIN
         : date == INT_MAX ? LONG_MAX
                           : wrapping_multiply(date, MICROSECONDS_PER_DAY);
}

INLINE long timestamp_to_date(const long moment) {
  return moment == LONG_MIN ? INT_MIN : moment == LONG_MAX ? INT_MAX : whole_days(moment);
}

INLINE long timestamp_from_epoch(const double seconds, bool* unsure) {
  const double microseconds = rint((seconds - SECONDS_FROM_1970_TO_2000) * 1e6);
  const bool fits = (microseconds > (double)FIRST_TIMESTAMP) & (microseconds < 9.2e18);
  *unsure |= !fits;
  return (long)(fits ? microseconds : 0.0);
}

// Timestamps. Whatever moves one leaves an infinity as it is.

INLINE long timestamp_add_time(const long moment, const long time, bool* unsure) {
  bool overflows = false;
  const long moved = int8_add(moment, time, &overflows);
  *unsure |= timestamp_is_finite(moment) & (overflows | !timestamp_is_in_range(moved));
  return timestamp_is_finite(moment) ? moved : moment;
}

INLINE long date_add_time(const long date, const long time, bool* unsure) {
  return timestamp_add_time(date_to_timestamp(date, unsure), time, unsure);
}

INLINE long timestamp_move_to(const long moment, const long date, const long time, bool* unsure) {
  *unsure |= timestamp_is_finite(moment) & ((date < FIRST_DATE) | (date >= END_TIMESTAMP_DATE));
  const long moved = wrapping_add(wrapping_multiply(date, MICROSECONDS_PER_DAY), time);
  return timestamp_is_finite(moment) ? moved : moment;
}

INLINE long timestamp_add_days(const long moment, const long days, bool* unsure) {
  return timestamp_move_to(moment, wrapping_add(whole_days(moment), days), time_of_day(moment),
                           unsure);
}

INLINE long timestamp_add_months(const long moment, const long months, bool* unsure) {
  const long date = whole_days(moment);
  const calendar_date from = calendar_of(date);
  // The calendar holds every timestamp with room to spare, but wraps around beyond that.
  const long number = wrapping_add(month_number(from.year, from.month), months);
  const bool wraps = (number < 12) | (number > month_number(300000, 1));
  return timestamp_move_to(moment, wraps ? END_DATE : date_add_months(date, months),
                           time_of_day(moment), unsure);
}

INLINE long timestamp_span(const long a, const long b, bool* unsure) {
  *unsure |= !timestamp_is_finite(a) | !timestamp_is_finite(b);
  return int8_subtract(a, b, unsure);
}

// `clock` is the moment in local time.
INLINE long timestamp_truncate(const long moment, const long clock, const long unit, bool* unsure) {
  return timestamp_add_time(moment, -time_past(time_of_day(clock), unit), unsure);
}

// Fields of times and timestamps. The functions that read a date are in calendar.cl.

INLINE long time_hour(const long time) { return whole_seconds(time) / 3600; }
INLINE long time_minute(const long time) { return whole_seconds(time) / 60 % 60; }
INLINE long time_microseconds(const long time) { return time_past(time, MICROSECONDS_PER_MINUTE); }

INLINE long date_epoch(const long date) {
  return wrapping_add(wrapping_multiply(date, 86400), SECONDS_FROM_1970_TO_2000);
}

INLINE bool epoch_fits(const long moment) {
  return moment < LONG_MAX - MICROSECONDS_FROM_1970_TO_2000;
}

// Returns the epoch in microseconds. PostgreSQL rounds the values that do not fit.
INLINE long timestamp_epoch(const long moment, bool* unsure) {
  *unsure |= (moment == LONG_MIN) | !epoch_fits(moment);
  return wrapping_add(moment, MICROSECONDS_FROM_1970_TO_2000);
}

// date_part's results, rounded at the same steps as PostgreSQL's.

INLINE double timestamp_epoch_part(const long moment) {
  return (epoch_fits(moment) ? (double)wrapping_add(moment, MICROSECONDS_FROM_1970_TO_2000)
                             : (double)moment + MICROSECONDS_FROM_1970_TO_2000) /
         1e6;
}

INLINE double time_epoch_part(const long time) { return time / 1e6; }

INLINE double seconds_part(const long microseconds) {
  return (int)microseconds / 1000000 + (int)microseconds % 1000000 / 1e6;
}

INLINE double milliseconds_part(const long microseconds) {
  return (int)microseconds / 1000000 * 1e3 + (int)microseconds % 1000000 / 1e3;
}

INLINE double timestamp_julian_part(const long moment) {
  const long time = time_of_day(moment);
  const double seconds = whole_seconds(time) + time_past(time, MICROSECONDS_PER_SECOND) / 1e6;
  return date_julian(whole_days(moment)) + seconds / 86400.0;
}

INLINE double part_or_infinity(const double part, const long moment) {
  return timestamp_is_finite(moment) ? part : moment < 0 ? -INFINITY : INFINITY;
}

// extract's result is a numeric, whose infinities are left to PostgreSQL.
INLINE long field_if_finite(const long field, const bool is_finite, bool* unsure) {
  *unsure |= !is_finite;
  return field;
}
