#include "examples/maximum_and_average.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void pay(weir_test *test, const char *user, int64_t cents) {
    weir_test_feed(test, payment, weir_text(user), weir_decimal_of(cents, 2));
}

static void each_user_has_an_exact_maximum_and_average(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    pay(test, "ada", 1000);
    pay(test, "bob", -500);
    pay(test, "ada", 3000);
    assert_output(test, summary, "ada,10.00,10.00; bob,-5.00,-5.00; ada,30.00,20.00");
    assert_recovers(test, .parallelism = 4);
    pay(test, "ada", 1);
    assert_output(test, summary, "ada,30.00,13.34");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_user_has_an_exact_maximum_and_average),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
