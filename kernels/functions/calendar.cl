// The proleptic Gregorian calendar. A date counts days from 2000-01-01, and year 0 is 1 BC.
//
// The arithmetic is unsigned, 32 bits wide and divides only by constants, so that it vectorises.
// It counts from 1 March of a year that precedes every date and starts a 400-year cycle; with March
// first, a leap day is the last of its year.

#define CALENDAR_FIRST_YEAR (-6000)
#define CALENDAR_DAYS_BEFORE_2000 2921880U
#define DAYS_PER_400_YEARS 146097U
#define JULIAN_DAY_OF_2000 2451545L

typedef struct {
  int year;
  uint month;
  uint day;
} calendar_date;

INLINE uint days_from_march(const uint months) { return (153 * months + 2) / 5; }

INLINE calendar_date calendar_of(const long date) {
  const uint days = (uint)date + CALENDAR_DAYS_BEFORE_2000;
  const uint in_cycle = days % DAYS_PER_400_YEARS;
  const uint centuries = (4 * in_cycle + 3) / DAYS_PER_400_YEARS;
  const uint in_century = in_cycle - 36524 * centuries;
  const uint years = (4 * in_century + 3) / 1461;
  const uint in_year = in_century - 1461 * years / 4;
  const uint months = (5 * in_year + 2) / 153;
  const bool is_next_year = months >= 10;
  const int year = days / DAYS_PER_400_YEARS * 400 + centuries * 100 + years + is_next_year;
  return (calendar_date){year + CALENDAR_FIRST_YEAR, is_next_year ? months - 9 : months + 3,
                         in_year - days_from_march(months) + 1};
}

// Months are numbered from January of the calendar's first year.
INLINE uint month_number(const int year, const uint month) {
  return (uint)(year - CALENDAR_FIRST_YEAR) * 12 + month - 1;
}

INLINE long first_of_month(const uint number) {
  const uint years = (number - 2) / 12;
  const uint leap_days = years / 4 - years / 100 + years / 400;
  return (int)(365 * years + leap_days + days_from_march((number - 2) % 12) -
               CALENDAR_DAYS_BEFORE_2000);
}

// A day that the new month lacks becomes its last.
INLINE long date_add_months(const long date, const long months) {
  const calendar_date from = calendar_of(date);
  const uint number = month_number(from.year, from.month) + (uint)months;
  return min(first_of_month(number) + from.day, first_of_month(number + 1)) - 1;
}

// Returns the start of the date's period. Periods have `months` months, and one starts in January
// of `first_year`, 0 or 1.
INLINE long date_start_of_period(const long date, const long months, const long first_year) {
  const calendar_date from = calendar_of(date);
  const uint number = month_number(from.year, from.month);
  return first_of_month(number - (number - 12 * (uint)first_year) % (uint)months);
}

// The calendar's first day is a Wednesday.
INLINE long date_dow(const long date) { return ((uint)date + CALENDAR_DAYS_BEFORE_2000 + 3) % 7; }
INLINE long date_isodow(const long date) { return date_dow(date - 1) + 1; }
INLINE long date_start_of_week(const long date) { return date - date_dow(date - 1); }

INLINE long date_day(const long date) { return calendar_of(date).day; }
INLINE long date_month(const long date) { return calendar_of(date).month; }
INLINE long date_quarter(const long date) { return (calendar_of(date).month + 2) / 3; }
INLINE long date_doy(const long date) { return date - date_start_of_period(date, 12, 0) + 1; }
INLINE long date_julian(const long date) { return date + JULIAN_DAY_OF_2000; }

// Years, centuries and millennia count from 1 in both directions.
INLINE long era_ordinal(const long date, const uint years) {
  const int ordinal = (uint)(calendar_of(date).year - CALENDAR_FIRST_YEAR + years - 1) / years +
                      CALENDAR_FIRST_YEAR / (int)years;
  return ordinal - (ordinal <= 0);
}

INLINE long date_year(const long date) { return era_ordinal(date, 1); }
INLINE long date_century(const long date) { return era_ordinal(date, 100); }
INLINE long date_millennium(const long date) { return era_ordinal(date, 1000); }
INLINE long date_decade(const long date) {
  return (int)((uint)(calendar_of(date).year - CALENDAR_FIRST_YEAR) / 10) +
         CALENDAR_FIRST_YEAR / 10;
}

// An ISO week belongs to the year of its Thursday.
INLINE long date_isoyear(const long date) { return date_year(date_start_of_week(date) + 3); }
INLINE long date_week(const long date) {
  return (uint)(date_doy(date_start_of_week(date) + 3) + 6) / 7;
}
