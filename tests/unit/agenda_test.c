/* The agenda gives back what it was given, in order, whatever the pattern of times. */
#include <stdio.h>

#include "base/hash.h"
#include "state/rank.h"
#include "support/check.h"

typedef struct pair {
    uint64_t seed;
    weir_agenda agenda;
    weir_appointments reference; /* A plain heap. */
} pair;

static void add(pair *both, weir_time time, uint64_t number) {
    char text[5000];
    int width = number % 5000 == 1 ? 4900 : (int)(number % 30);
    weir_bytes bytes = {(uint8_t *)text, (size_t)snprintf(text, sizeof text, "%0*d", width, (int)number)};
    weir_hashed_key key = {weir_key_pack(bytes), weir_hash(bytes)};
    weir_agenda_add(&both->agenda, time, &key);
    assert_true(weir_rank_push(&both->reference, &(weir_appointment){time, key}));
}

static size_t take_up_to(pair *both, weir_timer_rank limit) {
    size_t taken = 0;
    for (const weir_appointment *first; (first = weir_agenda_first(&both->agenda, limit)) != NULL; taken++) {
        assert_true(weir_rank_of(first) == weir_rank_of(both->reference.items));
        assert_true(weir_rank_of(first) <= weir_rank_at(limit.time, limit.hash));
        assert_int_equal(weir_hash(weir_key_bytes(&first->key.key)), first->key.hash);
        weir_agenda_pop(&both->agenda, first);
        weir_rank_pop(&both->reference);
    }
    assert_int_equal(both->agenda.count, both->reference.count);
    if (both->reference.count == 0) return taken;
    assert_true(weir_rank_of(both->reference.items) > weir_rank_at(limit.time, limit.hash));
    assert_int_equal(weir_agenda_next(&both->agenda), both->reference.items->time);
    return taken;
}

static void finish(pair *both) {
    take_up_to(both, (weir_timer_rank){WEIR_TIME_MAX, UINT64_MAX});
    assert_int_equal(both->agenda.count, 0);
    assert_false(both->agenda.failed);
    weir_agenda_destroy(&both->agenda);
    free(both->reference.items);
}

static void any_mix_of_near_far_and_past_times_comes_out_in_order(WEIR_UNUSED void **state) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        pair both = {.seed = seed};
        weir_time clock = -20000;
        for (int burst = 0; burst < 40; burst++) {
            uint64_t spread = UINT64_C(1) << random_below(&both.seed, seed * 4);
            weir_time from = clock - (weir_time)(random_below(&both.seed, 3) == 0 ? spread : 0);
            uint64_t count = random_below(&both.seed, random_below(&both.seed, 8) == 0 ? 30000 : 300);
            for (; count > 0; count--)
                add(&both, from + (weir_time)random_below(&both.seed, spread), random_below(&both.seed, 100000));
            clock += (weir_time)random_below(&both.seed, spread + 1);
            take_up_to(&both, (weir_timer_rank){clock, random_below(&both.seed, UINT64_MAX)});
        }
        add(&both, WEIR_TIME_MIN, 1);
        add(&both, WEIR_TIME_MAX, 2);
        finish(&both);
    }
}

static void a_storm_at_one_time_is_cut_into_slices(WEIR_UNUSED void **state) {
    pair both = {0};
    for (uint64_t key = 0; key < 200000; key++) add(&both, WEIR_DAYS(20000), key);
    add(&both, WEIR_DAYS(20000) + 5, 0);
    int slices = 0;
    for (; both.agenda.count != 0; slices++)
        assert_true(take_up_to(&both, weir_agenda_horizon(&both.agenda, 10000)) <= 10000);
    assert_true(slices < 60);
    finish(&both);
}

static void one_distant_appointment_does_not_send_all_others_to_the_heap(WEIR_UNUSED void **state) {
    pair both = {0};
    add(&both, 1, 1);
    add(&both, WEIR_DAYS(9000), 2);
    take_up_to(&both, (weir_timer_rank){1, UINT64_MAX});
    for (uint64_t key = 0; key < 100000; key++) add(&both, 2 + (weir_time)key, key);
    assert_true(both.agenda.heap.count < 10000);
    finish(&both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_near_far_and_past_times_comes_out_in_order),
        cmocka_unit_test(a_storm_at_one_time_is_cut_into_slices),
        cmocka_unit_test(one_distant_appointment_does_not_send_all_others_to_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
