/* What the store's checkpoints cost, and what it does with damaged ones. */
#include <stdio.h>

#include "snapshot/blocks.h"
#include "support/check.h"
#include "support/stores.h"

typedef struct fixture {
    stores job;
    weir_storage *storage;
    weir_snapshot latest;
    uint64_t seed;
    weir_error err;
} fixture;

static int set_up(void **state) {
    fixture *f = calloc(1, sizeof *f);
    const weir_backend *backend = *state;
    f->job = (stores){.options = {.backend = *backend, .key_groups = 128}, .plain = true};
    if (*backend == WEIR_BACKEND_ROCKSDB) f->job.options.memory_bytes = 64 << 20;
    assert_ok(weir_memory_storage_new(&f->storage, &f->err), &f->err);
    assert_ok(stores_open(&f->job, 1, NULL, false, &f->err), &f->err);
    *state = f;
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    stores_close(&f->job);
    weir_manifest_free(f->latest.manifest);
    weir_storage_free(f->storage);
    free(f);
    return 0;
}

/* Returns the bytes that it wrote. */
static uint64_t checkpoint(fixture *f) {
    weir_manifest_free(f->latest.manifest);
    f->latest = stores_snapshot(&f->job, (weir_snapshot_request){.storage = f->storage});
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < f->job.count; i++) bytes += weir_store_measure(f->job.each[i]).snapshot_bytes;
    return bytes;
}

static weir_status restart(fixture *f, uint32_t parallelism) {
    stores_close(&f->job);
    return stores_open(&f->job, parallelism, &f->latest, true, &f->err);
}

static size_t files_named(const fixture *f) {
    weir_name_set names = {0};
    assert_true(weir_manifest_files(f->latest.manifest, &names));
    size_t count = names.names.count;
    weir_name_set_destroy(&names);
    return count;
}

static weir_table_info *saved_table(const fixture *f) {
    return f->latest.manifest->operators.items[0].tables.items;
}

static void change_some(fixture *f, uint32_t count, uint32_t keys) {
    while (count-- != 0) {
        uint32_t key = (uint32_t)random_below(&f->seed, keys);
        stores_write_range(&f->job, key, key + 1, (uint32_t)f->job.last_id + 2);
    }
}

static void a_checkpoint_after_one_percent_changed_writes_under_three(void **state) {
    fixture *f = *state;
    enum { KEYS = 1200000, ROUNDS = 40 };
    stores_write_range(&f->job, 0, KEYS, 1);
    uint64_t full = checkpoint(f);
    uint64_t written = 0;
    for (int round = 0; round < ROUNDS; round++) {
        change_some(f, KEYS / 100, KEYS);
        written += checkpoint(f);
    }
    assert_in_range(written / ROUNDS, full / 200, full * 3 / 100);
}

static void nothing_is_written_if_nothing_changed_even_after_rescaling(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 50000, 1);
    assert_true(checkpoint(f) > 0);
    assert_int_equal(checkpoint(f), 0);
    for (uint32_t parallelism = 3; parallelism >= 2; parallelism--) {
        assert_ok(restart(f, parallelism), &f->err);
        assert_int_equal(checkpoint(f), 0);
        assert_int_equal(stores_keys(&f->job), 50000);
    }
}

static void small_state_stays_one_file(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 5000, 1);
    for (int round = 0; round < 20; round++) {
        change_some(f, 1, 5000);
        checkpoint(f);
        assert_int_equal(files_named(f), 1);
    }
}

static void files_follow_the_size_of_state_and_not_uptime_or_restarts(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 50000, 1);
    for (int round = 0; round < 60; round++) {
        change_some(f, 3, 50000);
        checkpoint(f);
        assert_in_range(files_named(f), 1, f->job.options.backend == WEIR_BACKEND_HEAP ? 6 : 24);
        if (round >= 45) assert_ok(restart(f, 1), &f->err);
    }
}

static void keys_that_no_checkpoint_saw_leave_no_trace(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 1000, 1);
    checkpoint(f);
    stores_write_range(&f->job, 1000, 50000, 1);
    stores_write_range(&f->job, 1000, 50000, 0);
    assert_int_equal(checkpoint(f), 0);
}

static void memory_and_files_go_when_keys_do(void **state) {
    fixture *f = *state;
    enum { KEYS = 100000 };
    stores_close(&f->job);
    f->job.plain = false;
    assert_ok(stores_open(&f->job, 1, NULL, false, &f->err), &f->err);
    stores_write_range(&f->job, 0, KEYS, 1);
    checkpoint(f);
    uint64_t full = stores_memory(&f->job);

    uint32_t *versions = calloc(KEYS, sizeof *versions);
    for (uint32_t key = 0; key < KEYS; key += 25) {
        versions[key] = 1;
        stores_write_range(&f->job, key + 1, key + 25, 0);
    }
    checkpoint(f);
    stores_tidy(&f->job);
    assert_in_range(stores_memory(&f->job), 1, full / 3);
    stores_expect(&f->job, versions, KEYS);
    free(versions);

    stores_write_range(&f->job, 0, KEYS, 0);
    checkpoint(f);
    assert_int_equal(stores_keys(&f->job), 0);
    assert_int_equal(files_named(f), 0);
}

static void replace_file(fixture *f, const char *name, weir_bytes bytes) {
    assert_ok(f->storage->ops->remove(f->storage, name, &f->err), &f->err);
    if (bytes.data != NULL) assert_ok(weir_storage_put(f->storage, name, bytes, &f->err), &f->err);
}

static void any_damage_to_a_file_is_refused_by_name(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 300, 1);
    checkpoint(f);
    const weir_table_info *table = saved_table(f);
    const char *name = table->sorted.count != 0 ? table->sorted.items[0].file : table->segments.items[0].file;
    weir_buf sound = {0};
    assert_ok(weir_storage_get(f->storage, name, &sound, &f->err), &f->err);
    for (size_t at = 0; at < sound.size; at += at < 40 ? 1 : sound.size / 20) {
        sound.data[at] ^= 0x10;
        replace_file(f, name, weir_buf_bytes(&sound));
        assert_fails(restart(f, 1), WEIR_CORRUPT, &f->err, name);
        sound.data[at] ^= 0x10;
    }
    uint64_t keys;
    replace_file(f, name, (weir_bytes){sound.data, sound.size - 1});
    assert_fails(restart(f, 1), WEIR_CORRUPT, &f->err, "is cut short");
    replace_file(f, name, (weir_bytes){0});
    assert_fails(restart(f, 1), WEIR_CORRUPT, &f->err, "is missing");
    assert_fails(weir_rows_verify(&f->latest, table, &keys, &f->err), WEIR_CORRUPT, &f->err, name);
    replace_file(f, name, weir_buf_bytes(&sound));
    assert_ok(weir_rows_verify(&f->latest, table, &keys, &f->err), &f->err);
    assert_int_equal(keys, 300);
    weir_buf_destroy(&sound);
}

static void keys_in_the_wrong_group_are_not_read_as_absent(void **state) {
    fixture *f = *state;
    stores_write_range(&f->job, 0, 3000, 1);
    checkpoint(f);
    f->latest.manifest->key_groups = f->job.options.key_groups = 129;
    assert_fails(restart(f, 1), WEIR_CORRUPT, &f->err, "wrong key group");
}

int main(void) {
    static weir_backend heap = WEIR_BACKEND_HEAP;
    static weir_backend rocksdb = WEIR_BACKEND_ROCKSDB;
#define ON(backend, test) \
    { #test " on " #backend, test, set_up, tear_down, &(backend) }
#define ON_BOTH(test) ON(heap, test), ON(rocksdb, test)
    const struct CMUnitTest tests[] = {
        ON(heap, a_checkpoint_after_one_percent_changed_writes_under_three),
        ON_BOTH(nothing_is_written_if_nothing_changed_even_after_rescaling),
        ON(heap, small_state_stays_one_file),
        ON_BOTH(files_follow_the_size_of_state_and_not_uptime_or_restarts),
        ON_BOTH(keys_that_no_checkpoint_saw_leave_no_trace),
        ON_BOTH(memory_and_files_go_when_keys_do),
        ON_BOTH(any_damage_to_a_file_is_refused_by_name),
        ON_BOTH(keys_in_the_wrong_group_are_not_read_as_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
