#include "examples/deduplicate.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void send(weir_test *test, const char *id, const char *payload) {
    weir_test_feed(test, event, weir_text(id), weir_text(payload));
}

static void a_repeat_is_dropped_for_a_day_to_the_millisecond(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job, .now = 1000);
    send(test, "e1", "first");
    send(test, "e2", "other");
    send(test, "e1", "repeat");
    assert_output(test, event, "e1,first; e2,other");

    assert_recovers(test, .parallelism = 2);
    weir_test_clock(test, 1000 + WEIR_DAYS(1) - 1);
    send(test, "e1", "still a repeat");
    assert_output(test, event, "");

    weir_test_clock(test, 1000 + WEIR_DAYS(1));
    assert_int_equal(weir_test_measure(test).keys, 0);
    send(test, "e1", "new again");
    assert_output(test, event, "e1,new again");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeat_is_dropped_for_a_day_to_the_millisecond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
