#include "examples/inactive_users.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void act(weir_test *test, const char *user, weir_time timestamp) {
    weir_test_feed(test, action, weir_text(user), timestamp);
}

static void each_silence_is_reported_once(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    act(test, "ada", 0);
    act(test, "bob", 5);
    act(test, "ada", SILENCE);
    assert_output(test, inactive, "");

    assert_recovers(test, .parallelism = 3);
    act(test, "eve", SILENCE + 6);
    assert_output(test, inactive, "bob,5");
    act(test, "ada", WEIR_DAYS(1));
    assert_output(test, inactive, "ada,1800000; eve,1800006");

    weir_test_end(test);
    assert_output(test, inactive, "ada,86400000");
    assert_int_equal(weir_test_measure(test).keys, 0);
    weir_test_free(test);
}

static void a_record_out_of_order_stops_the_job(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    act(test, "ada", 100);
    act(test, "bob", 50);
    assert_contains(weir_test_error(test), "late");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_silence_is_reported_once),
        cmocka_unit_test(a_record_out_of_order_stops_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
