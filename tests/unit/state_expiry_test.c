/* Expired state goes away, although its keys never return and the job is idle. */
#include "base/bytes.h"
#include "support/harness.h"

enum { KEYS = 5000000, TTL = 60000 };

WEIR_RECORD(visit, (int64, id), (time, timestamp));

WEIR_VALUE_STATE(first_seen, "first-seen", time, .ttl = TTL);

WEIR_GENERATOR(make_visit, visit) {
    return (visit){(int64_t)random, (weir_time)index};
}

WEIR_FILTER(is_repeat, visit) {
    bool repeat = !weir_is_empty(ctx, first_seen);
    if (!repeat) weir_set(ctx, first_seen, in->timestamp);
    return repeat;
}

static void watch(weir_stream *visits) {
    weir_output(weir_filter(weir_key_by(visits, "id"), is_repeat, .uid = "repeats", .state = {first_seen}));
}

static void declare_generated(weir_job *job) {
    first_seen->ttl_clock = WEIR_PROCESSING_TIME;
    watch(weir_generate(job, make_visit, .count = KEYS));
}

static void declare_by_event_time(weir_job *job) {
    first_seen->ttl_clock = WEIR_EVENT_TIME;
    watch(weir_input(job, visit, .event_time = {.field = "timestamp"}));
}

static void five_million_keys_that_appear_once_leave_memory_and_checkpoints(WEIR_UNUSED void **state) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "generated", declare_generated, WEIR_SITE};
    weir_test *test = weir_test_start(&job, .parallelism = 2);
    for (weir_time now = 0; now < TTL && weir_test_measure(test).keys < KEYS; now += 100) {
        weir_test_clock(test, now);
        weir_test_read(test, 10);
    }
    weir_test_checkpoint(test);
    weir_test_stats peak = weir_test_measure(test);
    assert_int_equal(peak.keys, KEYS);

    weir_test_clock(test, 2 * (weir_time)TTL);
    weir_test_checkpoint(test);
    weir_test_checkpoint(test);
    assert_running(test);
    weir_test_stats after = weir_test_measure(test);
    assert_int_equal(after.keys, 0);
    assert_in_range(after.memory_bytes, 0, peak.memory_bytes / 10);
    assert_in_range(after.snapshot_bytes, 0, peak.snapshot_bytes / 10);
    weir_test_free(test);
}

static void event_time_expires_by_the_watermark_and_not_by_the_clock_or_the_end(WEIR_UNUSED void **state) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "by-event-time", declare_by_event_time, WEIR_SITE};
    weir_test *test = weir_test_start(&job);
    weir_test_feed(test, visit, 1, 1000);
    weir_test_feed(test, visit, 2, 2000);
    weir_test_clock(test, WEIR_DAYS(1000));
    weir_test_watermark(test, NULL, 1000 + TTL - 1);
    assert_int_equal(weir_test_measure(test).keys, 2);
    weir_test_watermark(test, NULL, 1000 + TTL);
    assert_int_equal(weir_test_measure(test).keys, 1);

    weir_test_end(test);
    assert_true(weir_test_restore(test, .parallelism = 2));
    weir_test_feed(test, visit, 1, 1001 + TTL);
    weir_test_feed(test, visit, 2, 1002 + TTL);
    assert_output(test, visit, "2,61002");
    weir_test_free(test);
}

static void declare_keeping(weir_job *job) {
    first_seen->keep_expired = true;
    declare_by_event_time(job);
}

static void a_savepoint_leaves_out_expired_data_that_is_otherwise_kept(WEIR_UNUSED void **state) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "keeping", declare_keeping, WEIR_SITE};
    static const char *const backends[] = {"heap", "rocksdb"};
    for (size_t i = 0; i < sizeof backends / sizeof *backends; i++) {
        weir_test *test = weir_test_start(&job, .backend = backends[i]);
        for (int id = 1; id <= 1000; id++) weir_test_feed(test, visit, id, id);
        weir_test_watermark(test, NULL, 900 + TTL);
        weir_test_checkpoint(test);
        assert_int_equal(weir_test_measure(test).keys, 1000);
        assert_true(weir_test_savepoint(test));
        assert_true(weir_test_restore(test, .parallelism = 2));
        assert_int_equal(weir_test_measure(test).keys, 100);
        weir_test_free(test);
    }
    first_seen->keep_expired = false;
}

WEIR_LIST_STATE(trail, "trail", time, .ttl = TTL, .ttl_clock = WEIR_EVENT_TIME);

WEIR_PROCESS(leave_trail, visit, visit) {
    weir_list_add(ctx, trail, in->timestamp);
}

static void declare_trails(weir_job *job) {
    weir_stream *visits = weir_input(job, visit, .event_time = {.field = "timestamp", .disorder = TTL});
    weir_output(weir_process(weir_key_by(visits, "id"), leave_trail, .uid = "trails", .state = {trail}));
}

/* A restore with no TTL shows all that a snapshot holds. */
static void a_savepoint_leaves_out_expired_elements_behind_live_ones(WEIR_UNUSED void **state) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "trails", declare_trails, WEIR_SITE};
    static const char *const backends[] = {"heap", "rocksdb"};
    enum { PAIRS = 300, LATER = 5000 };
    for (size_t backend = 0; backend < WEIR_LENGTH(backends); backend++) {
        trail->ttl = TTL;
        weir_test *test = weir_test_start(&job, .backend = backends[backend]);
        for (weir_time i = 0; i < PAIRS; i++) {
            weir_test_feed(test, visit, 1, LATER + i);
            weir_test_feed(test, visit, 1, i);
        }
        weir_test_watermark(test, NULL, TTL + PAIRS);
        weir_test_savepoint(test);
        trail->ttl = 0;
        weir_test_restore(test, .parallelism = 2);
        assert_running(test);
        weir_context *ctx = weir_test_state(test, "trails", int64, 1);
        weir_time expected = LATER;
        weir_list_each(ctx, trail, kept) assert_int_equal(kept, expected++);
        assert_int_equal(expected, LATER + PAIRS);
        weir_test_free(test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_million_keys_that_appear_once_leave_memory_and_checkpoints),
        cmocka_unit_test(event_time_expires_by_the_watermark_and_not_by_the_clock_or_the_end),
        cmocka_unit_test(a_savepoint_leaves_out_expired_data_that_is_otherwise_kept),
        cmocka_unit_test(a_savepoint_leaves_out_expired_elements_behind_live_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
