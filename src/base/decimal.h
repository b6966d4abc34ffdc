/* decimal.h: the inside of a weir_decimal: whole `units`, of which the last `scale` digits follow the point. */
#ifndef WEIR_BASE_DECIMAL_H
#define WEIR_BASE_DECIMAL_H

#include <weir/arithmetic.h>

#include "base/digits.h"

__extension__ typedef __int128 weir_int128;
__extension__ typedef unsigned __int128 weir_uint128;

/* Up to 10^38. */
static inline weir_int128 weir_wide_power_of_ten(unsigned exponent) {
    if (exponent < 20) return weir_powers_of_ten[exponent];
    return (weir_int128)weir_powers_of_ten[19] * weir_powers_of_ten[exponent - 19];
}

static inline weir_int128 weir_decimal_units(weir_decimal value) {
    return (weir_int128)((weir_uint128)value.high << 64 | value.low) >> 8;
}

static inline unsigned weir_decimal_scale(weir_decimal value) {
    return (uint8_t)value.low;
}

/* False if it has too many digits. */
static inline bool weir_decimal_pack(weir_int128 units, unsigned scale, weir_decimal *out) {
    const weir_int128 limit = (weir_int128)INT64_C(100000000000000000) * INT64_C(1000000000000000000);
    if (scale > WEIR_DECIMAL_DIGITS || units >= limit || units <= -limit) return false;
    *out = (weir_decimal){(uint64_t)units << 8 | scale, (int64_t)(units >> 56)};
    return true;
}

#endif
