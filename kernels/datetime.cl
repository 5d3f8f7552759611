// Dates are days and timestamps microseconds since 2000-01-01. The lowest and highest value of
// each type are its infinities.

#define MICROSECONDS_PER_DAY 86400000000L
#define FIRST_DATE (-2451545L)
#define END_DATE 2145031949L
#define END_TIMESTAMP_DATE 106751983L

INLINE bool date_is_finite(const long date) { return (date != INT_MIN) & (date != INT_MAX); }
INLINE bool timestamp_is_finite(const long moment) {
  return (moment != LONG_MIN) & (moment != LONG_MAX);
}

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

INLINE long date_to_timestamp(const long date, bool* unsure) {
  *unsure |= date_is_finite(date) & (date >= END_TIMESTAMP_DATE);
  return date == INT_MIN   ? LONG_MIN
         : date == INT_MAX ? LONG_MAX
                           : wrapping_multiply(date, MICROSECONDS_PER_DAY);
}

INLINE long floor_divide(const long a, const long divisor) {
  return a / divisor - (a % divisor < 0);
}

INLINE long timestamp_to_date(const long moment) {
  return moment == LONG_MIN   ? INT_MIN
         : moment == LONG_MAX ? INT_MAX
                              : floor_divide(moment, MICROSECONDS_PER_DAY);
}
