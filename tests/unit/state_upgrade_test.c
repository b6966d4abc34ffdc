/* A job is edited between a snapshot and its restore. */
#include "support/harness.h"

enum { MANY = 3000 }; /* Enough for a list or map of many pages. */

WEIR_RECORD(command, (string, user), (int32, number));
WEIR_RECORD(order_v1, (int32, quantity), (int64, cents), (optional(string), note));
WEIR_RECORD(order_v2, (optional(string), note), (string, country), (decimal, price, .formerly = "cents"),
            (int64, quantity));

WEIR_REDUCE(sum32, int32) {
    return *so_far + *in;
}

WEIR_REDUCE(sum64, int64) {
    return *so_far + *in;
}

WEIR_FOLD(fold_v1, int32, order_v1) {
    so_far->quantity += *in;
}

WEIR_FOLD(fold_v2, int32, order_v2) {
    so_far->quantity += *in;
}

WEIR_MAP(quantity_v1, order_v1, int32) {
    return in->quantity;
}

WEIR_MAP(quantity_v2, order_v2, int64) {
    return in->quantity;
}

WEIR_VALUE_STATE(value_v1, "value", order_v1);
WEIR_LIST_STATE(list_v1, "list", int32);
WEIR_MAP_STATE(map_v1, "map", int32, order_v1);
WEIR_REDUCING_STATE(reducing_v1, "reducing", int32, sum32);
WEIR_AGGREGATING_STATE(aggregating_v1, "aggregating", order_v1, fold_v1, quantity_v1);
WEIR_SPLIT_LIST_STATE(seen_v1, "seen", int32);
static weir_state *const KEYED_V1[] = {value_v1, list_v1, map_v1, reducing_v1, aggregating_v1};

WEIR_VALUE_STATE(value_v2, "value", order_v2);
WEIR_LIST_STATE(list_v2, "history", optional(int64), .formerly = "list");
WEIR_MAP_STATE(map_v2, "map", int64, order_v2);
WEIR_REDUCING_STATE(reducing_v2, "reducing", int64, sum64);
WEIR_AGGREGATING_STATE(aggregating_v2, "aggregating", order_v2, fold_v2, quantity_v2);
WEIR_SPLIT_LIST_STATE(seen_v2, "seen", decimal);
WEIR_VALUE_STATE(added, "added", int64);

WEIR_PROCESS(fill, command, command) {
    order_v1 order = {in->number, in->number * 100, {weir_text("gift"), in->number % 2 != 0}};
    weir_set(ctx, value_v1, order);
    weir_list_add(ctx, list_v1, in->number);
    weir_map_put(ctx, map_v1, in->number, order);
    weir_accumulate(ctx, reducing_v1, in->number);
    weir_accumulate(ctx, aggregating_v1, in->number);
    if (in->number == 7) weir_list_add(ctx, seen_v1, 7);
    weir_set_processing_timer(ctx, WEIR_DAYS(1) + in->number);
}

WEIR_PROCESS(ignore, command, command) {
}

WEIR_ON_TIMER(report, command) {
    weir_emit(out, (command){weir_key(ctx, string), (int32_t)(due - WEIR_DAYS(1))});
}

static weir_operator_options version;

static void declare(weir_job *job) {
    weir_output(weir_stream_apply(weir_key_by(weir_input(job, command), "user"), WEIR_SHAPE_PROCESS, &version));
}

static const weir_job_definition JOB = {WEIR_ABI_VERSION, "upgrades", declare, WEIR_SITE};

#define EDIT(...) \
    (version = (weir_operator_options){ \
         .function = ignore, .uid = "op", .on_processing_time = report, .site = WEIR_SITE, __VA_ARGS__})

static void set_ttl(weir_duration ttl) {
    for (size_t i = 0; i < sizeof KEYED_V1 / sizeof KEYED_V1[0]; i++) KEYED_V1[i]->ttl = ttl;
}

/* Ada has the numbers from 1 to MANY, and Bob has 1. */
static weir_test *first_version(weir_duration ttl) {
    for (size_t i = 0; i < sizeof KEYED_V1 / sizeof KEYED_V1[0]; i++) KEYED_V1[i]->retired = false;
    seen_v1->retired = false;
    set_ttl(ttl);
    EDIT(.state = {value_v1, list_v1, map_v1, reducing_v1, aggregating_v1, seen_v1});
    version.function = fill;
    weir_test *test = weir_test_start(&JOB, .now = 1000);
    for (int32_t number = 1; number <= MANY; number++) weir_test_feed(test, command, weir_text("ada"), number);
    weir_test_feed(test, command, weir_text("bob"), 1);
    assert_true(weir_test_checkpoint(test));
    return test;
}

static weir_context *state_of(weir_test *test, const char *user) {
    return weir_test_state(test, "op", string, weir_text(user));
}

static void expect_all_five(weir_test *test, bool present) {
    weir_context *ada = state_of(test, "ada");
    int32_t sum = present ? MANY * (MANY + 1) / 2 : 0, in_list = 0, in_map = 0;
    weir_list_each(ada, list_v1, number) in_list += number;
    weir_map_each(ada, map_v1, entry) in_map += entry.value.quantity;
    assert_int_equal(weir_get(ada, value_v1).quantity, present ? MANY : 0);
    assert_true(in_list == sum && in_map == sum);
    assert_true(weir_get(ada, reducing_v1) == sum && weir_get(ada, aggregating_v1) == sum);
    assert_running(test);
}

static void a_ttl_that_is_switched_on_starts_at_the_restore(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    set_ttl(100);
    assert_true(weir_test_restore(test, .now = 5000, .parallelism = 2));
    weir_test_clock(test, 5050);
    assert_recovers(test, .parallelism = 3);
    weir_test_clock(test, 5099);
    expect_all_five(test, true);
    weir_test_clock(test, 5100);
    expect_all_five(test, false);
    weir_test_free(test);
}

static void a_ttl_that_is_switched_off_keeps_the_data_for_good(WEIR_UNUSED void **state) {
    weir_test *test = first_version(100);
    set_ttl(0);
    assert_true(weir_test_restore(test, .parallelism = 2));
    weir_test_clock(test, WEIR_HOURS(1));
    assert_recovers(test, .parallelism = 1);
    expect_all_five(test, true);
    weir_test_free(test);
}

static void a_changed_ttl_applies_to_the_old_stamps(WEIR_UNUSED void **state) {
    weir_test *test = first_version(100);
    set_ttl(500);
    assert_true(weir_test_restore(test, .now = 1499));
    expect_all_five(test, true);
    weir_test_clock(test, 1500);
    expect_all_five(test, false);
    weir_test_free(test);
}

static void a_savepoint_leaves_out_what_has_expired(WEIR_UNUSED void **state) {
    weir_test *test = first_version(100);
    assert_true(weir_test_restore(test, .now = 1100));
    assert_true(weir_test_savepoint(test));
    set_ttl(0);
    assert_true(weir_test_restore(test, .parallelism = 2));
    expect_all_five(test, false);
    weir_test_free(test);
}

static void expect_order(order_v2 order, int64_t number) {
    assert_true(order.quantity == number && weir_compare(order.price, number * 100) == 0 && order.country.size == 0);
    assert_true(number % 2 != 0 ? weir_string_is(order.note.value, "gift") : !order.note.present);
}

static void expect_second_version(weir_test *test) {
    weir_context *ada = state_of(test, "ada");
    int64_t listed = 0, mapped = 0;
    expect_order(weir_get(ada, value_v2), MANY);
    weir_list_each(ada, list_v2, number) assert_true(number.present && number.value == ++listed);
    weir_map_each(ada, map_v2, entry) expect_order(entry.value, ++mapped);
    expect_order(weir_map_get(ada, map_v2, 1234), 1234);
    assert_true(listed == MANY && mapped == MANY && weir_is_empty(ada, added));
    assert_int_equal(weir_get(ada, reducing_v2), MANY * (MANY + 1) / 2);
    assert_int_equal(weir_get(ada, aggregating_v2), MANY * (MANY + 1) / 2);
    weir_context *first = weir_test_operator_state(test, "op", 0);
    assert_int_equal(weir_list_size(first, seen_v2), 1);
    weir_list_each(first, seen_v2, seen) assert_int_equal(weir_compare(seen, 7), 0);
}

static void types_names_and_order_evolve_in_every_kind_with_no_code(WEIR_UNUSED void **state) {
    weir_test *test = first_version(WEIR_DAYS(2));
    EDIT(.state = {added, seen_v2, aggregating_v2, reducing_v2, map_v2, list_v2, value_v2});
    assert_true(weir_test_restore(test, .parallelism = 1));
    expect_second_version(test);
    assert_recovers(test, .parallelism = 3);
    expect_second_version(test);

    int timers = 0;
    weir_test_clock(test, WEIR_DAYS(2));
    for (command fired; weir_test_take(test, command, &fired);) timers++;
    assert_int_equal(timers, MANY + 1);
    weir_test_free(test);
}

static void a_state_that_is_dropped_leaves_the_others_and_no_pages(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    uint64_t before = weir_test_measure(test).snapshot_bytes;
    EDIT(.state = {reducing_v1, seen_v1});
    assert_false(weir_test_restore(test, .parallelism = 1));
    assert_contains(weir_test_error(test), "state 'map'");
    assert_true(weir_test_restore(test, .drop_unclaimed = true));
    assert_recovers(test, .parallelism = 1);
    assert_int_equal(weir_get(state_of(test, "bob"), reducing_v1), 1);
    assert_true(weir_test_measure(test).snapshot_bytes < before / 2);
    weir_test_free(test);
}

static int migrations;

static void add_list_and_value(weir_context *ctx) {
    migrations++;
    int64_t total = weir_get(ctx, value_v1).cents;
    weir_list_each(ctx, list_v1, number) total += number;
    weir_set(ctx, added, weir_get(ctx, added) + total);
}

static void a_function_builds_a_new_state_from_several_old_ones_once(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    value_v1->retired = list_v1->retired = true;
    EDIT(.state = {added, value_v1, list_v1, map_v1, reducing_v1, aggregating_v1, seen_v1},
         .migrate = add_list_and_value);
    assert_true(weir_test_restore(test, .parallelism = 1));
    assert_true(weir_test_restore(test, .parallelism = 1)); /* A crash before the first checkpoint. */
    migrations = 0;
    assert_recovers(test, .parallelism = 3);
    assert_int_equal(migrations, 0);
    assert_int_equal(weir_get(state_of(test, "ada"), added), MANY * 100 + MANY * (MANY + 1) / 2);

    weir_list_size(state_of(test, "ada"), list_v1);
    assert_contains(weir_test_error(test), "'list' is retired");

    list_v1->retired = false;
    assert_false(weir_test_restore(test, .parallelism = 2));
    assert_contains(weir_test_error(test), "it was retired and emptied");

    EDIT(.state = {added, map_v1, reducing_v1, aggregating_v1, seen_v1});
    assert_true(weir_test_restore(test, .parallelism = 2));
    assert_int_equal(weir_get(state_of(test, "bob"), added), 101);
    weir_test_free(test);
}

WEIR_UNION_LIST_STATE(seen_texts, "seen-texts", string);

static void print_seen(weir_context *ctx) {
    weir_list_each(ctx, seen_v1, number) weir_list_add(ctx, seen_texts, weir_numbered(ctx, "n", (uint64_t)number));
}

static void operator_state_migrates_in_each_instance(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    seen_v1->retired = true;
    EDIT(.state = {value_v1, list_v1, map_v1, reducing_v1, aggregating_v1, seen_v1, seen_texts}, .migrate = print_seen);
    assert_true(weir_test_restore(test, .parallelism = 2));
    assert_recovers(test, .parallelism = 3);
    weir_context *last = weir_test_operator_state(test, "op", 2);
    assert_int_equal(weir_list_size(last, seen_texts), 1);
    weir_list_each(last, seen_texts, text) assert_true(weir_string_is(text, "n7"));
    weir_test_free(test);
}

static void refuse_bob(weir_context *ctx) {
    if (weir_string_is(weir_key(ctx, string), "bob")) weir_reject(ctx, "no currency");
}

static void a_migration_that_fails_or_is_half_declared_is_refused(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    version.migrate = refuse_bob;
    assert_false(weir_test_restore(test, .rejects = true));
    assert_contains(weir_test_error(test), "would never run");

    value_v1->retired = true;
    assert_false(weir_test_restore(test, .rejects = true));
    assert_contains(weir_test_error(test), "for key bob failed, and the snapshot is unchanged: no currency");

    version.migrate = NULL;
    assert_false(weir_test_restore(test, .rejects = true));
    assert_contains(weir_test_error(test), "has no .migrate");

    value_v1->retired = false;
    assert_true(weir_test_restore(test, .rejects = true));
    expect_all_five(test, true);
    weir_test_free(test);
}

WEIR_RECORD(order_replaced, (int64, quantity, .formerly = "cents"), (optional(string), note));
WEIR_RECORD(order_mistyped, (int32, quantity), (decimal, price, .formerly = "cent"), (optional(string), note));
WEIR_RECORD(order_narrowed, (int32, quantity), (int32, cents_due), (optional(string), note));
WEIR_VALUE_STATE(value_replaced, "value", order_replaced);
WEIR_VALUE_STATE(value_mistyped, "value", order_mistyped);
WEIR_VALUE_STATE(value_narrowed, "value", order_narrowed);

static void a_rename_that_would_lose_a_field_is_refused(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    weir_state *const edits[] = {value_replaced, value_mistyped, value_narrowed};
    for (size_t i = 0; i < 3; i++) {
        EDIT(.state = {edits[i], list_v1, map_v1, reducing_v1, aggregating_v1, seen_v1});
        assert_false(weir_test_restore(test, .parallelism = 1));
        assert_contains(weir_test_error(test), i == 0 ? "both were saved" : "field 'cents' is gone");
    }
    weir_test_free(test);
}

WEIR_RECORD(by_payer, (string, payer), (string, currency));
WEIR_RECORD(by_payee, (string, payee), (string, currency));
WEIR_MAP_STATE(owed, "owed", by_payer, int64);
WEIR_MAP_STATE(paid, "paid", by_payer, int64);
WEIR_MAP_STATE(owed_to, "owed", by_payee, int64);
WEIR_MAP_STATE(owed_swapped, "owed", by_payer, int64, .formerly = "paid");
WEIR_MAP_STATE(paid_swapped, "paid", by_payer, int64, .formerly = "owed");

static void edits_that_would_give_saved_data_another_meaning_are_refused(WEIR_UNUSED void **state) {
    weir_test *test = first_version(0);
    EDIT(.state = {owed, paid});
    assert_true(weir_test_restore(test, .drop_unclaimed = true));
    assert_true(weir_test_checkpoint(test));
    EDIT(.state = {owed_to, paid});
    assert_false(weir_test_restore(test, .drop_unclaimed = true));
    assert_contains(weir_test_error(test), "field 'payer' is gone");
    EDIT(.state = {owed_swapped, paid_swapped});
    assert_false(weir_test_restore(test, .drop_unclaimed = true));
    assert_contains(weir_test_error(test), "swaps names");
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ttl_that_is_switched_on_starts_at_the_restore),
        cmocka_unit_test(a_ttl_that_is_switched_off_keeps_the_data_for_good),
        cmocka_unit_test(a_changed_ttl_applies_to_the_old_stamps),
        cmocka_unit_test(a_savepoint_leaves_out_what_has_expired),
        cmocka_unit_test(types_names_and_order_evolve_in_every_kind_with_no_code),
        cmocka_unit_test(a_state_that_is_dropped_leaves_the_others_and_no_pages),
        cmocka_unit_test(a_function_builds_a_new_state_from_several_old_ones_once),
        cmocka_unit_test(operator_state_migrates_in_each_instance),
        cmocka_unit_test(a_migration_that_fails_or_is_half_declared_is_refused),
        cmocka_unit_test(a_rename_that_would_lose_a_field_is_refused),
        cmocka_unit_test(edits_that_would_give_saved_data_another_meaning_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
