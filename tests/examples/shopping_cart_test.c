#include "examples/shopping_cart.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void add(weir_test *test, const char *user, const char *product, int64_t quantity, int64_t cents) {
    weir_test_feed(test, change, weir_text(user), weir_text("add"), weir_text(product), {quantity, true},
                   {weir_decimal_of(cents, 2), true});
}

static void act(weir_test *test, const char *user, const char *action, const char *product) {
    weir_test_feed(test, change, .user_id = weir_text(user), .action = weir_text(action),
                   .product = weir_text(product));
}

static void checkout_lists_what_is_in_the_cart_and_empties_it(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job, .parallelism = 2);
    add(test, "ada", "tea", 2, 350);
    add(test, "ada", "jam", 1, 420);
    add(test, "ada", "bread", 1, 199);
    add(test, "bob", "tea", 1, 350);
    assert_recovers(test, .parallelism = 1);
    add(test, "ada", "tea", 1, 300);
    act(test, "ada", "remove", "jam");
    act(test, "ada", "checkout", "");
    assert_output(test, purchase, "ada,bread,1,1.99; ada,tea,3,10.00");
    assert_int_equal(weir_test_measure(test).keys, 1);
    weir_test_free(test);
}

static void an_unknown_action_stops_the_job(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    act(test, "ada", "steal", "tea");
    assert_contains(weir_test_error(test), "the action is 'steal'");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checkout_lists_what_is_in_the_cart_and_empties_it),
        cmocka_unit_test(an_unknown_action_stops_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
