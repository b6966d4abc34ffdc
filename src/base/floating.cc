#include "base/floating.h"

#include <charconv>
#include <dragonbox/dragonbox.h>

weir_scientific weir_double_shortest(double value) {
    namespace policy = jkj::dragonbox::policy;
    auto decimal = jkj::dragonbox::to_decimal(value, policy::sign::ignore, policy::trailing_zero::ignore);
    return {decimal.significand, decimal.exponent};
}

bool weir_double_from_chars(const char *text, size_t size, double *out) {
    auto result = std::from_chars(text, text + size, *out);
    return result.ec == std::errc() && result.ptr == text + size;
}
