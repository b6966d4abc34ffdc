/* A wrong graph is refused before the first record, with the job's line and a remedy. */
#include "support/disturbance.h"

WEIR_RECORD(address, (string, city));
WEIR_RECORD(order, (string, user), (optional(int64), shop), (decimal, price), (time, placed), (optional(address), to));
WEIR_RECORD(refund, (int64, user));

WEIR_VALUE_STATE(count, "count", int64);
WEIR_LIST_STATE(also_count, "count", int64);
WEIR_BROADCAST_STATE(rules, "rules", string, int64);
WEIR_SIDE_OUTPUT(unwanted, "unwanted", order);

WEIR_PROCESS(counted, order, int64) {
    weir_set(ctx, count, weir_get(ctx, count) + 1);
    weir_emit(out, weir_get(ctx, count));
}

WEIR_PROCESS(refunded, refund, int64) {
    weir_emit(out, in->user);
}

WEIR_PROCESS(diverted, order, int64) {
    weir_emit_to(ctx, unwanted, *in);
}

WEIR_ON_TIMER(rang, int64) {
    weir_emit(out, due);
}

WEIR_FILTER(any, order) {
    return true;
}

static weir_stream *orders(weir_job *job) {
    return weir_input(job, order);
}

static weir_keyed *by_user(weir_job *job) {
    return weir_key_by(orders(job), "user");
}

/* clang-format off */
TEST_JOB(no_input) { (void)job; }
TEST_JOB(loose_end) { weir_filter(orders(job), any); }
TEST_JOB(wrong_type) { weir_output(weir_process(orders(job), refunded)); }
TEST_JOB(wrong_shape) { weir_output(weir_map(orders(job), any)); }
TEST_JOB(unknown_field) { weir_output(weir_key_by(orders(job), "usr")); }
TEST_JOB(no_key) { weir_output(weir_process(orders(job), counted, .uid = "a", .state = {count})); }
TEST_JOB(no_uid) { weir_output(weir_process(by_user(job), counted, .state = {count})); }
TEST_JOB(same_name) { weir_output(weir_process(by_user(job), counted, .uid = "a", .state = {count, also_count})); }
TEST_JOB(same_uid) { weir_output(weir_filter(weir_filter(orders(job), any, .uid = "a"), any, .uid = "a")); }
TEST_JOB(no_timestamps) { weir_output(weir_process(by_user(job), counted, .uid = "a", .on_event_time = rang)); }
TEST_JOB(bad_timestamps) { weir_output(weir_input(job, order, .event_time = {.field = "price"})); }
TEST_JOB(two_inputs) { weir_output(weir_union(orders(job), orders(job))); }
TEST_JOB(mixed_union) { weir_output(weir_union(orders(job), weir_input(job, refund, .name = "r"))); }
TEST_JOB(mixed_keys) { weir_output(weir_connect(by_user(job), counted, weir_key_by(weir_input(job, refund, .name = "r"), "user"), refunded)); }
TEST_JOB(no_broadcast) { weir_output(weir_process(by_user(job), counted, .uid = "a", .state = {rules})); }
TEST_JOB(two_windows) { weir_output(weir_window(by_user(job), .tumbling = 5, .session_gap = 5, .count = true)); }
TEST_JOB(no_contents) { weir_output(weir_window(by_user(job), .tumbling = 5)); }
TEST_JOB(no_zone) { weir_output(weir_window(by_user(job), .calendar_days = "Europe/Pariss", .count = true)); }
TEST_JOB(needs_argument) { (void)weir_param(job, "limit", decimal, NULL); weir_output(orders(job)); }
TEST_JOB(unlisted_state) { weir_output(weir_process(by_user(job), counted)); }
TEST_JOB(untaken_side) { weir_output(weir_process(orders(job), diverted)); }
TEST_JOB(by_two_fields) { weir_output(weir_process(weir_key_by(orders(job), "shop", "to.city"), counted, .uid = "a", .state = {count})); }
TEST_JOB(by_default) { weir_output(weir_process(weir_key_by(orders(job), "shop", .default_key = "7"), counted, .uid = "a", .state = {count})); }
/* clang-format on */

static void each_mistake_is_named_with_its_line(WEIR_UNUSED void **state) {
    const struct {
        const weir_job_definition *job;
        const char *words;
    } cases[] = {
        {&no_input, "has no input"},
        {&loose_end, "goes nowhere"},
        {&wrong_type, "'refunded' takes a refund, but its stream is of order"},
        {&wrong_shape, "'any' is a WEIR_FILTER, but a WEIR_MAP is needed"},
        {&unknown_field, "no field 'usr'; the nearest is 'user'"},
        {&no_key, "put weir_key_by straight before it"},
        {&no_uid, "add .uid"},
        {&same_name, "two states are called 'count'"},
        {&same_uid, "uid 'a' is also used"},
        {&no_timestamps, "has no timestamps"},
        {&bad_timestamps, "'price' is a decimal"},
        {&two_inputs, "give each a .name"},
        {&mixed_union, "order and refund"},
        {&mixed_keys, "string and int64"},
        {&no_broadcast, "weir_broadcast"},
        {&two_windows, "just one of .tumbling"},
        {&no_contents, "just one of .count"},
        {&no_zone, "no time zone 'Europe/Pariss'"},
        {&needs_argument, "--limit VALUE"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weir_test *test = weir_test_start(cases[i].job);
        assert_non_null(weir_test_error(test));
        assert_contains(weir_test_error(test), "graph_test.c:");
        assert_contains(weir_test_error(test), cases[i].words);
        weir_test_free(test);
    }
}

static void assert_start_fails(char *const *arguments, const char *words) {
    weir_test *test = weir_test_start(&needs_argument, .arguments = arguments);
    assert_non_null(weir_test_error(test));
    assert_contains(weir_test_error(test), words);
    weir_test_free(test);
}

static void job_arguments_are_checked(WEIR_UNUSED void **state) {
    assert_start_fails((char *[]){"--limit", "ten", NULL}, "argument --limit");
    assert_start_fails((char *[]){"--limit=1", "--limt=2", NULL}, "no argument --limt; the nearest is --limit");
    assert_start_fails((char *[]){"5", NULL}, "--NAME VALUE");
}

static void mistakes_that_show_only_at_a_record_are_no_rejects(WEIR_UNUSED void **state) {
    const weir_job_definition *const jobs[] = {&unlisted_state, &untaken_side};
    const char *const words[] = {"add it to .state", "take it with weir_side_output"};
    for (size_t i = 0; i < 2; i++) {
        weir_test *test = weir_test_start(jobs[i], .rejects = true);
        assert_false(weir_test_feed(test, order, .user = weir_text("ada")));
        assert_contains(weir_test_error(test), words[i]);
        weir_test_free(test);
    }
}

static void a_key_may_be_several_nested_fields_and_none_may_be_absent(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&by_two_fields, .parallelism = 3);
    weir_test_feed(test, order, .shop = {1, true}, .to = {{weir_text("Oslo")}, true});
    weir_test_feed(test, order, .shop = {2, true}, .to = {{weir_text("Oslo")}, true});
    weir_test_feed(test, order, .shop = {1, true}, .to = {{weir_text("Oslo")}, true});
    assert_output(test, int64, "1; 1; 2");
    assert_false(weir_test_feed(test, order, .shop = {1, true}));
    assert_contains(weir_test_error(test), "its key 'to.city' is absent");
    weir_test_free(test);
}

static void a_default_key_stands_in_for_an_absent_one(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&by_default);
    weir_test_feed(test, order, .shop = {7, true});
    weir_test_feed(test, order, .user = weir_text("ada"));
    assert_output(test, int64, "1; 2");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_is_named_with_its_line),
        cmocka_unit_test(job_arguments_are_checked),
        cmocka_unit_test(mistakes_that_show_only_at_a_record_are_no_rejects),
        cmocka_unit_test(a_key_may_be_several_nested_fields_and_none_may_be_absent),
        cmocka_unit_test(a_default_key_stands_in_for_an_absent_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
