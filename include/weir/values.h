/* values.h: the C types of fields that are not plain numbers. */
#ifndef WEIR_VALUES_H
#define WEIR_VALUES_H

#include <string.h>
#include <weir/common.h>

/* UTF-8 text, borrowed and not NUL-terminated. Weir copies it when it is stored or emitted. */
typedef struct weir_string {
    const char *data;
    size_t size;
} weir_string;

/* Raw bytes, borrowed likewise. */
typedef struct weir_bytes {
    const uint8_t *data;
    size_t size;
} weir_bytes;

/* An exact number of up to 35 digits, 35 of them at most after the point. It keeps its scale: 1.50 prints as 1.50, and
 * equals 1.5. All-zero bytes are 0. The 128 bits hold the signed digits times 256, plus the scale. */
typedef struct weir_decimal {
    uint64_t low;
    int64_t high;
} weir_decimal;

typedef int64_t weir_time;     /* Milliseconds since 1970-01-01T00:00:00Z. */
typedef int64_t weir_duration; /* Milliseconds. */

#define WEIR_TIME_MIN INT64_MIN
#define WEIR_TIME_MAX INT64_MAX
#define WEIR_SECONDS(count) ((weir_duration)((count)*INT64_C(1000)))
#define WEIR_MINUTES(count) ((weir_duration)((count)*INT64_C(60000)))
#define WEIR_HOURS(count) ((weir_duration)((count)*INT64_C(3600000)))
#define WEIR_DAYS(count) ((weir_duration)((count)*INT64_C(86400000)))

/* printf("user " WEIR_STRING_FORMAT, WEIR_STRING_ARGS(in->user_id)) */
#define WEIR_STRING_FORMAT "%.*s"
#define WEIR_STRING_ARGS(string) (int)(string).size, (string).data

static inline weir_string weir_text(const char *text) {
    return (weir_string){text, strlen(text)};
}

static inline bool weir_string_equal(weir_string a, weir_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool weir_string_is(weir_string string, const char *text) {
    return weir_string_equal(string, weir_text(text));
}

/* Byte order: negative, zero or positive. */
WEIR_API int weir_string_compare(weir_string a, weir_string b);
/* Without ASCII white space at either end. */
WEIR_API weir_string weir_string_trim(weir_string string);
/* Cuts `*rest` at its first `separator` and gives the part before it. False once all parts were given. */
WEIR_API bool weir_string_split(weir_string *rest, char separator, weir_string *part);

#endif
