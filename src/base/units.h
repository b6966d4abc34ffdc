/* units.h: durations and sizes as people write them. */
#ifndef WEIR_BASE_UNITS_H
#define WEIR_BASE_UNITS_H

#include <weir/error.h>
#include <weir/values.h>

/* "200ms", "10 s", "1.5min", "2h", "30d", and Flink's other spellings. Fails with WEIR_USAGE. */
weir_status weir_parse_duration(const char *text, weir_duration *out, weir_error *err);
/* "512M", "2 gb", "4096": powers of 1024. Fails with WEIR_USAGE. */
weir_status weir_parse_size(const char *text, uint64_t *out, weir_error *err);

/* Returned by value, so that it can stand in an argument list: weir_duration_text(1500).text */
typedef struct weir_short_text {
    char text[48];
} weir_short_text;

weir_short_text weir_duration_text(weir_duration duration); /* "1.5 s" */
weir_short_text weir_size_text(uint64_t bytes);             /* "12.3 MB" */
weir_short_text weir_count_text(uint64_t count);            /* "1,234,567" */
weir_short_text weir_time_text(weir_time time);             /* "2024-05-01T12:00:00.250Z" */

#endif
