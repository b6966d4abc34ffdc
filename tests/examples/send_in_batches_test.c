#include "examples/send_in_batches.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void send(weir_test *test, const char *recipient, const char *text, weir_time timestamp) {
    weir_test_feed(test, message, weir_text(recipient), weir_text(text), timestamp);
}

static void a_batch_leaves_when_it_is_full_or_a_minute_old_or_the_input_ends(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job, .arguments = (char *[]){"--size", "3", NULL});
    send(test, "ada", "a", 0);
    send(test, "ada", "b", 1);
    send(test, "bob", "x", 2);
    assert_output(test, sent, "");
    assert_recovers(test, .parallelism = 2);
    send(test, "ada", "c", 3);
    assert_output(test, sent, "ada,1,a; ada,1,b; ada,1,c");

    send(test, "ada", "d", WEIR_MINUTES(1) + 2);
    assert_output(test, sent, "");
    weir_test_watermark(test, NULL, WEIR_MINUTES(1) + 2);
    assert_output(test, sent, "bob,1,x");

    send(test, "ada", "e", WEIR_HOURS(1));
    assert_output(test, sent, "ada,2,d");
    weir_test_end(test);
    assert_output(test, sent, "ada,3,e");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_leaves_when_it_is_full_or_a_minute_old_or_the_input_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
