/* Memory and checkpoints follow what is live and what changes. */
#include <stdio.h>

#include "support/check.h"
#include "support/state_rig.h"

enum { MILLION = 1000000, PER_CALL = 1000 };

WEIR_VALUE_STATE(flag, "flag", bool);
WEIR_LIST_STATE(list, "list", int64);
WEIR_MAP_STATE(map, "map", int64, int64);
WEIR_MAP_STATE(expiring, "expiring", int64, int64, .ttl = MILLION);
WEIR_LIST_STATE(expiring_list, "expiring-list", int64, .ttl = MILLION);

static int open_rig(void **state) {
    static state_rig rig;
    rig = (state_rig){.states = {flag, list, map, expiring, expiring_list}};
    rig_open(&rig, 1);
    *state = &rig;
    return 0;
}

static int close_rig(void **state) {
    rig_destroy(*state);
    return 0;
}

static int64_t scattered(int64_t number) {
    return number * 7919 % 1000003;
}

static void fill(state_rig *rig, const weir_state *state, int64_t count) {
    for (int64_t first = 0; first < count; first += PER_CALL) {
        weir_context *ctx = rig_enter(rig, "ada");
        for (int64_t number = first; number < first + PER_CALL; number++) {
            int64_t key = scattered(number);
            rig->entered->call.now = number;
            if (state->kind == WEIR_STATE_LIST) weir_state_append(ctx, state, 1, &key);
            if (state->kind == WEIR_STATE_MAP) weir_state_put(ctx, state, &number, &key);
        }
        rig_leave(rig);
    }
}

static uint64_t memory_of(state_rig *rig) {
    for (bool more = true; more;) assert_ok(weir_store_tidy(rig->instances[0].store, &more, &rig->error), &rig->error);
    return weir_store_measure(rig->instances[0].store).memory_bytes;
}

static void a_change_to_a_huge_list_or_map_adds_a_few_pages_to_a_checkpoint(void **state) {
    state_rig *rig = *state;
    fill(rig, list, MILLION);
    fill(rig, map, MILLION);
    assert_true(rig_snapshot(rig, false) > MILLION);
    int small = 0;
    for (int64_t round = 1; round <= 50; round++) {
        weir_context *ctx = rig_enter(rig, "ada");
        weir_list_add(ctx, list, round);
        weir_list_keep_last(ctx, list, MILLION);
        weir_map_remove(ctx, map, scattered(round));
        weir_map_put(ctx, map, -round, round);
        assert_true(weir_list_size(ctx, list) == MILLION && weir_map_size(ctx, map) == MILLION);
        rig_leave(rig);
        small += rig_snapshot(rig, false) < 4096;
    }
    assert_in_range(small, 48, 50); /* Now and then, the store rewrites a key group. */
}

static void a_map_that_is_filled_and_emptied_keeps_no_trace(void **state) {
    enum { COUNT = 500000 };
    state_rig *rig = *state;
    fill(rig, map, COUNT);
    uint64_t full = memory_of(rig);
    weir_context *ctx = rig_enter(rig, "ada");
    for (int64_t number = 1; number < COUNT; number++) weir_map_remove(ctx, map, scattered(number));
    assert_int_equal(weir_map_size(ctx, map), 1);
    rig_leave(rig);
    assert_int_equal(rig_pages(rig), 0);
    assert_in_range(memory_of(rig), 0, full / 10);
}

static void expiry_rewrites_only_what_expires(void **state) {
    state_rig *rig = *state;
    fill(rig, expiring, MILLION / 2);
    fill(rig, expiring_list, MILLION / 2);
    rig_snapshot(rig, false);
    int small = 0;
    for (int expired = 5; expired <= 50; expired += 5) {
        rig->now = MILLION + expired - 1;
        rig_expire(rig, 64);
        uint64_t written = rig_snapshot(rig, false);
        small += written > 1000 && written < 16384;
        weir_context *ctx = rig_enter(rig, "ada");
        assert_int_equal(weir_map_size(ctx, expiring), MILLION / 2 - expired);
        assert_int_equal(weir_list_size(ctx, expiring_list), MILLION / 2 - expired);
        rig_leave(rig);
    }
    assert_in_range(small, 9, 10);
}

static void a_huge_map_expires_in_slices(void **state) {
    state_rig *rig = *state;
    fill(rig, expiring, MILLION / 4);
    rig->now = 2 * (weir_time)MILLION;
    for (uint64_t pages = rig_pages(rig); rig_keys(rig) != 0; pages = rig_pages(rig)) {
        rig_expire(rig, 100);
        assert_in_range(pages - rig_pages(rig), 1, 200);
    }
    assert_int_equal(rig_pages(rig), 0);
}

static void keys_that_are_cleared_take_no_room_even_if_their_timers_were_far_off(void **state) {
    enum { COUNT = 300000 };
    state_rig *rig = *state;
    uint64_t full = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int key = 0; key < COUNT; key++) {
            char name[16];
            snprintf(name, sizeof name, "%d", key);
            weir_context *ctx = rig_enter(rig, name);
            weir_set(ctx, flag, true);
            weir_map_put(ctx, expiring, 1, 1);
            weir_set_event_timer(ctx, WEIR_DAYS(365));
            if (pass == 1) weir_clear_all(ctx);
            rig_leave(rig);
        }
        full = pass == 0 ? memory_of(rig) : full;
    }
    rig_expire(rig, 1);
    assert_int_equal(rig_keys(rig) + rig_appointments(rig), 0);
    rig_snapshot(rig, false);
    assert_in_range(memory_of(rig), 0, full / 10);
}

static void moving_a_timer_either_way_leaves_a_bounded_queue(void **state) {
    state_rig *rig = *state;
    weir_time due = WEIR_DAYS(1), fired;
    for (int step = 0; step < 100000; step++) {
        weir_context *ctx = rig_enter(rig, "ada");
        weir_delete_event_timer(ctx, due);
        due += step < 50000 ? 1 : -2;
        weir_set_event_timer(ctx, due);
        rig_leave(rig);
        rig_expire(rig, 1);
        assert_in_range(rig_appointments(rig), 1, step < 50000 ? 1 : 5000);
    }
    assert_null(rig_fire(rig, 0, WEIR_EVENT_TIME, due - 1, &fired));
    assert_non_null(rig_fire(rig, 0, WEIR_EVENT_TIME, WEIR_TIME_MAX, &fired));
    assert_int_equal(fired, due);
    rig_leave(rig);
    assert_null(rig_fire(rig, 0, WEIR_EVENT_TIME, WEIR_TIME_MAX, &fired));
}

/* RocksDB keeps an emptied row in memory until its removal is on disk, and the queues may be rebuilt meanwhile. */
static void a_key_that_returns_after_the_queue_was_cleaned_gets_its_timer(WEIR_UNUSED void **state) {
    static state_rig rig = {.states = {flag}, .backend = WEIR_BACKEND_ROCKSDB, .cache_bytes = 64 << 20};
    rig_open(&rig, 1);
    for (int pass = 0; pass < 2; pass++) {
        for (int key = 0; key < 5000; key++) {
            char name[16];
            snprintf(name, sizeof name, "%d", key);
            (pass == 0 ? weir_set_event_timer : weir_delete_event_timer)(rig_enter(&rig, name), 1000);
            rig_leave(&rig);
        }
        if (pass == 0) rig_snapshot(&rig, false);
    }
    rig_expire(&rig, 1);
    assert_int_equal(rig_appointments(&rig), 0);
    weir_set_event_timer(rig_enter(&rig, "7"), 2000);
    rig_leave(&rig);
    weir_time fired;
    assert_non_null(rig_fire(&rig, 0, WEIR_EVENT_TIME, 3000, &fired));
    assert_int_equal(fired, 2000);
    rig_leave(&rig);
    rig_destroy(&rig);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(a_change_to_a_huge_list_or_map_adds_a_few_pages_to_a_checkpoint),
        RIGGED(a_map_that_is_filled_and_emptied_keeps_no_trace),
        RIGGED(expiry_rewrites_only_what_expires),
        RIGGED(a_huge_map_expires_in_slices),
        RIGGED(keys_that_are_cleared_take_no_room_even_if_their_timers_were_far_off),
        RIGGED(moving_a_timer_either_way_leaves_a_bounded_queue),
        cmocka_unit_test(a_key_that_returns_after_the_queue_was_cleaned_gets_its_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
