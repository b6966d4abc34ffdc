#include <math.h>

#include "base/decimal.h"
#include "base/floating.h"
#include "base/number.h"

/* clang-format off */
const uint64_t weir_powers_of_ten[20] = {
    1U, 10U, 100U, 1000U, 10000U, 100000U, 1000000U, 10000000U, 100000000U, 1000000000U, 10000000000U, 100000000000U,
    1000000000000U, 10000000000000U, 100000000000000U, 1000000000000000U, 10000000000000000U, 100000000000000000U,
    1000000000000000000U, 10000000000000000000U};
/* clang-format on */

/* `scale` is at most 19. */
WEIR_INLINE char *write_fixed(char *to, uint64_t whole, uint64_t units, unsigned scale) {
    to = weir_write_uint64(to, whole);
    if (scale == 0) return to;
    *to = '.';
    return weir_write_digits(to + 1, units - whole * weir_powers_of_ten[scale], scale);
}

static char *write_wide(char *to, weir_uint128 units, unsigned scale) {
    char reversed[WEIR_NUMBER_ROOM];
    unsigned count = 0;
    scale = WEIR_MIN(scale, WEIR_DECIMAL_DIGITS);
    for (; units != 0 || count <= scale; units /= 10) reversed[count++] = (char)('0' + units % 10);
    while (count > 0) {
        if (count == scale) *to++ = '.';
        *to++ = reversed[--count];
    }
    return to;
}

WEIR_INLINE char *write_units(char *to, weir_uint128 units, unsigned scale) {
    if (WEIR_UNLIKELY(units > UINT64_MAX || scale > 19)) return write_wide(to, units, scale);
    uint64_t narrow = (uint64_t)units;
    /* Most money has cents, and dividing by a constant is a multiplication. */
    if (scale == 2) return write_fixed(to, narrow / 100, narrow, 2);
    return write_fixed(to, narrow / weir_powers_of_ten[scale], narrow, scale);
}

char *weir_write_decimal(char *to, weir_decimal value) {
    weir_int128 units = weir_decimal_units(value);
    *to = '-';
    return write_units(to + (units < 0), units < 0 ? -(weir_uint128)units : (weir_uint128)units,
                       weir_decimal_scale(value));
}

/* Like JavaScript, it takes an exponent outside 1e-6 to 1e21. */
static char *write_any_double(char *to, weir_scientific number) {
    for (; number.digits % 10 == 0; number.digits /= 10) number.exponent++;
    char digits[WEIR_NUMBER_ROOM];
    int count = (int)(weir_write_uint64(digits, number.digits) - digits);
    int leading = number.exponent + count - 1;
    if (leading < -6 || leading >= 21) {
        to = write_units(to, number.digits, (unsigned)count - 1);
        *to = 'e';
        return weir_write_int64(to + 1, leading);
    }
    if (number.exponent < 0) return write_units(to, number.digits, (unsigned)-number.exponent);
    return write_units(to, number.digits * (weir_uint128)weir_wide_power_of_ten((unsigned)number.exponent), 0);
}

char *weir_write_double(char *to, double value) {
    if (WEIR_UNLIKELY(isnan(value))) return stpcpy(to, "NaN");
    *to = '-';
    to += signbit(value) != 0;
    double magnitude = fabs(value);
    if (WEIR_UNLIKELY(magnitude == 0 || isinf(magnitude))) return stpcpy(to, magnitude == 0 ? "0" : "Infinity");
    weir_scientific number = weir_double_shortest(magnitude);
    unsigned scale = (unsigned)-number.exponent;
    if (WEIR_UNLIKELY(scale - 1 >= 16)) return write_any_double(to, number);

    /* Whole numbers this small are all doubles, so none lies between a double and its shortest digits. */
    uint64_t whole = (uint64_t)(int64_t)magnitude;
    uint64_t fraction = (number.digits - whole * weir_powers_of_ten[scale]) * weir_powers_of_ten[16 - scale];
    /* Sums have few digits or many, unpredictably, so all sixteen are written and the last zeros left behind. */
    to = weir_write_uint64(to, whole);
    *to = '.';
    return to + 31 - __builtin_clz(weir_write_sixteen(to + 1, fraction) << 2 | 1);
}
