#include "examples/last_actions.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static void act(weir_test *test, const char *user, const char *action) {
    weir_test_feed(test, event, weir_text(user), weir_text(action));
}

static void only_the_last_ten_actions_of_each_user_are_kept(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job);
    act(test, "ada", "login");
    act(test, "bob", "search");
    act(test, "ada", "buy");
    assert_output(test, history, "ada,login; bob,search; ada,login buy");

    history ignored;
    for (char action[] = "a"; action[0] <= 'i'; action[0]++) act(test, "ada", action);
    while (weir_test_take(test, history, &ignored)) continue;
    assert_recovers(test, .parallelism = 3);
    act(test, "ada", "logout");
    assert_output(test, history, "ada,a b c d e f g h i logout");
    assert_int_equal(weir_list_size(weir_test_state(test, "last-actions", string, weir_text("bob")), actions), 1);
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_last_ten_actions_of_each_user_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
