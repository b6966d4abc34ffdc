#include "cli/restart.h"
#include "support/check.h"

/* The wait after a failure at `now`, or -1 for giving up. */
static weir_duration fail_at(const weir_restart_policy *policy, weir_restart_history *history, weir_time now,
                             double chance) {
    weir_duration delay = 0;
    return weir_restart_after_failure(policy, history, now, chance, &delay) ? delay : -1;
}

static void waits_grow_to_a_minute_and_start_over_after_a_quiet_hour(WEIR_UNUSED void **state) {
    weir_restart_policy policy = weir_restart_defaults();
    weir_restart_history history = {0};
    assert_int_equal(fail_at(&policy, &history, 0, 0), 1000);
    assert_int_equal(fail_at(&policy, &history, 0, 0), 1500);
    assert_int_equal(fail_at(&policy, &history, 0, 1), 2475);
    for (int i = 0; i < 5000; i++) assert_in_range(fail_at(&policy, &history, 0, 1), 2475, 60000);
    assert_int_equal(fail_at(&policy, &history, 0, -1), 54000);
    assert_int_equal(fail_at(&policy, &history, 54000 + WEIR_HOURS(1), -1), 1000);
}

static void only_failures_within_the_interval_count_towards_the_rate(WEIR_UNUSED void **state) {
    weir_restart_policy policy = weir_restart_defaults();
    policy.type = WEIR_RESTART_FAILURE_RATE;
    policy.rate.failures = 2;
    weir_restart_history history = {0};
    assert_int_equal(fail_at(&policy, &history, WEIR_SECONDS(0), 0), 1000);
    assert_int_equal(fail_at(&policy, &history, WEIR_SECONDS(50), 0), 1000);
    assert_int_equal(fail_at(&policy, &history, WEIR_SECONDS(61), 0), 1000);
    assert_int_equal(fail_at(&policy, &history, WEIR_SECONDS(100), 0), -1);
    free(history.recent.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_grow_to_a_minute_and_start_over_after_a_quiet_hour),
        cmocka_unit_test(only_failures_within_the_interval_count_towards_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
