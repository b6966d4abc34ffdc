/* Exact arithmetic gives the exact result or fails the record. */
#include <weir/arithmetic.h>

#include "base/number.h"
#include "state/call.h"
#include "support/check.h"

#define MOST "99999999999999999999999999999999999"
#define LEAST "0.00000000000000000000000000000000001"

static weir_arena scratch;
static weir_error err;
static weir_call call = {.scratch = &scratch, .error = &err};
static weir_context *const ctx = &call.context;

static weir_decimal number(const char *text) {
    weir_decimal value;
    assert_null(weir_read_decimal(weir_text(text), WEIR_MARK_POINT, &value));
    return value;
}

#define assert_gives(value, expected) assert_string_equal(outcome(value), expected)

static const char *outcome(weir_decimal value) {
    bool failed = weir_failed(ctx);
    ctx->failed = false;
    return failed ? "fails" : weir_arena_text(&scratch, weir_decimal_text(ctx, value));
}

static void sums_are_exact_and_keep_the_longer_scale(void **state) {
    (void)state;
    assert_gives(weir_add(ctx, number("0.1"), number("0.20")), "0.30");
    assert_gives(weir_add(ctx, number("-0.05"), number("0.02")), "-0.03");
    assert_gives(weir_add(ctx, number("360287970189639.67"), number("0.01")), "360287970189639.68");
    assert_gives(weir_subtract(ctx, 1, number("2.50")), "-1.50");
    assert_gives(weir_add(ctx, number(MOST), number("0.00000000")), MOST);
    assert_gives(weir_add(ctx, number(MOST), 1), "fails");
    assert_contains(err.message, "35 digits");
    assert_gives(weir_add(ctx, number(MOST), number(LEAST)), "fails");
}

static void products_are_exact(void **state) {
    (void)state;
    assert_gives(weir_multiply(ctx, -6, number("2.55")), "-15.30");
    assert_gives(weir_multiply(ctx, number("2.000000000000000000000"), number("3.000000000000000000000")), "6");
    assert_gives(weir_multiply(ctx, number(MOST), number(MOST)), "fails");
    assert_gives(weir_multiply(ctx, number(LEAST), number("0.1")), "fails");
    assert_gives(weir_to_decimal(weir_multiply(ctx, INT64_MAX, 2)), "fails");
    assert_contains(err.message, "int64");
}

static void quotients_round_half_to_even(void **state) {
    (void)state;
    assert_gives(weir_divide(ctx, 2, 3, 34), "0.6666666666666666666666666666666667");
    assert_gives(weir_divide(ctx, -1, 8, 2), "-0.12");
    assert_gives(weir_divide(ctx, 3, number("-0.8"), 1), "-3.8");
    assert_gives(weir_divide(ctx, number(LEAST), number(MOST), 2), "0.00");
    assert_gives(weir_divide(ctx, number(MOST), number(LEAST), 0), "fails");
    assert_gives(weir_divide(ctx, 1, 0, 2), "fails");
    assert_gives(weir_decimal_round(ctx, number("2.5"), 0), "2");
    assert_gives(weir_decimal_round(ctx, number("2.5001"), 0), "3");
    assert_gives(weir_decimal_round(ctx, number("2.5"), 3), "2.500");
}

static void decimals_compare_and_convert_by_value(void **state) {
    (void)state;
    assert_true(weir_compare(number("1.50"), number("1.5")) == 0);
    assert_true(weir_compare(number("-" MOST), number(LEAST)) < 0);
    assert_true(weir_compare(number(LEAST), number("-" MOST)) > 0);
    assert_true(weir_decimal_to_double(number("-19.99")) == -19.99);
    assert_true(weir_decimal_to_double(number("0.12345678901234567890123")) == 0.12345678901234567890123);
}

static void a_numbered_name_is_its_prefix_and_digits(void **state) {
    (void)state;
    assert_true(weir_string_is(weir_numbered(ctx, "", 0), "0"));
    assert_true(weir_string_is(weir_numbered(ctx, "u", 1234567), "u1234567"));
    assert_true(weir_string_is(weir_numbered(ctx, "user", 12345), "user12345"));
    assert_true(weir_string_is(weir_numbered(ctx, "customer", 7), "customer7"));
    assert_true(weir_string_is(weir_numbered(ctx, "customer-", UINT64_MAX), "customer-18446744073709551615"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_and_keep_the_longer_scale),
        cmocka_unit_test(products_are_exact),
        cmocka_unit_test(quotients_round_half_to_even),
        cmocka_unit_test(decimals_compare_and_convert_by_value),
        cmocka_unit_test(a_numbered_name_is_its_prefix_and_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
