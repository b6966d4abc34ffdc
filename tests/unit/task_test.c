/* The task and the pipeline, through the test harness: routing, order, watermarks, rejects and restores. */
#include <stdio.h>
#include <weir/testing.h>

#include "base/bytes.h"
#include "support/disturbance.h"

#define assert_runs(test, call) \
    do { \
        if (!(call)) fail_msg("%s", weir_test_error(test) != NULL ? weir_test_error(test) : "no result"); \
    } while (0)

WEIR_RECORD(event, (string, key), (int64, value), (time, time));
WEIR_VALUE_STATE(sum, "sum", int64);
WEIR_VALUE_STATE(digest, "digest", int64);
WEIR_SIDE_OUTPUT(late, "late", event);

/* Fails a negative value, but only after it has changed state and emitted. */
WEIR_PROCESS(add, event, event) {
    weir_set(ctx, sum, weir_add(ctx, weir_get(ctx, sum), in->value));
    weir_emit(out, (event){in->key, weir_get(ctx, sum), in->time});
    if (in->value < 0) weir_reject(ctx, "negative");
}

static weir_stream *summed(weir_stream *events) {
    return weir_process(weir_key_by(events, "key"), add, .uid = "add", .state = {sum});
}

TEST_JOB(sums) {
    weir_output(summed(weir_input(job, event)));
}

static void feed(weir_test *test, const char *key, int64_t value, weir_time time) {
    assert_runs(test, weir_test_feed(test, event, weir_text(key), value, time));
}

static void expect(weir_test *test, const char *output, const char *key, int64_t value) {
    event taken;
    assert_runs(test, weir_test_take_from(test, output, event, &taken));
    assert_true(weir_string_is(taken.key, key));
    assert_int_equal(taken.value, value);
}

static void expect_nothing(weir_test *test) {
    event taken;
    assert_false(weir_test_take(test, event, &taken));
    assert_null(weir_test_error(test));
}

static int64_t sum_of(weir_test *test, const char *key) {
    return weir_get(weir_test_state(test, "add", string, weir_text(key)), sum);
}

static void a_record_replayed_after_a_crash_is_counted_once(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&sums, .parallelism = 2);
    feed(test, "ada", 1, 0);
    assert_runs(test, weir_test_checkpoint(test));
    feed(test, "ada", 10, 0);

    assert_runs(test, weir_test_restore(test, .parallelism = 3));
    assert_int_equal(sum_of(test, "ada"), 1);
    assert_runs(test, weir_test_run(test));
    assert_int_equal(sum_of(test, "ada"), 11);
    expect(test, NULL, "ada", 1);
    expect(test, NULL, "ada", 11);
    expect_nothing(test);
    weir_test_free(test);
}

static void the_first_bad_record_stops_the_job_at_any_parallelism(WEIR_UNUSED void **state) {
    event events[] = {{weir_text("a"), 1, 0}, {weir_text("b"), -1, 0}, {weir_text("c"), -1, 0}, {weir_text(""), 1, 0}};
    for (uint32_t parallelism = 1; parallelism <= 4; parallelism++) {
        weir_test *test = weir_test_start(&sums, .parallelism = parallelism);
        assert_false(weir_test_feed_all(test, NULL, WEIR_TYPE(event), events, WEIR_LENGTH(events)));
        assert_contains(weir_test_error(test), "record 2 of 'input': in 'add': negative");
        assert_contains(weir_test_error(test), "--rejects");
        weir_test_free(test);
    }
}

static void a_rejected_record_leaves_no_trace_in_state_or_output(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&sums, .parallelism = 2, .rejects = true);
    feed(test, "ada", 5, 0);
    feed(test, "ada", -1, 0);
    feed(test, "", 7, 0);
    feed(test, "ada", 1, 0);
    expect(test, NULL, "ada", 5);
    expect(test, NULL, "ada", 6);
    expect_nothing(test);
    weir_rejected rejected;
    assert_runs(test, weir_test_take_from(test, "rejects", weir_rejected, &rejected));
    assert_true(weir_string_is(rejected.cause, "in 'add': negative"));
    assert_runs(test, weir_test_take_from(test, "rejects", weir_rejected, &rejected));
    assert_true(weir_string_is(rejected.place, "record 3 of 'input'"));
    assert_false(weir_test_take_from(test, "rejects", weir_rejected, &rejected));
    weir_test_free(test);
}

/* Three keyed stages in a diamond, with fan-out and timers, whose results depend on every detail of order. */

static weir_string key_for(weir_context *ctx, int64_t value) {
    return weir_numbered(ctx, value % 3 == 0 ? "a key that is too long to sit in a row " : "k", (uint64_t)value % 17);
}

static int64_t stir(weir_context *ctx, int64_t value) {
    int64_t stirred =
        (int64_t)(weir_mix((uint64_t)weir_get(ctx, digest) ^ (uint64_t)value ^ (uint64_t)weir_watermark(ctx)) >> 8);
    weir_set(ctx, digest, stirred);
    return stirred;
}

WEIR_FLAT_MAP(fan_out, event, event) {
    for (int64_t i = 0; i <= in->value % 3; i++)
        weir_emit(out, (event){key_for(ctx, in->value + i), in->value + i, in->time});
}

WEIR_PROCESS(shuffle, event, event) {
    int64_t value = stir(ctx, in->value);
    if (weir_watermark(ctx) != WEIR_TIME_MAX) weir_set_event_timer(ctx, weir_timestamp(ctx) + value % 40 - 10);
    for (int64_t i = 0; i < value % 3; i++) weir_emit(out, (event){key_for(ctx, value + i), value + i, in->time});
    if (value % 50 == 0) weir_reject(ctx, "unlucky");
}

WEIR_ON_TIMER(shuffle_timer, event) {
    int64_t value = stir(ctx, due);
    if (value % 7 == 0) weir_set_event_timer(ctx, due - 5);
    weir_emit(out, (event){key_for(ctx, value), value, due});
}

static weir_stream *shuffled(weir_stream *events, const char *uid) {
    return weir_process(weir_key_by(events, "key"), shuffle, .uid = uid, .state = {digest},
                        .on_event_time = shuffle_timer, .accept_late = true);
}

TEST_JOB(diamond) {
    weir_stream *events =
        weir_flat_map(weir_input(job, event, .event_time = {.field = "time", .disorder = 5}), fan_out);
    weir_output(shuffled(weir_union(shuffled(shuffled(events, "first"), "second"), events), "third"));
}

static uint64_t run_diamond(uint64_t seed, uint64_t disturbance) {
    enum { EVENTS = 600 };
    event events[EVENTS];
    for (int64_t i = 0; i < EVENTS; i++)
        events[i] =
            (event){weir_text("x"), (int64_t)random_below(&seed, 1000), 100 + i * 3 + (int64_t)random_below(&seed, 12)};
    weir_test *test = weir_test_start(&diamond, .rejects = true);
    for (size_t fed = 0, count; fed < EVENTS; fed += count) {
        count = disturbance == 0 ? EVENTS : 1 + random_below(&disturbance, WEIR_MIN(EVENTS - fed, 80));
        assert_runs(test, weir_test_feed_all(test, NULL, WEIR_TYPE(event), events + fed, count));
        if (disturbance != 0) disturb(test, &disturbance);
    }
    assert_runs(test, weir_test_end(test));
    uint64_t result = 0, count = 0;
    for (event taken; weir_test_take(test, event, &taken); count++) result = weir_mix(result ^ (uint64_t)taken.value);
    for (weir_rejected taken; weir_test_take_from(test, "rejects", weir_rejected, &taken);)
        result = weir_mix(result ^ taken.place.size);
    assert_true(count > EVENTS);
    weir_test_free(test);
    return result;
}

static void results_do_not_depend_on_batches_parallelism_or_restores(WEIR_UNUSED void **state) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        uint64_t undisturbed = run_diamond(seed << 32, 0);
        for (uint64_t disturbance = 1; disturbance <= 5; disturbance++)
            assert_int_equal(run_diamond(seed << 32, seed << 40 | disturbance << 20), undisturbed);
    }
}

/* Event time */

WEIR_PROCESS(remind, event, event) {
    weir_set_event_timer(ctx, in->time + in->value);
}

WEIR_ON_TIMER(reminder, event) {
    weir_emit(out, (event){weir_key(ctx, string), due, weir_watermark(ctx)});
}

TEST_JOB(reminders) {
    weir_stream *events = weir_input(job, event, .event_time = {.field = "time", .disorder = 10});
    weir_output(weir_process(weir_key_by(events, "key"), remind, .uid = "remind", .on_event_time = reminder));
}

TEST_JOB(reminders_of_two) {
    weir_stream *busy = weir_input(job, event, .name = "busy", .event_time = {.field = "time"});
    weir_stream *quiet = weir_input(job, event, .name = "quiet", .event_time = {.field = "time", .idle_after = 1000});
    weir_stream *fired = weir_process(weir_key_by(weir_union(busy, quiet), "key"), remind, .uid = "remind",
                                      .on_event_time = reminder, .late = late);
    weir_output(fired);
    weir_output(weir_side_output(fired, late), .name = "late");
}

static void a_late_record_stops_the_job_also_after_a_restore(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&reminders);
    feed(test, "a", 0, 5000);
    feed(test, "a", 0, 4990);
    assert_runs(test, weir_test_checkpoint(test) && weir_test_restore(test, .parallelism = 2));
    assert_false(weir_test_feed(test, event, weir_text("a"), 0, 3000));
    assert_contains(weir_test_error(test), "is 2 s behind");
    assert_contains(weir_test_error(test), "--hold-watermark");
    weir_test_free(test);
}

static void a_silent_input_holds_the_watermark_until_it_is_idle(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&reminders_of_two, .parallelism = 2);
    assert_runs(test, weir_test_feed_to(test, "busy", event, weir_text("a"), 5, 100));
    assert_runs(test, weir_test_feed_to(test, "busy", event, weir_text("a"), 500, 200));
    assert_runs(test, weir_test_clock(test, 999));
    expect_nothing(test);
    assert_runs(test, weir_test_clock(test, 1000));
    expect(test, NULL, "a", 105);
    assert_runs(test, weir_test_feed_to(test, "quiet", event, weir_text("b"), 1, 150));
    expect(test, "late", "b", 1);
    weir_test_free(test);
}

static void going_on_after_time_has_ended_is_refused_unless_it_was_kept_open(WEIR_UNUSED void **state) {
    for (int keep_open = 0; keep_open <= 1; keep_open++) {
        weir_test *test = weir_test_start(&reminders, .keep_open = keep_open);
        feed(test, "a", 50, 100);
        assert_runs(test, weir_test_end(test) && weir_test_restore(test, .parallelism = 2));
        assert_int_equal(weir_test_feed(test, event, weir_text("b"), 50, 200), keep_open);
        if (!keep_open) assert_contains(weir_test_error(test), "--keep-open");
        expect(test, NULL, "a", 150);
        weir_test_free(test);
    }
}

static void a_storm_of_timers_fires_in_order_and_before_the_next_record(WEIR_UNUSED void **state) {
    enum { KEYS = 300000, KEY_SIZE = 8 };
    static char keys[KEYS][KEY_SIZE];
    static event events[KEYS + 2];
    for (int i = 0; i < KEYS; i++)
        events[i] = (event){{keys[i], (size_t)snprintf(keys[i], KEY_SIZE, "%d", i)}, 1000 + i % 3, 0};
    events[KEYS] = (event){weir_text("jump"), 5000, 2000};
    events[KEYS + 1] = (event){weir_text("0"), 5000, 3000};
    weir_test *test = weir_test_start(&reminders, .parallelism = 2);
    assert_runs(test, weir_test_feed_all(test, NULL, WEIR_TYPE(event), events, KEYS + 2));
    int64_t count = 0;
    for (event taken; weir_test_take(test, event, &taken); count++) {
        assert_int_equal(taken.value, 1000 + count / (KEYS / 3));
        assert_int_equal(taken.time, 2000 - 10 - 1);
    }
    assert_int_equal(count, KEYS);
    weir_test_free(test);
}

/* Broadcast */

WEIR_BROADCAST_STATE(limits, "limits", string, int64);

WEIR_PROCESS(check_limit, event, event) {
    if (in->value > weir_map_get_or(ctx, limits, weir_text("all"), INT64_MAX)) weir_emit(out, *in);
}

WEIR_PROCESS(set_limit, event, event) {
    weir_map_put(ctx, limits, in->key, in->value);
}

TEST_JOB(limited) {
    weir_stream *rules = weir_broadcast(weir_input(job, event, .name = "rules"));
    weir_output(weir_connect(weir_key_by(weir_input(job, event), "key"), check_limit, rules, set_limit, .uid = "limit",
                             .state = {limits}));
}

static void broadcast_state_reaches_every_key_also_after_rescaling(WEIR_UNUSED void **state) {
    static const char *const keys[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    weir_test *test = weir_test_start(&limited, .parallelism = 2);
    assert_runs(test, weir_test_feed_to(test, "rules", event, weir_text("all"), 10, 0));
    assert_runs(test, weir_test_checkpoint(test) && weir_test_restore(test, .parallelism = 5));
    for (size_t i = 0; i < WEIR_LENGTH(keys); i++) {
        feed(test, keys[i], 10, 0);
        feed(test, keys[i], 11, 0);
        expect(test, NULL, keys[i], 11);
    }
    expect_nothing(test);
    weir_test_free(test);
}

WEIR_PROCESS(set_limit_or_reject, event, event) {
    weir_map_put(ctx, limits, in->key, in->value);
    if (in->value < 0) weir_reject(ctx, "negative");
}

TEST_JOB(carefully_limited) {
    weir_stream *rules = weir_broadcast(weir_input(job, event, .name = "rules"));
    weir_output(weir_connect(weir_key_by(weir_input(job, event), "key"), check_limit, rules, set_limit_or_reject,
                             .uid = "limit", .state = {limits}));
}

static void a_bad_broadcast_record_is_undone_everywhere_and_rejected_once(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&carefully_limited, .parallelism = 3);
    assert_runs(test, weir_test_feed_to(test, "rules", event, weir_text("all"), 10, 0) && weir_test_checkpoint(test));
    assert_false(weir_test_feed_to(test, "rules", event, weir_text("all"), -1, 0));
    assert_non_null(strstr(weir_test_error(test), "record 2 of 'input:rules': in 'limit': negative"));

    assert_runs(test, weir_test_restore(test, .rejects = true) && weir_test_run(test));
    weir_rejected rejected;
    assert_true(weir_test_take_from(test, "rejects", weir_rejected, &rejected));
    assert_false(weir_test_take_from(test, "rejects", weir_rejected, &rejected));
    for (uint32_t subtask = 0; subtask < 3; subtask++)
        assert_int_equal(weir_map_get(weir_test_operator_state(test, "limit", subtask), limits, weir_text("all")), 10);
    weir_test_free(test);
}

/* What a function may ask of its context */

WEIR_MAP(tell_key, event, event) {
    return (event){weir_key(ctx, string), in->value, 0};
}

WEIR_MAP(tell_time, event, event) {
    return (event){in->key, weir_timestamp(ctx), 0};
}

WEIR_LIST_STATE(copies, "copies", int64);

WEIR_MAP(grow_copies, event, event) {
    const int64_t items[] = {in->value, in->value, in->value};
    weir_list_update(ctx, copies, items, weir_list_size(ctx, copies) + 1);
    return (event){in->key, (int64_t)weir_list_size(ctx, copies), 0};
}

TEST_JOB(growing) {
    weir_output(weir_map(weir_key_by(weir_input(job, event), "key"), grow_copies, .uid = "grow", .state = {copies}));
}

static void the_arguments_of_a_list_update_see_the_old_list(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&growing);
    for (int64_t size = 1; size <= 3; size++) {
        feed(test, "a", 0, 0);
        expect(test, NULL, "a", size);
    }
    weir_test_free(test);
}

TEST_JOB(stateless) {
    weir_output(weir_map(weir_key_by(weir_input(job, event), "key"), tell_key));
}

TEST_JOB(timeless) {
    weir_output(weir_map(weir_input(job, event), tell_time));
}

static void a_keyed_function_knows_its_key_without_any_state(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&stateless, .parallelism = 2);
    feed(test, "a key that is too long to be packed", 1, 0);
    expect(test, NULL, "a key that is too long to be packed", 1);
    weir_test_free(test);
}

static void asking_for_a_timestamp_that_no_input_has_stops_the_job(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&timeless);
    assert_false(weir_test_feed(test, event, weir_text("a"), 1, 0));
    assert_non_null(strstr(weir_test_error(test), "add .event_time"));
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_replayed_after_a_crash_is_counted_once),
        cmocka_unit_test(the_first_bad_record_stops_the_job_at_any_parallelism),
        cmocka_unit_test(a_rejected_record_leaves_no_trace_in_state_or_output),
        cmocka_unit_test(results_do_not_depend_on_batches_parallelism_or_restores),
        cmocka_unit_test(a_late_record_stops_the_job_also_after_a_restore),
        cmocka_unit_test(a_silent_input_holds_the_watermark_until_it_is_idle),
        cmocka_unit_test(going_on_after_time_has_ended_is_refused_unless_it_was_kept_open),
        cmocka_unit_test(a_storm_of_timers_fires_in_order_and_before_the_next_record),
        cmocka_unit_test(broadcast_state_reaches_every_key_also_after_rescaling),
        cmocka_unit_test(a_bad_broadcast_record_is_undone_everywhere_and_rejected_once),
        cmocka_unit_test(the_arguments_of_a_list_update_see_the_old_list),
        cmocka_unit_test(a_keyed_function_knows_its_key_without_any_state),
        cmocka_unit_test(asking_for_a_timestamp_that_no_input_has_stops_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
