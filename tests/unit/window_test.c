/* Windows, joins and deduplication, against plain batch computations and in their corner cases. */
#include <stdlib.h>

#include "base/bytes.h"
#include "support/disturbance.h"

enum { EVENTS = 400, KEYS = 5, DISORDER = 20 };

WEIR_RECORD(event, (int64, key), (int64, value), (time, time));
WEIR_RECORD(result, (int64, key), (int64, start), (int64, end), (int64, count), (int64, sum), (int64, max));

static weir_window_options windows;
static weir_join_options joining;
static bool unlucky_sums_fail; /* A window that goes to the rejects must not hold up the next, nor stay behind. */

/* Results in any order. */
typedef struct tally {
    uint64_t count;
    uint64_t digest;
} tally;

static void note(tally *all, result one) {
    uint64_t digest = 0;
    const int64_t fields[] = {one.key, one.start, one.end, one.count, one.sum, one.max};
    for (size_t i = 0; i < WEIR_LENGTH(fields); i++) digest = weir_mix(digest ^ (uint64_t)fields[i]);
    all->count++;
    all->digest += digest;
}

static void add_to(result *window, const event *one) {
    window->max = window->count++ == 0 ? one->value : weir_max(window->max, one->value);
    window->sum += one->value;
}

/* Key 0 is hot, so that records are combined. */
static void make_events(event *events, uint64_t *seed) {
    weir_time highest = -500;
    for (size_t i = 0; i < EVENTS; i++) {
        highest += (int64_t)random_below(seed, random_below(seed, 30) == 0 ? 100 : 4);
        int64_t key = random_below(seed, 2) == 0 ? 0 : (int64_t)random_below(seed, KEYS);
        events[i] =
            (event){key, (int64_t)random_below(seed, 1000) - 200, highest - (int64_t)random_below(seed, DISORDER + 1)};
    }
}

static size_t feed_some(weir_test *test, const char *input, const event *events, size_t left, uint64_t *seed) {
    size_t count = random_below(seed, WEIR_MIN(left, 60) + 1);
    weir_test_feed_all(test, input, WEIR_TYPE(event), events, count);
    disturb(test, seed);
    return count;
}

static void assert_results(weir_test *test, tally expected, bool leaves_no_state) {
    weir_test_end(test);
    assert_running(test);
    tally actual = {0};
    for (result one; weir_test_take(test, result, &one);) note(&actual, one);
    assert_true(expected.count > 0);
    assert_int_equal(actual.count, expected.count);
    assert_int_equal(actual.digest, expected.digest);
    if (leaves_no_state) assert_int_equal(weir_test_measure(test).keys, 0);
    weir_test_free(test);
}

/* Each restore on RocksDB opens files, so it gets fewer. */
static uint64_t rounds_of(const char *backend, uint64_t rounds) {
    return backend != NULL ? rounds / 10 : rounds;
}

/* Windows */

WEIR_ON_WINDOW(from_summary, weir_int64_summary, result) {
    weir_emit(out, (result){weir_key(ctx, int64), window.start, window.end, in->count, in->sum, in->max});
    if (unlucky_sums_fail && in->sum % 13 == 0) weir_reject(ctx, "unlucky");
}

WEIR_FOLD(fold_event, event, result) {
    add_to(so_far, in);
}

WEIR_REDUCE(merge_results, result) {
    return (result){
        .count = so_far->count + in->count, .sum = so_far->sum + in->sum, .max = weir_max(so_far->max, in->max)};
}

WEIR_ON_WINDOW(from_folded, result, result) {
    weir_emit(out, (result){weir_key(ctx, int64), window.start, window.end, in->count, in->sum, in->max});
}

WEIR_ON_WHOLE_WINDOW(from_records, event, result) {
    result all = {.key = weir_key(ctx, int64), .start = window.start, .end = window.end};
    for (size_t i = 0; i < count; i++) add_to(&all, &records[i]);
    weir_emit(out, all);
}

TEST_JOB(windowed) {
    weir_output(weir_stream_window(
        weir_key_by(weir_input(job, event, .event_time = {.field = "time", .disorder = DISORDER}), "key"), &windows));
}

static void choose_windows(uint64_t *seed) {
    int64_t size = 1 + (int64_t)random_below(seed, 40), step = 1 + (int64_t)random_below(seed, 15);
    int64_t offset = (int64_t)random_below(seed, 100) - 50, lateness = (int64_t)random_below(seed, 2) * step;
    const weir_window_options kinds[] = {
        {.tumbling = size, .offset = offset, .lateness = lateness},
        {.sliding = size, .every = step, .offset = offset, .lateness = lateness},
        {.session_gap = size},
        {.records = size},
        {.records = size, .every = step},
    };
    windows = kinds[random_below(seed, WEIR_LENGTH(kinds))];
    windows.uid = "windows";
    switch (random_below(seed, 3)) {
    case 0: windows.result = from_records; break;
    case 1:
        windows.summarize = "value";
        windows.result = from_summary;
        break;
    default:
        windows.fold = fold_event;
        windows.merge = merge_results;
        windows.combine = true;
        windows.result = from_folded;
    }
}

static void batch_window(tally *all, const event *events, size_t count, weir_span span) {
    result window = {.key = count > 0 ? events[0].key : 0, .start = span.start, .end = span.end};
    for (size_t i = 0; i < count; i++)
        if (events[i].time >= span.start && events[i].time < span.end) add_to(&window, &events[i]);

    if (windows.records != 0) window.start = 0, window.end = window.count;
    if (window.count > 0 && !(unlucky_sums_fail && window.sum % 13 == 0)) note(all, window);
}

static int by_time(const void *a, const void *b) {
    return (int)(((const event *)a)->time - ((const event *)b)->time);
}

static void batch_key(tally *all, event *own, size_t count) {
    int64_t size = windows.tumbling | windows.sliding | windows.records,
            step = windows.every != 0 ? windows.every : size;
    if (windows.records != 0) {
        for (size_t i = 0; i < count; i++) own[i].time = (int64_t)i;
        for (int64_t end = step; end <= (int64_t)count; end += step)
            batch_window(all, own, count, (weir_span){end - size, end});
    } else if (windows.session_gap == 0) {
        for (int64_t start = windows.offset - 1000 * step; start < 3000; start += step)
            if (start > -600) batch_window(all, own, count, (weir_span){start, start + size});
    } else {
        qsort(own, count, sizeof *own, by_time);
        for (size_t first = 0, last = 0; first < count; first = ++last) {
            while (last + 1 < count && own[last + 1].time <= own[last].time + windows.session_gap) last++;
            batch_window(all, own, count, (weir_span){own[first].time, own[last].time + windows.session_gap});
        }
    }
}

/* A record at exactly the end of a session that has fired starts another, so these records keep clear of that. */
static bool touches_closed_session(const event *events) {
    for (size_t i = 0; windows.session_gap != 0 && i < EVENTS; i++) {
        weir_time highest = WEIR_TIME_MIN;
        for (size_t j = 0; j < i; j++) highest = weir_max(highest, events[j].time);
        for (size_t j = 0; j < i && events[i].time == highest - DISORDER; j++)
            if (events[j].key == events[i].key && events[j].time + windows.session_gap == events[i].time) return true;
    }
    return false;
}

static void windows_equal_a_batch_computation_through_crashes_and_rescaling(void **state) {
    for (uint64_t round = 1; round <= rounds_of(*state, 150); round++) {
        uint64_t seed = round << 32;
        event events[EVENTS], own[EVENTS];
        choose_windows(&seed);
        unlucky_sums_fail = windows.summarize != NULL && windows.records == 0 && round % 2 == 0;
        do make_events(events, &seed);
        while (touches_closed_session(events));
        tally expected = {0};
        for (int64_t key = 0; key < KEYS; key++) {
            size_t count = 0;
            for (size_t i = 0; i < EVENTS; i++)
                if (events[i].key == key) own[count++] = events[i];
            batch_key(&expected, own, count);
        }
        weir_test *test = weir_test_start(&windowed, .backend = *state, .rejects = unlucky_sums_fail);
        for (size_t fed = 0; fed < EVENTS;) fed += feed_some(test, NULL, events + fed, EVENTS - fed, &seed);
        assert_results(test, expected, windows.records == 0);
    }
    unlucky_sums_fail = false;
}

static void a_calendar_day_follows_its_zones_clock_changes(WEIR_UNUSED void **state) {
    const weir_time spring = 1711839600000,
                    autumn = 1729980000000; /* Midnight in Paris on 31 March and 27 October 2024. */
    windows = (weir_window_options){
        .calendar_days = "Europe/Paris", .summarize = "value", .result = from_summary, .uid = "days"};
    weir_test *test = weir_test_start(&windowed);
    const weir_time times[] = {spring - 1, spring, spring + WEIR_HOURS(23) - 1, autumn + WEIR_HOURS(25) - 1};
    for (size_t i = 0; i < WEIR_LENGTH(times); i++) weir_test_feed(test, event, 1, 5, times[i]);
    weir_test_end(test);
    assert_output(test, result,
                  "1,1711753200000,1711839600000,1,5,5; 1,1711839600000,1711922400000,2,10,5; "
                  "1,1729980000000,1730070000000,1,5,5");
    weir_test_free(test);
}

static void processing_time_windows_close_by_the_clock_also_across_a_restore(WEIR_UNUSED void **state) {
    const weir_window_options kinds[] = {{.tumbling = 100}, {.sliding = 100, .every = 50}, {.session_gap = 60}};
    const char *const expected[] = {"1,0,100,2,3,2; 1,100,200,1,4,4", "1,0,100,2,3,2; 1,50,150,3,7,4; 1,100,200,1,4,4",
                                    "1,60,160,3,7,4"};
    for (size_t i = 0; i < WEIR_LENGTH(kinds); i++) {
        windows = kinds[i];
        windows.processing_time = true;
        windows.summarize = "value";
        windows.result = from_summary;
        windows.uid = "clocked";
        weir_test *test = weir_test_start(&windowed, .now = 60);
        weir_test_feed(test, event, 1, 1, 0);
        weir_test_clock(test, 99);
        weir_test_feed(test, event, 1, 2, 0);
        assert_output(test, result, "");
        weir_test_clock(test, 100);
        weir_test_feed(test, event, 1, 4, 0);
        assert_recovers(test, .parallelism = 2, .now = 1000);
        weir_test_run(test);
        assert_output(test, result, expected[i]);
        assert_int_equal(weir_test_measure(test).keys, 0);
        weir_test_free(test);
    }
}

static void a_record_that_no_window_can_take_stops_the_job(WEIR_UNUSED void **state) {
    windows = (weir_window_options){.tumbling = 100, .summarize = "value", .result = from_summary, .uid = "windows"};
    weir_test *test = weir_test_start(&windowed);
    weir_test_feed(test, event, 1, 1, 190);
    assert_true(weir_test_feed(test, event, 1, 1, 100));
    assert_false(weir_test_feed(test, event, 1, 1, 99));
    assert_contains(weir_test_error(test), "it is late");
    weir_test_free(test);
}

static void a_restore_refuses_windows_of_another_size(WEIR_UNUSED void **state) {
    windows = (weir_window_options){.tumbling = 100, .summarize = "value", .result = from_summary, .uid = "windows"};
    weir_test *test = weir_test_start(&windowed);
    weir_test_feed(test, event, 1, 1, 0);
    weir_test_savepoint(test);
    windows.tumbling = 60;
    assert_false(weir_test_restore(test, .parallelism = 1));
    assert_contains(weir_test_error(test), "windows-100ms-of-value");
    weir_test_free(test);
}

/* Joins and deduplication */

WEIR_ON_PAIR(pair_up, event, event, result) {
    weir_emit(out, (result){left->key, left->time, right != NULL ? right->time : 0, right != NULL, left->value,
                            right != NULL ? right->value : 0});
}

static weir_keyed *keyed_input(weir_job *job, const char *name) {
    return weir_key_by(weir_input(job, event, .name = name, .event_time = {.field = "time", .disorder = DISORDER}),
                       "key");
}

TEST_JOB(joined) {
    weir_keyed *left = keyed_input(job, "left");
    weir_output(weir_stream_interval_join(left, keyed_input(job, "right"), &joining));
}

static tally batch_join(const event *lefts, const event *rights) {
    tally all = {0};
    for (const event *left = lefts; left < lefts + EVENTS; left++) {
        uint64_t before = all.count;
        for (const event *right = rights; right < rights + EVENTS; right++)
            if (left->key == right->key && right->time >= left->time + joining.lower &&
                right->time <= left->time + joining.upper)
                note(&all, (result){left->key, left->time, right->time, 1, left->value, right->value});
        if (all.count == before && joining.keep_unmatched)
            note(&all, (result){left->key, left->time, 0, 0, left->value, 0});
    }
    return all;
}

static void joins_equal_a_batch_computation_through_crashes_and_rescaling(void **state) {
    for (uint64_t round = 1; round <= rounds_of(*state, 40); round++) {
        uint64_t seed = round << 32;
        event lefts[EVENTS], rights[EVENTS];
        make_events(lefts, &seed);
        make_events(rights, &seed);
        int64_t lower = (int64_t)random_below(&seed, 100) - 60;
        joining = (weir_join_options){.function = pair_up,
                                      .lower = lower,
                                      .upper = lower + (int64_t)random_below(&seed, 50),
                                      .keep_unmatched = round % 2 == 0,
                                      .uid = "join"};
        weir_test *test = weir_test_start(&joined, .backend = *state);
        for (size_t left = 0, right = 0; left + right < (size_t)2 * EVENTS;) {
            left += feed_some(test, "left", lefts + left, EVENTS - left, &seed);
            right += feed_some(test, "right", rights + right, EVENTS - right, &seed);
        }
        assert_results(test, batch_join(lefts, rights), true);
    }
}

WEIR_MAP(as_result, event, result) {
    return (result){.key = in->key, .start = in->time, .sum = in->value};
}

TEST_JOB(deduplicated) {
    weir_output(weir_map(weir_deduplicate(keyed_input(job, NULL), .within = 15, .uid = "once"), as_result));
}

static void deduplication_equals_a_batch_computation_and_forgets_old_ids(void **state) {
    for (uint64_t round = 1; round <= rounds_of(*state, 20); round++) {
        uint64_t seed = round << 32;
        event events[EVENTS + 1];
        bool passed[EVENTS + 1];
        make_events(events, &seed);
        events[EVENTS] = (event){KEYS, 0, 100000};
        tally expected = {0};
        for (size_t i = 0; i <= EVENTS; i++) {
            passed[i] = true;
            for (size_t j = 0; j < i; j++)
                passed[i] &=
                    !(passed[j] && events[j].key == events[i].key && llabs(events[j].time - events[i].time) < 15);
            if (passed[i])
                note(&expected, (result){.key = events[i].key, .start = events[i].time, .sum = events[i].value});
        }
        weir_test *test = weir_test_start(&deduplicated, .backend = *state);
        for (size_t fed = 0; fed <= EVENTS;) fed += feed_some(test, NULL, events + fed, EVENTS + 1 - fed, &seed);
        weir_test_run(test);
        assert_int_equal(weir_test_measure(test).keys, 1);
        assert_results(test, expected, false);
    }
}

static void dropped_windows_leave_no_records_behind(WEIR_UNUSED void **state) {
    windows = (weir_window_options){.tumbling = 100, .result = from_records, .uid = "windows"};
    weir_test *test = weir_test_start(&windowed);
    weir_test_feed(test, event, 1, 1, 10);
    weir_test_savepoint(test);
    windows.tumbling = 60;
    assert_true(weir_test_restore(test, .drop_unclaimed = true));
    weir_test_feed(test, event, 1, 5, 20);
    weir_test_end(test);
    assert_output(test, result, "1,0,60,1,5,5");
    weir_test_free(test);
}

WEIR_FOLD(add_to_number, event, int64) {
    *so_far += in->value;
}

WEIR_ON_WINDOW(from_number, int64, result) {
    weir_emit(out, (result){.sum = *in});
}

static void a_restore_refuses_another_lateness_and_counts_as_sums(WEIR_UNUSED void **state) {
    windows = (weir_window_options){.tumbling = 100, .count = true, .result = from_number, .uid = "windows"};
    weir_test *test = weir_test_start(&windowed);
    weir_test_feed(test, event, 1, 500, 0);
    weir_test_savepoint(test);
    windows.lateness = 100;
    assert_false(weir_test_restore(test, .parallelism = 1));
    assert_contains(weir_test_error(test), "windows-100ms-lateness-100");
    windows = (weir_window_options){.tumbling = 100, .fold = add_to_number, .result = from_number, .uid = "windows"};
    assert_false(weir_test_restore(test, .parallelism = 1));
    assert_contains(weir_test_error(test), "windows-100ms-folded");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_equal_a_batch_computation_through_crashes_and_rescaling),
        cmocka_unit_test(a_calendar_day_follows_its_zones_clock_changes),
        cmocka_unit_test(processing_time_windows_close_by_the_clock_also_across_a_restore),
        cmocka_unit_test(a_record_that_no_window_can_take_stops_the_job),
        cmocka_unit_test(a_restore_refuses_windows_of_another_size),
        cmocka_unit_test(dropped_windows_leave_no_records_behind),
        cmocka_unit_test(a_restore_refuses_another_lateness_and_counts_as_sums),
        cmocka_unit_test(joins_equal_a_batch_computation_through_crashes_and_rescaling),
        cmocka_unit_test(deduplication_equals_a_batch_computation_and_forgets_old_ids),
        cmocka_unit_test_prestate(windows_equal_a_batch_computation_through_crashes_and_rescaling, "rocksdb"),
        cmocka_unit_test_prestate(joins_equal_a_batch_computation_through_crashes_and_rescaling, "rocksdb"),
        cmocka_unit_test_prestate(deduplication_equals_a_batch_computation_and_forgets_old_ids, "rocksdb"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
