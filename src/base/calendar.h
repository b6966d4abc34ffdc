/* calendar.h: dates of the Gregorian calendar, and days since 1970-01-01.
 * Both conversions count years from March, so that a leap day ends its year, in cycles of 400 years. */
#ifndef WEIR_BASE_CALENDAR_H
#define WEIR_BASE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

enum { WEIR_DAY_MS = 86400000, WEIR_CYCLE_DAYS = 146097, WEIR_DAYS_BEFORE_1970 = 719468 };

typedef struct weir_date {
    int64_t year;
    int month; /* From 1. */
    int day;   /* From 1. */
} weir_date;

/* Rounds down. `divisor` is positive. */
static inline int64_t weir_floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline bool weir_date_is_valid(weir_date date) {
    if (date.month < 1 || date.month > 12 || date.day < 1) return false;
    if (date.month != 2) return date.day <= 30 + ((date.month + date.month / 8) & 1);
    return date.day <= 28 + (date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0));
}

static inline int64_t weir_days_of_date(weir_date date) {
    int64_t year = date.year - (date.month < 3);
    int64_t leap_days = weir_floor_divide(year, 4) - weir_floor_divide(year, 100) + weir_floor_divide(year, 400);
    int months = date.month < 3 ? date.month + 9 : date.month - 3;
    return year * 365 + leap_days + (months * 153 + 2) / 5 + date.day - 1 - WEIR_DAYS_BEFORE_1970;
}

static inline weir_date weir_date_of_days(int64_t days) {
    int64_t quarters = (days + WEIR_DAYS_BEFORE_1970) * 4 + 3;
    int64_t century = weir_floor_divide(quarters, WEIR_CYCLE_DAYS);
    int in_century = (int)(quarters - century * WEIR_CYCLE_DAYS) | 3;
    int in_year = in_century % 1461 / 4;
    int months = (in_year * 5 + 2) / 153;
    return (weir_date){century * 100 + in_century / 1461 + (months >= 10), months >= 10 ? months - 9 : months + 3,
                       in_year - (months * 153 + 2) / 5 + 1};
}

#endif
