/* number.h: numbers as text. Reading takes what people and spreadsheets write; writing gives one exact form. */
#ifndef WEIR_BASE_NUMBER_H
#define WEIR_BASE_NUMBER_H

#include "base/digits.h"

/* All but the last two go by the text, where it can be read only one way. */
typedef enum weir_decimal_mark {
    WEIR_MARK_USUALLY_POINT, /* 1.234 has a decimal point; 1,234 is ambiguous. */
    WEIR_MARK_UNKNOWN,       /* Both are ambiguous. */
    WEIR_MARK_POINT,
    WEIR_MARK_COMMA,
} weir_decimal_mark;

/* Each returns NULL, or what is wrong, in words that follow the text: "is not a number". */
const char *weir_read_int64(weir_string text, weir_decimal_mark mark, int64_t *out); /* Also 12.0 and 1e3. */
const char *weir_read_decimal(weir_string text, weir_decimal_mark mark, weir_decimal *out);
const char *weir_read_double(weir_string text, weir_decimal_mark mark, double *out); /* Finite. */

/* Of a number that was read with no stated mark: WEIR_MARK_COMMA if nothing else reads it, WEIR_MARK_POINT if its point
 * might have separated thousands, and otherwise WEIR_MARK_UNKNOWN. */
weir_decimal_mark weir_mark_taken_for(weir_string text);

char *weir_write_decimal(char *to, weir_decimal value);
/* The shortest text that reads back the same, or NaN, Infinity or -Infinity. */
char *weir_write_double(char *to, double value);

/* The common case, quickly: an optional minus, digits, and perhaps a point and more digits. */
typedef struct weir_plain_number {
    uint64_t units; /* Below 10^18. */
    unsigned scale;
    bool negative;
} weir_plain_number;

/* Returns the end of what it took, or NULL. It reads up to 8 bytes past that. */
WEIR_INLINE const char *weir_scan_plain(const char *text, weir_plain_number *number) {
    number->negative = *text == '-';
    text += number->negative;
    unsigned count = weir_scan_sixteen(text, &number->units);
    number->scale = 0;
    text += count;
    if (WEIR_UNLIKELY(count == 0)) return NULL;
    if (*text != '.') return text;
    uint64_t fraction;
    number->scale = weir_scan_sixteen(text + 1, &fraction);
    if (WEIR_UNLIKELY(number->scale == 0 || count + number->scale > 18)) return NULL;
    number->units = number->units * weir_powers_of_ten[number->scale] + fraction;
    return text + 1 + number->scale;
}

WEIR_INLINE int64_t weir_plain_units(const weir_plain_number *number) {
    return number->negative ? -(int64_t)number->units : (int64_t)number->units;
}

/* One division of two exact doubles rounds correctly. False if the digits are too many for that. */
WEIR_INLINE bool weir_plain_double(const weir_plain_number *number, double *out) {
    if (WEIR_UNLIKELY(number->units > UINT64_C(1) << 53)) return false;
    double magnitude = (double)(int64_t)number->units / (double)(int64_t)weir_powers_of_ten[number->scale];
    *out = number->negative ? -magnitude : magnitude;
    return true;
}

#endif
