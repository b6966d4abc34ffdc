/* The calls of <weir/arithmetic.h>, and weir_numbered. */
#include <inttypes.h>

#include "base/decimal.h"
#include "base/number.h"
#include "state/call.h"

typedef struct decimal_text {
    char text[WEIR_NUMBER_ROOM];
} decimal_text;

static decimal_text text_of(weir_decimal value) {
    decimal_text out;
    *weir_write_decimal(out.text, value) = '\0';
    return out;
}

static weir_decimal too_long(weir_context *ctx, weir_decimal a, char operation, weir_decimal b) {
    weir_reject(ctx, "%s %c %s needs more than the 35 digits that a decimal holds; round with weir_decimal_round",
                text_of(a).text, operation, text_of(b).text);
    return (weir_decimal){0};
}

static weir_decimal without_last_zeros(weir_decimal value) {
    weir_int128 units = weir_decimal_units(value);
    unsigned scale = weir_decimal_scale(value);
    for (; scale > 0 && units % 10 == 0; scale--) units /= 10;
    weir_decimal_pack(units, scale, &value);
    return value;
}

/* Gives up zeros after the point, where that makes it fit. */
static bool fit(weir_int128 units, unsigned scale, weir_decimal *out) {
    for (; !weir_decimal_pack(units, scale, out); units /= 10, scale--)
        if (scale == 0 || units % 10 != 0) return false;
    return true;
}

/* `scale` is no less than the value's own. */
static bool units_at(weir_decimal value, unsigned scale, weir_int128 *units) {
    *units = weir_decimal_units(value);
    unsigned shift = scale - weir_decimal_scale(value);
    if (shift == 0) return true;
    return shift <= WEIR_DECIMAL_DIGITS && !__builtin_mul_overflow(*units, weir_wide_power_of_ten(shift), units);
}

static bool add(weir_decimal a, weir_decimal b, weir_decimal *sum) {
    unsigned scale = WEIR_MAX(weir_decimal_scale(a), weir_decimal_scale(b));
    weir_int128 left;
    weir_int128 right;
    return units_at(a, scale, &left) && units_at(b, scale, &right) && !__builtin_add_overflow(left, right, &left) &&
           fit(left, scale, sum);
}

weir_decimal weir_decimal_add_wide(weir_context *ctx, weir_decimal a, weir_decimal b) {
    weir_decimal sum;
    if (add(a, b, &sum) || add(without_last_zeros(a), without_last_zeros(b), &sum)) return sum;
    return too_long(ctx, a, '+', b);
}

weir_decimal weir_decimal_subtract(weir_context *ctx, weir_decimal a, weir_decimal b) {
    weir_decimal_pack(-weir_decimal_units(b), weir_decimal_scale(b), &b);
    return weir_decimal_add(ctx, a, b);
}

static bool multiply(weir_decimal a, weir_decimal b, weir_decimal *product) {
    weir_int128 units;
    return !__builtin_mul_overflow(weir_decimal_units(a), weir_decimal_units(b), &units) &&
           fit(units, weir_decimal_scale(a) + weir_decimal_scale(b), product);
}

weir_decimal weir_decimal_multiply(weir_context *ctx, weir_decimal a, weir_decimal b) {
    weir_decimal product;
    if (multiply(a, b, &product) || multiply(without_last_zeros(a), without_last_zeros(b), &product)) return product;
    return too_long(ctx, a, '*', b);
}

static weir_int128 magnitude_of(weir_decimal value) {
    return value.high < 0 ? -weir_decimal_units(value) : weir_decimal_units(value);
}

static bool divide(weir_decimal a, weir_decimal b, unsigned scale, weir_decimal *out) {
    if (scale > WEIR_DECIMAL_DIGITS) return false;
    weir_int128 dividend = magnitude_of(a);
    weir_int128 divisor = magnitude_of(b);
    int shift = (int)(scale + weir_decimal_scale(b)) - (int)weir_decimal_scale(a);
    /* A divisor past 128 bits is over twice any dividend, so the quotient rounds to zero. */
    if (shift < 0 && __builtin_mul_overflow(divisor, weir_wide_power_of_ten((unsigned)-shift), &divisor))
        return weir_decimal_pack(0, scale, out);
    weir_int128 quotient = dividend / divisor;
    weir_int128 rest = dividend % divisor;
    for (; shift > 0; shift--) {
        if (quotient >= weir_wide_power_of_ten(WEIR_DECIMAL_DIGITS)) return false;
        quotient = quotient * 10 + rest * 10 / divisor;
        rest = rest * 10 % divisor;
    }
    if (rest * 2 > divisor || (rest * 2 == divisor && quotient % 2 != 0)) quotient++;
    return weir_decimal_pack((a.high < 0) != (b.high < 0) ? -quotient : quotient, scale, out);
}

weir_decimal weir_decimal_divide(weir_context *ctx, weir_decimal a, weir_decimal b, unsigned scale) {
    weir_decimal quotient = {0};
    if (weir_decimal_units(b) == 0)
        weir_reject(ctx, "%s is divided by zero", text_of(a).text);
    else if (!divide(a, b, scale, &quotient))
        weir_reject(ctx, "%s / %s to %u places needs more than the 35 digits that a decimal holds", text_of(a).text,
                    text_of(b).text, scale);
    return quotient;
}

weir_decimal weir_decimal_round(weir_context *ctx, weir_decimal value, unsigned scale) {
    weir_decimal rounded = {0};
    if (!divide(value, weir_decimal_of(1, 0), scale, &rounded))
        weir_reject(ctx, "%s to %u places needs more than the 35 digits that a decimal holds", text_of(value).text,
                    scale);
    return rounded;
}

int weir_decimal_compare(weir_decimal a, weir_decimal b) {
    unsigned scale = WEIR_MAX(weir_decimal_scale(a), weir_decimal_scale(b));
    weir_int128 left;
    weir_int128 right;
    /* One that overflows at the other's scale is the farther from zero. */
    if (!units_at(a, scale, &left)) return a.high < 0 ? -1 : 1;
    if (!units_at(b, scale, &right)) return b.high < 0 ? 1 : -1;
    return (left > right) - (left < right);
}

double weir_decimal_to_double(weir_decimal value) {
    weir_int128 magnitude = magnitude_of(value);
    weir_plain_number plain = {(uint64_t)magnitude, weir_decimal_scale(value), value.high < 0};
    double result = 0;
    if (magnitude <= INT64_MAX && plain.scale <= 18 && weir_plain_double(&plain, &result)) return result;
    weir_read_double(weir_text(text_of(value).text), WEIR_MARK_POINT, &result);
    return result;
}

weir_string weir_decimal_text(weir_context *ctx, weir_decimal value) {
    char *text = weir_scratch(ctx, WEIR_NUMBER_ROOM);
    if (text == NULL) return weir_text("");
    return (weir_string){text, (size_t)(weir_write_decimal(text, value) - text)};
}

int64_t weir_int64_overflow(weir_context *ctx, int64_t a, char operation, int64_t b) {
    weir_reject(ctx, "%" PRId64 " %c %" PRId64 " does not fit in an int64; use a decimal", a, operation, b);
    return 0;
}

weir_string weir_numbered(weir_context *ctx, const char *prefix, uint64_t number) {
    size_t size = 0;
    uint64_t head = 0;
    for (; size < sizeof head && prefix[size] != '\0'; size++) head |= (uint64_t)(uint8_t)prefix[size] << size * 8;
    if (WEIR_UNLIKELY(size == sizeof head)) size = strlen(prefix);
    size_t room = size + (number < 100000000 ? 8 : 24);
    char *text = weir_arena_alloc(weir_call_of(ctx)->scratch, room);
    if (WEIR_UNLIKELY(text == NULL)) {
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
        return weir_text("");
    }
    /* One store for a short name, since loads that span two recent stores stall. */
    if (WEIR_LIKELY(size < sizeof head && number < weir_powers_of_ten[sizeof head - size])) {
        uint64_t digits;
        unsigned count = weir_count_digits(number);
        weir_write_padded((char *)&digits, (uint32_t)number, count);
        head |= digits << size * 8;
        memcpy(text, &head, sizeof head);
        return (weir_string){text, size + count};
    }
    memcpy(text, &head, sizeof head);
    if (WEIR_UNLIKELY(size > sizeof head)) memcpy(text, prefix, size);
    return (weir_string){text, (size_t)(weir_write_uint64(text + size, number) - text)};
}
