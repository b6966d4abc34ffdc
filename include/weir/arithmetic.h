/* arithmetic.h: exact sums and products. A result that does not fit fails the record; nothing wraps or rounds unasked.
 */
#ifndef WEIR_ARITHMETIC_H
#define WEIR_ARITHMETIC_H

#include <weir/context.h>

/* Operands are decimals or integers. The result is a decimal if either is one, and otherwise an int64. */
#define weir_add(ctx, a, b) WEIR_EXACT(add, WEIR_UNIQUE, WEIR_UNIQUE, ctx, a, b)
#define weir_subtract(ctx, a, b) WEIR_EXACT(subtract, WEIR_UNIQUE, WEIR_UNIQUE, ctx, a, b)
#define weir_multiply(ctx, a, b) WEIR_EXACT(multiply, WEIR_UNIQUE, WEIR_UNIQUE, ctx, a, b)
/* A decimal with `scale` digits after the point, rounded half to even. */
#define weir_divide(ctx, a, b, scale) weir_decimal_divide(ctx, weir_to_decimal(a), weir_to_decimal(b), scale)
/* Negative, zero or positive. */
#define weir_compare(a, b) weir_decimal_compare(weir_to_decimal(a), weir_to_decimal(b))
/* Of two decimals, two integers or two doubles. */
#define weir_max(a, b) WEIR_EXTREME(max, WEIR_UNIQUE, WEIR_UNIQUE, a, b)
#define weir_min(a, b) WEIR_EXTREME(min, WEIR_UNIQUE, WEIR_UNIQUE, a, b)

enum { WEIR_DECIMAL_DIGITS = 35 };

/* `units` times 10 to the power of minus `scale` (0 to 35): weir_decimal_of(1999, 2) is 19.99. */
static inline weir_decimal weir_decimal_of(int64_t units, unsigned scale) {
    return (weir_decimal){(uint64_t)units << 8 | scale, units >> 56};
}

WEIR_API weir_decimal weir_decimal_round(weir_context *ctx, weir_decimal value, unsigned scale); /* Half to even. */
WEIR_API weir_decimal weir_decimal_divide(weir_context *ctx, weir_decimal a, weir_decimal b, unsigned scale);
WEIR_API weir_decimal weir_decimal_multiply(weir_context *ctx, weir_decimal a, weir_decimal b);
WEIR_API weir_decimal weir_decimal_subtract(weir_context *ctx, weir_decimal a, weir_decimal b);
WEIR_API int weir_decimal_compare(weir_decimal a, weir_decimal b);
WEIR_API double weir_decimal_to_double(weir_decimal value);
WEIR_API weir_string weir_decimal_text(weir_context *ctx, weir_decimal value);

/* The rest is machinery. */

WEIR_API weir_decimal weir_decimal_add_wide(weir_context *ctx, weir_decimal a, weir_decimal b);
WEIR_API int64_t weir_int64_overflow(weir_context *ctx, int64_t a, char operation, int64_t b);

static inline weir_decimal weir_decimal_add(weir_context *ctx, weir_decimal a, weir_decimal b) {
    int64_t sum;
    bool narrow = a.high == (int64_t)a.low >> 63 && b.high == (int64_t)b.low >> 63;
    bool aligned = (uint8_t)a.low == (uint8_t)b.low;
    if (WEIR_LIKELY(narrow && aligned && !__builtin_add_overflow((int64_t)a.low, (int64_t)(b.low >> 8 << 8), &sum)))
        return (weir_decimal){(uint64_t)sum, sum >> 63};
    return weir_decimal_add_wide(ctx, a, b);
}

static inline int64_t weir_int64_add(weir_context *ctx, int64_t a, int64_t b) {
    int64_t result;
    return __builtin_add_overflow(a, b, &result) ? weir_int64_overflow(ctx, a, '+', b) : result;
}

static inline int64_t weir_int64_subtract(weir_context *ctx, int64_t a, int64_t b) {
    int64_t result;
    return __builtin_sub_overflow(a, b, &result) ? weir_int64_overflow(ctx, a, '-', b) : result;
}

static inline int64_t weir_int64_multiply(weir_context *ctx, int64_t a, int64_t b) {
    int64_t result;
    return __builtin_mul_overflow(a, b, &result) ? weir_int64_overflow(ctx, a, '*', b) : result;
}

/* clang-format off */
static inline weir_decimal weir_decimal_same(weir_decimal value) { return value; }
static inline weir_decimal weir_decimal_whole(int64_t value) { return weir_decimal_of(value, 0); }
static inline weir_decimal weir_decimal_max(weir_decimal a, weir_decimal b) { return weir_decimal_compare(a, b) < 0 ? b : a; }
static inline weir_decimal weir_decimal_min(weir_decimal a, weir_decimal b) { return weir_decimal_compare(b, a) < 0 ? b : a; }
static inline int64_t weir_int64_max(int64_t a, int64_t b) { return a < b ? b : a; }
static inline int64_t weir_int64_min(int64_t a, int64_t b) { return b < a ? b : a; }
static inline double weir_double_max(double a, double b) { return a < b ? b : a; }
static inline double weir_double_min(double a, double b) { return b < a ? b : a; }

#define WEIR_IS_DECIMAL(value) WEIR_SAME_TYPE(__typeof__(value), weir_decimal)
#define WEIR_IS_EXACT(value) (WEIR_IS_DECIMAL(value) || WEIR_IS_INTEGER(value))

#define weir_to_decimal(value) WEIR_TO_DECIMAL(WEIR_UNIQUE, value)
#define WEIR_TO_DECIMAL(x, value) __extension__({ \
    __auto_type x = (value); \
    _Static_assert(WEIR_IS_EXACT(x), "exact arithmetic takes decimals and integers; write 0.5 as weir_decimal_of(5, 1)"); \
    _Generic(x, weir_decimal: weir_decimal_same, default: weir_decimal_whole)(x); })

#define WEIR_OPERAND(x, other) __builtin_choose_expr(WEIR_IS_DECIMAL(other), weir_to_decimal(x), x)
#define WEIR_EXACT(operation, x, y, ctx, a, b) __extension__({ \
    __auto_type x = (a); \
    __auto_type y = (b); \
    __builtin_choose_expr(WEIR_IS_DECIMAL(x) || WEIR_IS_DECIMAL(y), weir_decimal_##operation, weir_int64_##operation)( \
        ctx, WEIR_OPERAND(x, y), WEIR_OPERAND(y, x)); })

#define WEIR_EXTREME(operation, x, y, a, b) __extension__({ \
    __auto_type x = (a); \
    __auto_type y = (b); \
    __builtin_choose_expr(WEIR_IS_DECIMAL(x), weir_decimal_##operation, \
        __builtin_choose_expr(WEIR_IS_INTEGER(x) && WEIR_IS_INTEGER(y), weir_int64_##operation, weir_double_##operation))(x, y); })
/* clang-format on */

#endif
