/* Random histories of writes, snapshots, faults and restarts, against an array of each key's version. */
#include "base/error.h"
#include "support/check.h"
#include "support/faulty_storage.h"
#include "support/stores.h"

enum { KEYS = 30000, STEPS = 1500 };

typedef struct model {
    uint64_t seed;
    stores job;
    weir_storage *storage;
    faulty_storage faulty;
    uint32_t now[KEYS];
    uint32_t at_barrier[KEYS];
    uint32_t at_checkpoint[KEYS];
    uint32_t last_version;
    uint32_t removal_percent;
    uint32_t rocksdb_percent; /* Of restores. */
    bool taking_savepoint;
    weir_snapshot checkpoint;
    int checkpoints;
    int failures;
} model;

static uint32_t pick(model *m, uint32_t bound) {
    return (uint32_t)random_below(&m->seed, bound);
}

static void write_batch(model *m, uint32_t first, uint32_t span, bool in_order) {
    uint32_t keys[WEIR_PIN_MAX];
    uint32_t before[WEIR_PIN_MAX];
    uint32_t after[WEIR_PIN_MAX];
    uint32_t count = in_order ? WEIR_PIN_MAX : pick(m, WEIR_PIN_MAX) + 1;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t key = keys[i] = (first + (in_order ? i : pick(m, span))) % KEYS;
        before[i] = m->now[key];
        if (pick(m, 20) != 0) m->now[key] = pick(m, 100) < m->removal_percent ? 0 : ++m->last_version;
        after[i] = m->now[key];
    }
    stores_write(&m->job, keys, before, after, count);
}

/* Whatever the latest checkpoint does not name may be gone. */
static weir_status remove_unnamed(void *context, const weir_file_info *file, weir_error *err) {
    model *m = context;
    weir_name_set named = {0};
    assert_true(weir_manifest_files(m->checkpoint.manifest, &named));
    bool is_named = weir_name_set_find(&named, file->name) != WEIR_NO_NAME;
    weir_name_set_destroy(&named);
    return is_named ? WEIR_OK : m->storage->ops->remove(m->storage, file->name, err);
}

static void restore(model *m, stores *job, const weir_snapshot *from, bool resumed) {
    static const uint32_t GROUPS[] = {4, 7, 128, 300};
    static const uint64_t BUDGETS[] = {200 << 10, 1 << 20, 4 << 20, 100 << 20};
    weir_error err;
    if (from == NULL || pick(m, 5) == 0) job->options.key_groups = GROUPS[pick(m, WEIR_LENGTH(GROUPS))];
    job->options.backend = pick(m, 100) < m->rocksdb_percent ? WEIR_BACKEND_ROCKSDB : WEIR_BACKEND_HEAP;
    job->options.memory_bytes = job->options.backend == WEIR_BACKEND_HEAP ? 0 : BUDGETS[pick(m, WEIR_LENGTH(BUDGETS))];
    assert_ok(stores_open(job, pick(m, STORES_MAX) + 1, from, resumed, &err), &err);
}

static void complete_snapshot(model *m) {
    weir_snapshot taken = {.manifest = stores_end(&m->job, true), .storage = m->storage, .location = "the test's"};
    if (m->taking_savepoint) {
        stores other = {.options = m->job.options};
        restore(m, &other, &taken, false);
        stores_expect(&other, m->at_barrier, KEYS);
        stores_close(&other);
        weir_manifest_free(taken.manifest);
        return;
    }
    weir_manifest_free(m->checkpoint.manifest);
    m->checkpoint = taken;
    memcpy(m->at_checkpoint, m->at_barrier, sizeof m->now);
    m->checkpoints++;
    weir_error err;
    assert_ok(m->storage->ops->list(m->storage, "data/", remove_unnamed, m, &err), &err);
}

static void advance_snapshot(model *m) {
    if (m->job.snapshot == NULL) {
        m->taking_savepoint = pick(m, 25) == 0;
        m->faulty.one_in = pick(m, 4) == 0 ? 5 : 0;
        memcpy(m->at_barrier, m->now, sizeof m->now);
        stores_begin(&m->job, (weir_snapshot_request){0, &m->faulty.base, m->taking_savepoint, pick(m, 30) == 0});
        return;
    }
    bool done;
    weir_error err;
    if (stores_step(&m->job, &done, &err) != WEIR_OK) {
        assert_int_equal(err.status, WEIR_IO);
        m->failures++;
    } else if (pick(m, 20) == 0) {
        stores_end(&m->job, false);
    } else if (done) {
        complete_snapshot(m);
    }
    stores_run_work(&m->job, pick(m, 2) == 0 ? pick(m, 100) : SIZE_MAX);
}

static void crash_and_restore(model *m) {
    stores_close(&m->job);
    restore(m, &m->job, m->checkpoint.manifest != NULL ? &m->checkpoint : NULL, pick(m, 8) != 0);
    memcpy(m->now, m->at_checkpoint, sizeof m->now);
    if (pick(m, 2) == 0) stores_expect(&m->job, m->now, KEYS);
}

static void take_step(model *m) {
    static const uint32_t REMOVAL_PERCENTS[] = {0, 10, 50, 90, 100};
    uint32_t choice = pick(m, 200);
    weir_error err;
    bool more;
    if (choice < 90) {
        write_batch(m, pick(m, 2) * pick(m, KEYS), pick(m, 2) == 0 ? KEYS : 40, false);
    } else if (choice < 160) {
        advance_snapshot(m);
    } else if (choice < 195) {
        assert_ok(weir_store_tidy(m->job.each[pick(m, m->job.count)], &more, &err), &err);
    } else if (choice < 198) {
        m->removal_percent = REMOVAL_PERCENTS[pick(m, WEIR_LENGTH(REMOVAL_PERCENTS))];
        for (uint32_t first = 0; first < KEYS; first += WEIR_PIN_MAX) write_batch(m, first, 0, true);
    } else {
        crash_and_restore(m);
    }
}

static void run_histories(uint32_t rocksdb_percent, uint64_t first_seed, uint64_t seeds) {
    const char *extra = getenv("WEIR_TEST_SEEDS");
    if (extra != NULL) seeds = strtoull(extra, NULL, 10);
    int checkpoints = 0;
    int failures = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
        model *m = calloc(1, sizeof *m);
        weir_error err;
        m->seed = seed;
        m->rocksdb_percent = rocksdb_percent;
        assert_ok(weir_memory_storage_new(&m->storage, &err), &err);
        faulty_storage_init(&m->faulty, m->storage, seed);
        restore(m, &m->job, NULL, false);
        for (int step = 0; step < STEPS; step++) take_step(m);
        stores_expect(&m->job, m->now, KEYS);
        checkpoints += m->checkpoints;
        failures += m->failures;
        stores_close(&m->job);
        weir_manifest_free(m->checkpoint.manifest);
        weir_storage_free(m->storage);
        free(m);
    }
    assert_true(checkpoints > 10 && failures > 0);
}

static void the_heap_agrees_with_the_model(WEIR_UNUSED void **state) {
    run_histories(0, 1, 3);
}

static void rocksdb_agrees_with_the_model(WEIR_UNUSED void **state) {
    run_histories(100, 1001, 1);
}

static void any_snapshot_restores_on_either_backend(WEIR_UNUSED void **state) {
    run_histories(50, 2001, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heap_agrees_with_the_model),
        cmocka_unit_test(rocksdb_agrees_with_the_model),
        cmocka_unit_test(any_snapshot_restores_on_either_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
