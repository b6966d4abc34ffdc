#include "examples/unpaid_orders.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void happen(weir_test *test, const char *order, const char *event, weir_time timestamp) {
    weir_test_feed(test, order_event, weir_text(order), weir_text(event), timestamp);
}

static void outcomes_follow_event_time_and_not_the_order_of_arrival(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job, .parallelism = 2);
    happen(test, "quick", "paid", 2000);
    happen(test, "quick", "placed", 1000);
    happen(test, "just", "placed", 3000);
    happen(test, "slow", "placed", 4000);
    happen(test, "never", "placed", 5000);
    assert_recovers(test, .parallelism = 3);

    happen(test, "slow", "paid", 4001 + TIME_TO_PAY);
    assert_output(test, verdict, "quick,paid,2000");
    assert_int_equal(weir_test_measure(test).keys, 3);
    happen(test, "just", "paid", 3000 + TIME_TO_PAY);
    weir_test_watermark(test, NULL, WEIR_HOURS(1));
    assert_output(test, verdict,
                  "just,paid,903000; slow,timed out,904000; slow,unmatched payment,904001; never,timed out,905000");
    assert_int_equal(weir_test_measure(test).keys, 0);
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outcomes_follow_event_time_and_not_the_order_of_arrival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
