/* Random histories of every kind of keyed state and of timers, with TTL, rejected records, crashes, rescaling and
 * upgrades, against plain arrays. The model holds numbers; text states store a text that follows from each number. */
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/state_rig.h"

enum { KEYS = 5, ITEMS_MAX = 700, RECORDS = 2500, TEXT_MAX = 1400 };

WEIR_RECORD(mean, (int64, sum), (int32, count));

WEIR_REDUCE(sum, int64) {
    return *so_far + *in;
}

WEIR_FOLD(add_to_mean, int64, mean) {
    *so_far = (mean){so_far->sum + *in, so_far->count + 1};
}

WEIR_MAP(sum_of_mean, mean, int64) {
    return in->sum;
}

WEIR_VALUE_STATE(number, "number", int64);
WEIR_VALUE_STATE(text, "text", string);
WEIR_REDUCING_STATE(reduced, "reduced", int64, sum);
WEIR_AGGREGATING_STATE(folded, "folded", mean, add_to_mean, sum_of_mean);
WEIR_LIST_STATE(numbers, "numbers", int64);
WEIR_LIST_STATE(texts, "texts", string);
WEIR_MAP_STATE(by_number, "by-number", int64, int64);
WEIR_MAP_STATE(by_text, "by-text", string, string);

enum { NUMBER, TEXT, REDUCED, FOLDED, NUMBERS, TEXTS, BY_NUMBER, BY_TEXT, STATES, TIMERS = STATES, PARTS = STATES + 2 };
static weir_state *const ALL[STATES] = {number, text, reduced, folded, numbers, texts, by_number, by_text};

typedef struct item {
    int64_t key;
    int64_t value;
    weir_time stamp;
} item;

typedef struct items {
    size_t count;
    item at[ITEMS_MAX];
} items;

typedef struct remembered {
    items parts[PARTS];
} remembered;

typedef struct model {
    uint64_t seed;
    state_rig rig;
    remembered keys[KEYS];
    remembered saved[KEYS];
    remembered before;
    remembered *current;
    weir_context *ctx;
    uint64_t most_pages;
    uint64_t fired;
} model;

static const char *const KEY_NAMES[KEYS] = {"a", "", "fifteen-letters", "a-key-too-long-to-be-packed", "seven77"};

static int64_t pick(model *m, int64_t bound) {
    return (int64_t)random_below(&m->seed, (uint64_t)bound);
}

/* Texts sort as their numbers do. A few are larger than a page. */
static weir_string text_of(model *m, int64_t value) {
    char *bytes = weir_scratch(m->ctx, TEXT_MAX);
    size_t size = value % 97 == 0 ? TEXT_MAX : value % 13 == 0 ? 150 : 6 + (size_t)(value % 19);
    memset(bytes, 'a' + (int)(value % 26), size);
    snprintf(bytes, 7, "%06u", (unsigned)value % 1000000);
    return (weir_string){bytes, size};
}

static void expect_text(model *m, weir_string found, int64_t value) {
    assert_true(weir_string_equal(found, text_of(m, value)));
}

static weir_time stamp_now(const model *m, int part) {
    return part < STATES && ALL[part]->ttl_clock == WEIR_EVENT_TIME ? m->rig.timestamp : m->rig.now;
}

static void remove_at(items *all, size_t first, size_t count) {
    all->count -= count;
    memmove(&all->at[first], &all->at[first + count], (all->count - first) * sizeof(item));
}

static items *live(const model *m, remembered *key, int part) {
    items *all = &key->parts[part];
    if (part >= STATES || ALL[part]->ttl == 0) return all;
    weir_time clock = ALL[part]->ttl_clock == WEIR_EVENT_TIME ? m->rig.watermark : m->rig.now;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->at[i].stamp + ALL[part]->ttl > clock) all->at[kept++] = all->at[i];
    all->count = kept;
    return all;
}

static int64_t read_item(const model *m, int part, item *one) {
    if (ALL[part]->refresh_on_read) one->stamp = WEIR_MAX(one->stamp, stamp_now(m, part));
    return one->value;
}

static size_t place_of(const items *all, int64_t key, bool *found) {
    size_t at = 0;
    while (at < all->count && all->at[at].key < key) at++;
    *found = at < all->count && all->at[at].key == key;
    return at;
}

static void model_put(model *m, int part, int64_t key, int64_t value) {
    items *all = live(m, m->current, part);
    bool found;
    size_t at = place_of(all, key, &found);
    if (!found) memmove(&all->at[at + 1], &all->at[at], (all->count++ - at) * sizeof(item));
    all->at[at] = (item){key, value, found ? WEIR_MAX(all->at[at].stamp, stamp_now(m, part)) : stamp_now(m, part)};
}

static void model_remove(model *m, int part, int64_t key) {
    bool found;
    size_t at = place_of(&m->current->parts[part], key, &found);
    if (found) remove_at(&m->current->parts[part], at, 1);
}

static void check_cell(model *m, int part) {
    items *all = live(m, m->current, part);
    int64_t found = -1;
    weir_string found_text = {0};
    bool present = part == NUMBER    ? weir_try_get(m->ctx, number, &found)
                   : part == TEXT    ? weir_try_get(m->ctx, text, &found_text)
                   : part == REDUCED ? weir_try_get(m->ctx, reduced, &found)
                                     : weir_try_get(m->ctx, folded, &found);
    assert_int_equal(present, all->count);
    if (present && part == TEXT) expect_text(m, found_text, read_item(m, part, all->at));
    if (present && part != TEXT) assert_int_equal(found, read_item(m, part, all->at));
}

static void write_cell(model *m, int part) {
    int64_t value = pick(m, 100000);
    if (part == NUMBER) weir_set(m->ctx, number, value);
    if (part == TEXT) weir_set(m->ctx, text, text_of(m, value));
    if (part == REDUCED) weir_accumulate(m->ctx, reduced, value);
    if (part == FOLDED) weir_accumulate(m->ctx, folded, value);
    const items *all = live(m, m->current, part);
    model_put(m, part, 0, value + (part >= REDUCED && all->count != 0 ? all->at[0].value : 0));
}

static void add_element(model *m, int part) {
    items *all = &m->current->parts[part];
    int64_t value = pick(m, 100000);
    if (all->count == ITEMS_MAX) return;
    if (part == NUMBERS) weir_list_add(m->ctx, numbers, value);
    if (part == TEXTS) weir_list_add(m->ctx, texts, text_of(m, value));
    all->at[all->count++] = (item){0, value, stamp_now(m, part)};
}

static size_t keep_last(model *m, int part, size_t count) {
    items *all = live(m, m->current, part);
    size_t dropped = all->count - WEIR_MIN(count, all->count);
    weir_list_keep_last(m->ctx, ALL[part], count);
    remove_at(all, 0, dropped);
    return dropped;
}

/* Moves on to the next element, maybe after a change from within the loop. */
static void passed_element(model *m, int part, bool meddle, size_t *at, size_t *end) {
    assert_true(++*at <= *end);
    if (meddle && pick(m, 10) == 0) add_element(m, part);
    if (!meddle || pick(m, 40) != 0) return;
    size_t count = m->current->parts[part].count;
    size_t dropped = keep_last(m, part, count - (size_t)pick(m, (int64_t)WEIR_MIN(count, 60) + 1));
    *at -= WEIR_MIN(*at, dropped);
    *end -= WEIR_MIN(*end, dropped);
}

static void check_list(model *m, int part, bool meddle) {
    items *all = live(m, m->current, part);
    for (size_t i = 0; i < all->count; i++) read_item(m, part, &all->at[i]);
    size_t at = 0, end = all->count;
    if (part == NUMBERS) {
        weir_list_each(m->ctx, numbers, found) {
            assert_int_equal(found, all->at[at].value);
            passed_element(m, part, meddle, &at, &end);
        }
    } else {
        weir_list_each(m->ctx, texts, found) {
            expect_text(m, found, all->at[at].value);
            passed_element(m, part, meddle, &at, &end);
        }
    }
    assert_int_equal(at, end);
    assert_int_equal(weir_list_size(m->ctx, ALL[part]), all->count);
}

static void change_entry(model *m, int part, int64_t key, bool removing) {
    int64_t value = pick(m, 100000);
    if (part == BY_NUMBER && removing) weir_map_remove(m->ctx, by_number, key);
    if (part == BY_TEXT && removing) weir_map_remove(m->ctx, by_text, text_of(m, key));
    if (part == BY_NUMBER && !removing) weir_map_put(m->ctx, by_number, key, value);
    if (part == BY_TEXT && !removing) weir_map_put(m->ctx, by_text, text_of(m, key), text_of(m, value));
    if (removing)
        model_remove(m, part, key);
    else
        model_put(m, part, key, value);
}

static void check_entry(model *m, int part, int64_t key) {
    items *all = live(m, m->current, part);
    bool present;
    item *one = &all->at[place_of(all, key, &present)];
    weir_string found;
    if (part == BY_NUMBER) {
        assert_int_equal(weir_map_get_or(m->ctx, by_number, key, -1), present ? read_item(m, part, one) : -1);
        return;
    }
    assert_int_equal(weir_map_try_get(m->ctx, by_text, text_of(m, key), &found), present);
    if (present) expect_text(m, found, read_item(m, part, one));
}

static item *next_entry(items *all, int64_t *from, bool backward) {
    bool found;
    size_t at = place_of(all, *from, &found) - (backward && !found);
    if (at >= all->count) return NULL;
    *from = all->at[at].key + (backward ? -1 : 1);
    return &all->at[at];
}

static void check_map(model *m, int part, int64_t from, bool backward, bool meddle) {
    items *all = live(m, m->current, part);
    union {
        int64_t number;
        weir_string text;
    } key = {from}, value;
    if (part == BY_TEXT) key.text = text_of(m, from);
    weir_cursor cursor = from == 0 && !backward ? (weir_cursor){0} : weir_state_seek(m->ctx, ALL[part], backward, &key);
    while (weir_state_next(m->ctx, ALL[part], &cursor, &key, &value)) {
        item *one = next_entry(all, &from, backward);
        assert_non_null(one);
        if (part == BY_NUMBER) assert_true(key.number == one->key && value.number == read_item(m, part, one));
        if (part == BY_TEXT) expect_text(m, key.text, one->key);
        if (part == BY_TEXT) expect_text(m, value.text, read_item(m, part, one));
        if (meddle && pick(m, 3) == 0) change_entry(m, part, pick(m, 2) ? one->key : pick(m, ITEMS_MAX), pick(m, 3));
    }
    assert_null(next_entry(all, &from, backward));
    assert_int_equal(weir_map_size(m->ctx, ALL[part]), all->count);
}

static void change_timer(model *m, weir_time_domain domain) {
    int part = TIMERS + (int)domain;
    const items *all = &m->current->parts[part];
    weir_time due = (domain == WEIR_EVENT_TIME ? m->rig.watermark : m->rig.now) + pick(m, 3000) - 5;
    if (all->count != 0 && pick(m, 4) == 0) due = all->at[pick(m, 2) * pick(m, (int64_t)all->count)].key;
    if (all->count == ITEMS_MAX || pick(m, 4) == 0) {
        (domain == WEIR_EVENT_TIME ? weir_delete_event_timer : weir_delete_processing_timer)(m->ctx, due);
        model_remove(m, part, due);
    } else {
        (domain == WEIR_EVENT_TIME ? weir_set_event_timer : weir_set_processing_timer)(m->ctx, due);
        model_put(m, part, due, 0);
    }
}

static void check_part(model *m, int part, bool meddle) {
    if (pick(m, 2)) assert_int_equal(weir_is_empty(m->ctx, ALL[part]), live(m, m->current, part)->count == 0);
    if (part < NUMBERS) check_cell(m, part);
    if (part == NUMBERS || part == TEXTS) check_list(m, part, meddle);
    if (part >= BY_NUMBER) check_map(m, part, meddle ? pick(m, ITEMS_MAX) : 0, meddle && pick(m, 2), meddle);
}

static void write_part(model *m, int part) {
    int64_t times = pick(m, 12) == 0 ? pick(m, 300) : 1, key = pick(m, ITEMS_MAX), stride = pick(m, 2) ? 1 : 211;
    bool removing = pick(m, 3) == 0;
    for (; times > 0; times--, key = (key + stride) % ITEMS_MAX) {
        if (part < NUMBERS) write_cell(m, part);
        if (part == NUMBERS || part == TEXTS) add_element(m, part);
        if (part == BY_NUMBER || part == BY_TEXT) change_entry(m, part, key, removing);
        if (part >= TIMERS) change_timer(m, part == TIMERS ? WEIR_PROCESSING_TIME : WEIR_EVENT_TIME);
    }
}

static void clear_all(model *m) {
    weir_clear_all(m->ctx);
    for (int part = 0; part < PARTS; part++) m->current->parts[part].count = 0;
}

static void act(model *m) {
    int part = (int)pick(m, PARTS);
    int64_t choice = pick(m, 100);
    if (part >= TIMERS || choice < 65) {
        write_part(m, part);
    } else if (choice < 80) {
        check_part(m, part, pick(m, 3) == 0);
    } else if (choice < 82) {
        weir_clear(m->ctx, ALL[part]);
        m->current->parts[part].count = 0;
    } else if (choice < 83) {
        if (pick(m, 10) == 0) clear_all(m);
    } else if (part >= BY_NUMBER) {
        check_entry(m, part, pick(m, ITEMS_MAX));
    } else if (part >= NUMBERS) {
        keep_last(m, part, (size_t)pick(m, ITEMS_MAX));
    }
}

static void copy(remembered *to, const remembered *from) {
    for (int part = 0; part < PARTS; part++)
        memcpy(&to->parts[part], &from->parts[part], offsetof(items, at) + from->parts[part].count * sizeof(item));
}

static void run_call(model *m, int64_t actions) {
    bool rejected = m->rig.undoable && pick(m, 4) == 0;
    if (rejected) copy(&m->before, m->current);
    for (; actions > 0; actions--) act(m);
    if (rejected) copy(m->current, &m->before);
    (rejected ? rig_reject : rig_leave)(&m->rig);
}

static void enter(model *m, int64_t key) {
    m->current = &m->keys[key];
    m->ctx = rig_enter(&m->rig, KEY_NAMES[key]);
}

static void fire_timers(model *m, weir_time_domain domain, weir_time limit) {
    int part = TIMERS + (int)domain;
    for (uint32_t instance = 0; instance < m->rig.count; instance++) {
        for (weir_time due; (m->ctx = rig_fire(&m->rig, instance, domain, limit, &due)) != NULL; m->fired++) {
            int key = 0;
            while (!weir_string_is(weir_key(m->ctx, string), KEY_NAMES[key])) key++;
            m->current = &m->keys[key];
            assert_true(m->current->parts[part].count > 0 && due <= limit);
            assert_int_equal(due, m->current->parts[part].at[0].key);
            remove_at(&m->current->parts[part], 0, 1);
            run_call(m, pick(m, 20) == 0);
        }
    }
    for (int key = 0; key < KEYS; key++)
        assert_true(m->keys[key].parts[part].count == 0 || m->keys[key].parts[part].at[0].key > limit);
}

static void expect_key_count(model *m) {
    rig_expire(&m->rig, SIZE_MAX);
    uint64_t keys = 0;
    for (int key = 0; key < KEYS; key++) {
        size_t count = 0;
        for (int part = 0; part < PARTS; part++) count += live(m, &m->keys[key], part)->count;
        keys += count != 0;
    }
    assert_int_equal(rig_keys(&m->rig), keys);
}

static void save(model *m, bool is_savepoint) {
    rig_snapshot(&m->rig, is_savepoint);
    for (int key = 0; key < KEYS; key++) copy(&m->saved[key], &m->keys[key]);
}

static void restore(model *m) {
    rig_crash(&m->rig);
    rig_open(&m->rig, (uint32_t)pick(m, 3) + 1);
    for (int key = 0; key < KEYS; key++) copy(&m->keys[key], &m->saved[key]);
}

/* Reorders the states, and switches the TTL of one. */
static void upgrade(model *m) {
    int part = (int)pick(m, STATES);
    for (int key = 0; key < KEYS; key++) live(m, &m->keys[key], part);
    save(m, true);
    const weir_state *first = m->rig.states[0];
    m->rig.states[0] = m->rig.states[part];
    m->rig.states[part] = first;
    if (ALL[part]->ttl_clock == WEIR_PROCESSING_TIME) ALL[part]->ttl = ALL[part]->ttl == 0 ? 50 + pick(m, 900) : 0;
    for (int key = 0; key < KEYS && ALL[part]->ttl_clock == WEIR_PROCESSING_TIME; key++)
        for (size_t i = 0; i < m->saved[key].parts[part].count; i++) m->saved[key].parts[part].at[i].stamp = m->rig.now;
    restore(m);
    save(m, false);
}

static void run_history(uint64_t seed, weir_backend backend) {
    model *m = calloc(1, sizeof *m);
    m->seed = seed;
    m->rig = (state_rig){.backend = backend, .undoable = seed % 2 == 0, .now = 1000, .watermark = -500};
    for (int part = 0; part < STATES; part++) {
        ALL[part]->ttl = seed % 3 == 0 && pick(m, 2) ? 0 : 100 + pick(m, 1500);
        ALL[part]->ttl_clock = pick(m, 2) ? WEIR_EVENT_TIME : WEIR_PROCESSING_TIME;
        ALL[part]->refresh_on_read = pick(m, 3) == 0;
        m->rig.states[part] = ALL[part];
    }
    rig_open(&m->rig, 2);
    save(m, false);
    for (int record = 0; record < RECORDS; record++) {
        m->rig.now += pick(m, 300) == 0 ? 900 : pick(m, 4);
        m->rig.watermark += pick(m, 300) == 0 ? 900 : pick(m, 4);
        m->rig.timestamp = m->rig.watermark + 1 + pick(m, 200);
        enter(m, pick(m, KEYS));
        run_call(m, 1 + pick(m, 4));
        m->most_pages = WEIR_MAX(m->most_pages, rig_pages(&m->rig));
        if (pick(m, 5) == 0) fire_timers(m, WEIR_PROCESSING_TIME, m->rig.now);
        if (pick(m, 5) == 0) fire_timers(m, WEIR_EVENT_TIME, m->rig.watermark);
        if (pick(m, 20) == 0) rig_expire(&m->rig, 1 + (size_t)pick(m, 3));
        if (pick(m, 100) == 0) expect_key_count(m);
        if (pick(m, 40) == 0) save(m, false);
        if (pick(m, 200) == 0) restore(m);
        if (pick(m, 300) == 0) upgrade(m);
    }
    for (int key = 0; key < KEYS; key++) {
        enter(m, key);
        for (int part = 0; part < STATES; part++) check_part(m, part, false);
        for (int part = 0; part < STATES; part++)
            if (ALL[part]->ttl == 0) weir_clear(m->ctx, ALL[part]);
        if (m->current->parts[TIMERS].count + m->current->parts[TIMERS + 1].count != 0 && key % 2 == 0) clear_all(m);
        rig_leave(&m->rig);
    }
    weir_time due;
    for (uint32_t i = 0; i < m->rig.count * 2; i++)
        while (rig_fire(&m->rig, i / 2, i % 2, WEIR_TIME_MAX, &due) != NULL) rig_leave(&m->rig);
    m->rig.now += 2000;
    m->rig.watermark += 2000;
    rig_expire(&m->rig, SIZE_MAX);
    assert_int_equal(rig_keys(&m->rig) + rig_pages(&m->rig) + rig_appointments(&m->rig), 0);
    assert_true(m->most_pages > 100 && m->fired > 1000);
    rig_destroy(&m->rig);
    free(m);
}

static void run_histories(weir_backend backend, uint64_t count) {
    const char *seeds = getenv("WEIR_TEST_SEEDS");
    if (seeds != NULL) count = strtoull(seeds, NULL, 10);
    for (uint64_t seed = 1; seed <= count; seed++) run_history(seed, backend);
}

static void every_kind_agrees_with_the_model_on_the_heap(WEIR_UNUSED void **state) {
    run_histories(WEIR_BACKEND_HEAP, 40);
}

static void every_kind_agrees_with_the_model_on_rocksdb(WEIR_UNUSED void **state) {
    run_histories(WEIR_BACKEND_ROCKSDB, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_agrees_with_the_model_on_the_heap),
        cmocka_unit_test(every_kind_agrees_with_the_model_on_rocksdb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
