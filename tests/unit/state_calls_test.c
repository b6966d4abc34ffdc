/* The edges of the state calls: extreme values, operator state under undo, and misuse. */
#include "state/queue.h"
#include "support/check.h"
#include "support/state_rig.h"

WEIR_RECORD(place, (string, city), (int32, floor));

WEIR_VALUE_STATE(note, "note", string);
WEIR_VALUE_STATE(forever, "forever", int64, .ttl = INT64_MAX);
WEIR_VALUE_STATE(by_event, "by-event", int64, .ttl = 100, .ttl_clock = WEIR_EVENT_TIME);
WEIR_VALUE_STATE(unlisted, "unlisted", int64);
WEIR_MAP_STATE(prices, "prices", time, double);
WEIR_MAP_STATE(places, "places", place, optional(int32));
WEIR_MAP_STATE(names, "names", string, bool);
WEIR_SPLIT_LIST_STATE(queue, "queue", int64);
WEIR_BROADCAST_STATE(rules, "rules", int64, string);

static int open_rig(void **state) {
    static state_rig rig;
    rig = (state_rig){.states = {note, forever, by_event, prices, places, names, queue, rules},
                      .undoable = true,
                      .watermark = WEIR_TIME_MIN,
                      .timestamp = WEIR_TIME_MIN};
    rig_open(&rig, 1);
    *state = &rig;
    return 0;
}

static int close_rig(void **state) {
    rig_destroy(*state);
    return 0;
}

static void expect_failure(state_rig *rig, weir_status status, const char *words) {
    assert_true(weir_failed(&rig->entered->call.context));
    assert_fails(rig->error.status, status, &rig->error, words);
    rig_reject(rig);
}

static void a_map_is_walked_either_way_from_any_key(void **state) {
    weir_context *ctx = rig_enter(*state, "ada");
    for (weir_time time = -5000; time <= 5000; time += 10) weir_map_put(ctx, prices, time, (double)time / 2);
    weir_time next = -10;
    weir_map_each_from(ctx, prices, -15, entry) {
        assert_true(entry.key == next && entry.value == (double)next / 2);
        next += 10;
    }
    assert_int_equal(next, 5010);
    next = 20;
    weir_map_each_back_from(ctx, prices, 20, entry) {
        assert_int_equal(entry.key, next);
        next -= 10;
    }
    assert_int_equal(next, -5010);
    weir_map_each_from(ctx, prices, 5001, entry) fail();
    weir_map_each_back_from(ctx, prices, -5001, entry) fail();

    weir_cursor from_the_end = weir_state_seek(ctx, prices, true, NULL);
    assert_true(weir_state_next(ctx, prices, &from_the_end, &next, NULL));
    assert_int_equal(next, 5000);
    rig_leave(*state);
}

static void records_are_keys_and_an_absent_optional_is_a_value(void **state) {
    weir_context *ctx = rig_enter(*state, "ada");
    place low = {weir_text("Oslo"), -1}, high = {weir_text("Oslo"), 2};
    weir_map_put(ctx, places, high, (weir_optional_int32){7, true});
    weir_map_put(ctx, places, low, (weir_optional_int32){0});
    assert_true(weir_map_contains(ctx, places, low) && !weir_map_get(ctx, places, low).present);
    int32_t floor = -1;
    weir_map_each(ctx, places, entry) {
        assert_true(weir_string_is(entry.key.city, "Oslo") && entry.key.floor == floor);
        floor += 3;
    }
    assert_int_equal(floor, 5);
    rig_leave(*state);
}

static void what_was_read_outlives_a_change_and_empty_text_is_present(void **state) {
    weir_context *ctx = rig_enter(*state, "ada");
    weir_set(ctx, note, weir_text("first"));
    weir_string first = weir_get(ctx, note);
    weir_set(ctx, note, weir_text("other"));
    weir_set(ctx, note, (weir_string){0});
    assert_true(weir_string_is(first, "first") && !weir_is_empty(ctx, note));
    weir_map_put(ctx, names, (weir_string){0}, true);
    assert_true(weir_map_get(ctx, names, weir_text("")));
    rig_leave(*state);
}

static void the_ends_of_time_do_not_wrap_around(void **state) {
    state_rig *rig = *state;
    rig->now = WEIR_DAYS(20000);
    weir_context *ctx = rig_enter(rig, "ada");
    weir_set(ctx, forever, 1);
    weir_set(ctx, by_event, 2); /* With no event time yet, it must not count as infinitely old. */
    weir_set_event_timer(ctx, WEIR_TIME_MAX);
    weir_set_event_timer(ctx, WEIR_TIME_MIN);
    rig_leave(rig);

    rig->watermark = rig->now;
    rig->now = WEIR_TIME_MAX - 1;
    rig_expire(rig, SIZE_MAX);
    weir_time due;
    for (int i = 0; i < 2; i++) {
        assert_non_null(ctx = rig_fire(rig, 0, WEIR_EVENT_TIME, WEIR_TIME_MAX, &due));
        assert_true(due == (i == 0 ? WEIR_TIME_MIN : WEIR_TIME_MAX));
        assert_true(weir_get(ctx, forever) == 1 && weir_get(ctx, by_event) == 2);
        rig_leave(rig);
    }
}

/* RocksDB forgets the marks of a row when it leaves memory. */
static void a_timer_fires_on_time_after_its_mark_was_forgotten_and_a_move_undone(void **state) {
    state_rig *rig = *state;
    weir_set_event_timer(rig_enter(rig, "ada"), 10);
    rig_leave(rig);
    weir_context *ctx = rig_enter(rig, "ada");
    *weir_queue_mark(&rig->entered->states->timer_queues[WEIR_EVENT_TIME], (weir_row *)ctx->row) = 0;
    weir_delete_event_timer(ctx, 10);
    weir_set_event_timer(ctx, 20);
    rig_reject(rig);

    weir_time due;
    assert_non_null(rig_fire(rig, 0, WEIR_EVENT_TIME, 10, &due));
    rig_leave(rig);
    assert_null(rig_fire(rig, 0, WEIR_EVENT_TIME, 20, &due));
}

static void large_operator_state_is_undone_saved_and_restored(void **state) {
    enum { COUNT = 20000 };
    state_rig *rig = *state;
    for (int64_t number = 0; number < COUNT; number++) {
        weir_context *ctx = rig_enter(rig, "ada");
        weir_list_add(ctx, queue, number);
        weir_map_put(ctx, rules, number, weir_numbered(ctx, "rule ", (uint64_t)number));
        rig_leave(rig);
    }
    weir_context *ctx = rig_enter(rig, "ada");
    weir_list_keep_last(ctx, queue, 3);
    weir_map_each(ctx, rules, rule) weir_map_remove(ctx, rules, rule.key);
    assert_true(weir_is_empty(ctx, rules));
    rig_reject(rig);

    rig_snapshot(rig, false);
    rig_crash(rig);
    rig_open(rig, 1);
    ctx = rig_enter(rig, "bob");
    int64_t expected = 0;
    weir_list_each(ctx, queue, number) {
        assert_int_equal(number, expected++);
        assert_true(weir_string_equal(weir_map_get(ctx, rules, number), weir_numbered(ctx, "rule ", (uint64_t)number)));
    }
    assert_int_equal(expected, COUNT);
    rig_leave(rig);
}

static void misuse_names_the_state_and_the_remedy(void **state) {
    static char huge[(1 << 16) + 1];
    state_rig *rig = *state;
    weir_set(rig_enter(rig, "ada"), unlisted, 1);
    expect_failure(rig, WEIR_USAGE, "'unlisted' is used by an operator that does not list it");
    weir_list_size(rig_enter(rig, "ada"), prices);
    expect_failure(rig, WEIR_USAGE, "'prices' is used with a call for another kind");
    (void)weir_key(rig_enter(rig, "ada"), int64);
    expect_failure(rig, WEIR_USAGE, "asks for int64, but the key is string");
    weir_map_put(rig_enter(rig, "ada"), names, ((weir_string){huge, sizeof huge}), true);
    expect_failure(rig, WEIR_BAD_RECORD, "over the limit of 65536");

    rig->instances[0].call.broadcast_is_writable = false;
    weir_clear(rig_enter(rig, "ada"), rules);
    expect_failure(rig, WEIR_USAGE, "must stay the same in every instance");

    weir_states_set_keyed(rig->instances[0].states, false);
    weir_set(rig_enter(rig, "ada"), forever, 1);
    expect_failure(rig, WEIR_USAGE, "'forever' belongs to a key");
    weir_set_event_timer(rig_enter(rig, "ada"), 1);
    expect_failure(rig, WEIR_USAGE, "timers belong to a key");
    assert_int_equal(rig_keys(rig), 0);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(a_map_is_walked_either_way_from_any_key),
        RIGGED(records_are_keys_and_an_absent_optional_is_a_value),
        RIGGED(what_was_read_outlives_a_change_and_empty_text_is_present),
        RIGGED(the_ends_of_time_do_not_wrap_around),
        RIGGED(a_timer_fires_on_time_after_its_mark_was_forgotten_and_a_move_undone),
        RIGGED(large_operator_state_is_undone_saved_and_restored),
        RIGGED(misuse_names_the_state_and_the_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
