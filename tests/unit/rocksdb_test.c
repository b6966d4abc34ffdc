/* What only the RocksDB backend does: state beyond memory, and local files. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weir/weir.h>

#include "state/overflow.h"
#include "support/check.h"
#include "support/state_rig.h"
#include "support/stores.h"

enum { BUDGET = 512 << 10, ITEMS = 400000 };

WEIR_LIST_STATE(numbers, "numbers", int64);
WEIR_MAP_STATE(squares, "squares", int64, int64);

static uint64_t memory_of(const state_rig *rig) {
    return weir_store_measure(rig->instances[0].store).memory_bytes;
}

static void one_keys_list_and_map_may_each_exceed_memory(WEIR_UNUSED void **state) {
    state_rig rig = {.backend = WEIR_BACKEND_ROCKSDB, .cache_bytes = BUDGET, .states = {numbers, squares}};
    rig_open(&rig, 1);
    for (int64_t next = 0; next < ITEMS;) {
        weir_context *ctx = rig_enter(&rig, "ada");
        for (int i = 0; i < 100; i++, next++) {
            weir_list_add(ctx, numbers, next);
            weir_map_put(ctx, squares, next, next * next);
        }
        rig_leave(&rig);
    }
    weir_context *ctx = rig_enter(&rig, "ada");
    int64_t seen = 0;
    weir_list_each(ctx, numbers, number) assert_int_equal(number, seen++);
    assert_int_equal(seen, ITEMS);
    seen = 0;
    weir_map_each(ctx, squares, entry) {
        assert_true(entry.key == seen && entry.value == seen * seen);
        /* An inner loop lets go of the outer one's page. */
        if (seen++ % 50000 != 0) continue;
        weir_map_each_from(ctx, squares, entry.key, later)
            if (later.key > entry.key + 1000) break;
    }
    assert_int_equal(seen, ITEMS);
    assert_in_range(memory_of(&rig), 1, 4 * BUDGET); /* Of about ten megabytes. */
    rig_leave(&rig);
    rig_destroy(&rig);
}

static void timers_may_exceed_memory_and_still_fire_in_order(WEIR_UNUSED void **state) {
    enum { KEYS = 60000 };
    state_rig rig = {.backend = WEIR_BACKEND_ROCKSDB, .cache_bytes = BUDGET};
    rig_open(&rig, 1);
    for (int key = 0; key < KEYS; key++) {
        char name[32];
        snprintf(name, sizeof name, key % 2 == 0 ? "%d" : "a-rather-long-key-%d", key);
        weir_set_event_timer(rig_enter(&rig, name), 1 + (weir_time)key * 7919 % KEYS);
        rig_leave(&rig);
    }
    const weir_overflow *overflow = weir_store_overflow(rig.instances[0].store);
    assert_true(overflow->used_pages * WEIR_OVERFLOW_PAGE > 2 * BUDGET);
    assert_in_range(memory_of(&rig), 1, 4 * BUDGET);
    weir_time fired = 0;
    for (weir_time due; rig_fire(&rig, 0, WEIR_EVENT_TIME, WEIR_TIME_MAX, &due) != NULL; rig_leave(&rig))
        assert_int_equal(due, ++fired);
    assert_int_equal(fired, KEYS);
    struct stat file;
    assert_true(stat(overflow->path, &file) == 0 && file.st_size == 0);
    rig_destroy(&rig);
}

typedef struct counting_storage {
    weir_storage base;
    weir_storage *inner;
    uint64_t bytes_read;
} counting_storage;

static weir_status count_read(weir_storage *storage, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                              weir_error *err) {
    counting_storage *counting = (counting_storage *)storage;
    counting->bytes_read += size;
    return counting->inner->ops->read(counting->inner, name, offset, size, out, err);
}

static void a_restart_reuses_local_files_unless_they_are_damaged(WEIR_UNUSED void **state) {
    enum { KEYS = 20000 };
    static uint32_t versions[KEYS];
    for (int key = 0; key < KEYS; key++) versions[key] = 1;
    char parent[] = "/tmp/weir-test-XXXXXX";
    assert_non_null(mkdtemp(parent));
    stores job = {.options = {.backend = WEIR_BACKEND_ROCKSDB, .key_groups = 128, .memory_bytes = 64 << 20},
                  .local_parent = parent,
                  .identity = "job"};
    weir_error err;
    counting_storage remote = {{&(weir_storage_ops){.read = count_read}, "remote", NULL}, NULL, 0};
    assert_ok(weir_memory_storage_new(&remote.inner, &err), &err);
    assert_ok(stores_open(&job, 2, NULL, false, &err), &err);
    stores_write_range(&job, 0, KEYS, 1);
    weir_snapshot taken = stores_snapshot(&job, (weir_snapshot_request){.storage = remote.inner});
    taken.storage = &remote.base;
    const weir_sorted_file *first = taken.manifest->operators.items[0].tables.items[0].sorted.items;

    stores_close(&job);
    assert_ok(stores_open(&job, 3, &taken, true, &err), &err);
    stores_expect(&job, versions, KEYS);
    assert_in_range(remote.bytes_read, 1, 100);

    weir_local_path kept = weir_local_dir_link(job.local, first->file);
    stores_close(&job);
    assert_int_equal(truncate(kept.text, 1000), 0);
    assert_ok(stores_open(&job, 2, &taken, true, &err), &err);
    stores_expect(&job, versions, KEYS);
    assert_in_range(remote.bytes_read, first->size, first->size + 200);

    stores_close(&job);
    weir_remove_tree(parent);
    weir_manifest_free(taken.manifest);
    weir_storage_free(remote.inner);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_keys_list_and_map_may_each_exceed_memory),
        cmocka_unit_test(timers_may_exceed_memory_and_still_fire_in_order),
        cmocka_unit_test(a_restart_reuses_local_files_unless_they_are_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
