#include "examples/recently_viewed.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void view_on(weir_test *test, int day, const char *item) {
    weir_test_clock(test, WEIR_DAYS(day));
    weir_test_feed(test, view, weir_text("ada"), weir_text(item));
}

static void items_expire_one_by_one_and_then_the_user_is_forgotten(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    view_on(test, 1, "lamp");
    view_on(test, 2, "desk");
    view_on(test, 20, "lamp");
    assert_output(test, interest, "ada,lamp,1,1,1; ada,desk,1,2,2; ada,lamp,2,2,3");
    view_on(test, 32, "chair");
    assert_output(test, interest, "ada,chair,1,2,4");

    assert_recovers(test, .parallelism = 2);
    weir_test_clock(test, WEIR_DAYS(32 + 90) - 1);
    weir_context *ada = weir_test_state(test, "recently-viewed", string, weir_text("ada"));
    assert_true(weir_is_empty(ada, viewed));
    assert_int_equal(weir_get(ada, view_count), 4);

    weir_test_clock(test, WEIR_DAYS(32 + 90));
    assert_int_equal(weir_test_measure(test).keys, 0);
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_expire_one_by_one_and_then_the_user_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
