#include "examples/daily_snapshot.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void book_at(weir_test *test, int64_t amount, weir_time timestamp) {
    weir_test_feed(test, transaction, weir_text("ada"), weir_decimal_of(amount, 0), timestamp);
}

static void a_day_closes_with_exactly_its_own_transactions(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    book_at(test, 100, WEIR_HOURS(9));
    book_at(test, 7, DAY);
    book_at(test, -30, DAY - 1);
    assert_output(test, closing, "");

    assert_recovers(test, .parallelism = 2);
    book_at(test, 1, DAY + WEIR_MINUTES(5));
    assert_output(test, closing, "ada,86400000,70");
    weir_test_end(test);
    assert_output(test, closing, "ada,172800000,78");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_day_closes_with_exactly_its_own_transactions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
