/* time_text.h: times as text. docs/formats.md lists the forms that are read. */
#ifndef WEIR_BASE_TIME_TEXT_H
#define WEIR_BASE_TIME_TEXT_H

#include "base/digits.h"
#include "base/zone.h"

typedef enum weir_date_order { WEIR_ORDER_UNKNOWN, WEIR_DAY_FIRST, WEIR_MONTH_FIRST } weir_date_order;
typedef enum weir_epoch_unit {
    WEIR_EPOCH_UNKNOWN,
    WEIR_EPOCH_S,
    WEIR_EPOCH_MS,
    WEIR_EPOCH_US,
    WEIR_EPOCH_NS,
} weir_epoch_unit;

/* What settles a text that could mean several times. All-zero is the default. */
typedef struct weir_time_style {
    weir_date_order order;
    weir_epoch_unit unit;
    weir_zone zone;
    bool zone_is_missing; /* Refuses a time that names no zone. */
} weir_time_style;

/* Returns NULL, or what is wrong, in words that follow the text. Parts of a millisecond are dropped. */
const char *weir_read_time(weir_string text, const weir_time_style *style, weir_time *out);

/* ISO 8601 in UTC, with milliseconds unless they are zero. */
char *weir_write_time(char *to, weir_time time);

/* Whether weir_read_time is sure to take this number for milliseconds when no unit is given. */
static inline bool weir_is_plainly_ms(uint64_t number) {
    return number - UINT64_C(210000000000) < UINT64_C(10000000000000) - UINT64_C(210000000000) || number < 19000000;
}

#endif
