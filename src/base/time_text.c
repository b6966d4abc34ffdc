#include "base/time_text.h"

#include <strings.h>

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/number.h"
#include "base/scanner.h"

static const char not_a_time[] = "is not a time; write one such as 2024-05-01T12:00:00Z, or milliseconds since 1970";
static const char out_of_range[] = "is too far from 1970 for a time";

static bool take_word(weir_scanner *text, const char *word, size_t size) {
    if ((size_t)(text->end - text->at) < size || strncasecmp(text->at, word, size) != 0) return false;
    text->at += size;
    return true;
}

/* Takes up to `most` digits, and returns how many. */
WEIR_INLINE int take_digits(weir_scanner *text, int most, int *value) {
    int count = 0;
    int sum = 0;
#pragma GCC unroll 9
    for (; count < most; count++) {
        if (!weir_is_digit(weir_peek(text))) break;
        sum = sum * 10 + (*text->at++ - '0');
    }
    *value = sum;
    return count;
}

static void skip_spaces(weir_scanner *text) {
    while (weir_skip(text, ' ') || weir_skip_text(text, "\u202F")) continue;
}

/* Numbers since 1970 */

static bool looks_like_a_date(weir_int128 number) {
    if (number >= INT64_C(190000000000) && number < INT64_C(210000000000)) number /= 10000;
    if (number < 19000000 || number >= 21000000) return false;
    int digits = (int)number;
    return weir_date_is_valid((weir_date){digits / 10000, digits / 100 % 100, digits % 100});
}

static const char *why_not_ms(weir_int128 whole, bool has_fraction) {
    if (looks_like_a_date(whole))
        return "may be a date or a count since 1970; write a date as 2024-05-01, or pass --epoch-unit ms";
    if (whole < 0) whole = -whole;
    if (whole >= INT64_C(10000000000000))
        return "is after the year 2286 as milliseconds since 1970; pass --epoch-unit us, ns or ms to say what it "
               "counts";
    if (whole < INT64_C(100000000000) && (has_fraction || whole >= 100000000))
        return "may be seconds or milliseconds since 1970; pass --epoch-unit s or --epoch-unit ms";
    return NULL;
}

static const char *read_epoch(weir_string text, weir_epoch_unit unit, weir_time *out) {
    weir_decimal number;
    if (weir_read_decimal(text, WEIR_MARK_USUALLY_POINT, &number) != NULL) return not_a_time;
    weir_int128 units = weir_decimal_units(number);
    unsigned scale = weir_decimal_scale(number);
    if (scale > 18) return not_a_time;
    if (scale == 0 && units < INT64_MAX && units > INT64_MIN) {
        int64_t whole;
        const char *problem = weir_read_int64(text, WEIR_MARK_USUALLY_POINT, &whole);
        if (problem != NULL) return problem;
    }
    weir_int128 divisor = weir_wide_power_of_ten(scale);
    if (unit == WEIR_EPOCH_UNKNOWN) {
        const char *problem = why_not_ms(units / divisor, units % divisor != 0);
        if (problem != NULL) return problem;
    }
    if (unit == WEIR_EPOCH_S) units *= 1000;
    divisor *= unit == WEIR_EPOCH_NS ? 1000000 : unit == WEIR_EPOCH_US ? 1000 : 1;
    weir_int128 ms = units / divisor - (units % divisor < 0);
    if (ms > INT64_MAX || ms < INT64_MIN) return out_of_range;
    *out = (weir_time)ms;
    return NULL;
}

/* Dates */

static bool take_month_name(weir_scanner *text, int *month) {
    static const char *const names[] = {"january", "february", "march",     "april",   "may",      "june",
                                        "july",    "august",   "september", "october", "november", "december"};
    if (weir_is_digit(weir_peek(text))) return false;
    for (*month = 1; *month <= 12; ++*month) {
        const char *name = names[*month - 1];
        if (take_word(text, name, strlen(name)) || take_word(text, name, 3)) return true;
    }
    return false;
}

static const char *order_day_and_month(int first, int second, weir_date_order order, weir_date *date) {
    if (order == WEIR_ORDER_UNKNOWN) {
        if (first != second && first <= 12 && second <= 12)
            return "is ambiguous: the day or the month may come first; pass --date-order dmy or --date-order mdy";
        order = first > 12 ? WEIR_DAY_FIRST : WEIR_MONTH_FIRST;
    }
    date->day = order == WEIR_DAY_FIRST ? first : second;
    date->month = order == WEIR_DAY_FIRST ? second : first;
    return NULL;
}

static const char *take_last_year(weir_scanner *text, weir_date *date) {
    int year;
    int count = take_digits(text, 4, &year);
    date->year = year;
    if (count == 2) return "has a year of two digits; write all four";
    return count == 4 ? NULL : not_a_time;
}

static const char *take_date(weir_scanner *text, weir_date_order order, weir_date *date) {
    bool negative = weir_skip(text, '-');
    bool is_signed = negative || weir_skip(text, '+');
    if (!is_signed && take_month_name(text, &date->month)) { /* May 1, 2024 */
        if (!weir_skip(text, ' ') || take_digits(text, 2, &date->day) == 0) return not_a_time;
        weir_skip(text, ',');
        return weir_skip(text, ' ') ? take_last_year(text, date) : not_a_time;
    }
    int first;
    int count = take_digits(text, 9, &first);
    char separator = weir_peek(text);
    if (count == 8 && !is_signed && separator == 'T') {
        *date = (weir_date){first / 10000, first / 100 % 100, first % 100};
        return NULL;
    }
    if (count == 0 || !(weir_skip(text, '-') || weir_skip(text, '/') || weir_skip(text, '.') || weir_skip(text, ' ')))
        return not_a_time;
    bool named = take_month_name(text, &date->month);
    if ((!named && take_digits(text, 2, &date->month) == 0) || !weir_skip(text, separator)) return not_a_time;
    if (!named && separator == ' ') return not_a_time;
    if (count == 4 || (is_signed && count > 4)) {
        date->year = negative ? -first : first;
        return take_digits(text, 2, &date->day) > 0 ? NULL : not_a_time;
    }
    if (count > 2 || is_signed) return not_a_time;
    date->day = first;
    const char *problem = take_last_year(text, date);
    return problem != NULL || named ? problem : order_day_and_month(first, date->month, order, date);
}

/* Clocks and offsets */

static bool take_clock(weir_scanner *text, int *ms) {
    int hour;
    int minute;
    int second = 0;
    int fraction = 0;
    if (take_digits(text, 2, &hour) == 0) return false;
    bool colons = weir_skip(text, ':');
    if (take_digits(text, 2, &minute) != 2) return false;
    if (colons ? weir_skip(text, ':') : weir_is_digit(weir_peek(text))) {
        if (take_digits(text, 2, &second) != 2) return false;
        if (weir_skip(text, '.') || weir_skip(text, ',')) {
            int count = take_digits(text, 3, &fraction);
            if (count == 0) return false;
            fraction *= (int)weir_powers_of_ten[3 - count];
            while (weir_is_digit(weir_peek(text))) text->at++;
        }
    }
    skip_spaces(text);
    char half = (char)(weir_peek(text) | 0x20);
    if ((half == 'a' && take_word(text, "am", 2)) || (half == 'p' && take_word(text, "pm", 2))) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + (half == 'p' ? 12 : 0);
        skip_spaces(text);
    }
    *ms = ((hour * 60 + minute) * 60 + second) * 1000 + fraction;
    /* 24:00 ends a day, and a leap second counts as the next one. */
    return (hour < 24 || *ms == WEIR_DAY_MS) && minute < 60 && (second < 60 || (second == 60 && minute % 15 == 14));
}

static bool take_offset(weir_scanner *text, int *ms) {
    *ms = 0;
    if (weir_skip(text, 'Z') || weir_skip(text, 'z')) return true;
    if ((take_word(text, "utc", 3) || take_word(text, "gmt", 3)) && text->at == text->end) return true;
    bool negative = weir_skip(text, '-');
    int hours;
    int minutes;
    if (!(negative || weir_skip(text, '+')) || take_digits(text, 2, &hours) != 2) return false;
    bool colon = weir_skip(text, ':');
    int count = take_digits(text, 2, &minutes);
    *ms = (hours * 60 + minutes) * (negative ? -60000 : 60000);
    return (count == 2 || (count == 0 && !colon)) && hours <= 18 && minutes < 60;
}

static const char *place_in_zone(const weir_time_style *style, weir_time *time) {
    if (style->zone_is_missing)
        return "names no time zone, and the job's calendar windows depend on it; pass --time-zone, such as "
               "--time-zone UTC";
    if (style->zone.rules == NULL) return NULL;
    switch (weir_zone_instant(style->zone, *time, time)) {
    case WEIR_LOCAL_SKIPPED: return "is a time that the clocks of --time-zone skip; check the zone, or add an offset";
    case WEIR_LOCAL_REPEATED: return "is ambiguous: the clocks of --time-zone show it twice; add its offset, as +01:00";
    default: return NULL;
    }
}

/* Flattened, so that the scanner stays in registers. */
__attribute__((flatten)) const char *weir_read_time(weir_string text, const weir_time_style *style, weir_time *out) {
    if (text.size == 0) return not_a_time;
    weir_scanner rest = weir_scanner_of(text);
    weir_date date;
    const char *problem = take_date(&rest, style->order, &date);
    if (problem != NULL) return problem == not_a_time ? read_epoch(text, style->unit, out) : problem;
    if (!weir_date_is_valid(date)) return "is not a date of the calendar";
    int clock = 0;
    int offset = 0;
    if (rest.at < rest.end) {
        weir_skip(&rest, ',');
        if (!weir_skip(&rest, 'T') && !weir_skip(&rest, 't') && !weir_skip(&rest, ' ')) return not_a_time;
        skip_spaces(&rest);
        if (!take_clock(&rest, &clock)) return not_a_time;
    }
    bool has_offset = rest.at < rest.end;
    if (has_offset && (!take_offset(&rest, &offset) || rest.at < rest.end))
        return "ends in something other than Z or an offset such as +01:00";
    weir_int128 ms = (weir_int128)weir_days_of_date(date) * WEIR_DAY_MS + clock - offset;
    if (ms > INT64_MAX || ms < INT64_MIN) return out_of_range;
    *out = (weir_time)ms;
    return has_offset ? NULL : place_in_zone(style, out);
}

static char *write_pair(char *to, char before, unsigned value) {
    to[0] = before;
    to[1] = (char)('0' + value / 10);
    to[2] = (char)('0' + value % 10);
    return to + 3;
}

char *weir_write_time(char *to, weir_time time) {
    weir_date date = weir_date_of_days(weir_floor_divide(time, WEIR_DAY_MS));
    unsigned ms = (unsigned)((time % WEIR_DAY_MS + WEIR_DAY_MS) % WEIR_DAY_MS);
    if (date.year < 0 || date.year > 9999) *to++ = date.year < 0 ? '-' : '+';
    uint32_t year = (uint32_t)(date.year < 0 ? -date.year : date.year);
    to = year > 9999 ? weir_write_uint64(to, year) : weir_write_padded(to, year, 4);
    to = write_pair(write_pair(to, '-', (unsigned)date.month), '-', (unsigned)date.day);
    to = write_pair(write_pair(write_pair(to, 'T', ms / 3600000), ':', ms / 60000 % 60), ':', ms / 1000 % 60);
    if (ms % 1000 != 0) {
        *to = '.';
        to = weir_write_padded(to + 1, ms % 1000, 3);
    }
    *to = 'Z';
    return to + 1;
}
