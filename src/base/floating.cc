#include "base/floating.h"

#include <charconv>
#include <dragonbox/dragonbox.h>

weir_scientific weir_double_shortest(double value) {
    auto decimal = jkj::dragonbox::to_decimal(value, jkj::dragonbox::policy::sign::ignore);
    return {decimal.significand, decimal.exponent};
}

bool weir_double_from_chars(const char *text, size_t size, double *out) {
    auto result = std::from_chars(text, text + size, *out);
    return result.ec == std::errc() && result.ptr == text + size;
}
