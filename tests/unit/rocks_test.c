/* The shim on RocksDB, with so few keys that files keep meeting at their ends under constant compaction. */
#include <unistd.h>

#include "snapshot/sorted/local_dir.h"
#include "snapshot/sorted/rocks.h"
#include "support/check.h"

enum { KEYS = 8, FILES_MAX = 64 };

typedef struct listing {
    weir_local_dir *local;
    size_t count;
    weir_rocks_file files[FILES_MAX];
    weir_local_path paths[FILES_MAX];
} listing;

static weir_status keep_file(void *context, const weir_rocks_file *file, WEIR_UNUSED weir_error *err) {
    listing *kept = context;
    assert_true(kept->count < FILES_MAX);
    kept->paths[kept->count] = weir_local_dir_fresh_path(kept->local);
    kept->files[kept->count] = *file;
    kept->files[kept->count].path = kept->paths[kept->count].text;
    assert_int_equal(link(file->path, kept->paths[kept->count++].text), 0);
    return WEIR_OK;
}

static weir_family *reimport(weir_rocks *rocks, weir_family *family, listing *kept) {
    weir_error err;
    assert_ok(weir_family_files(family, keep_file, kept, &err), &err);
    weir_family_free(family);
    assert_ok(weir_family_new(rocks, 0, KEYS, kept->files, kept->count, &family, &err), &err);
    assert_ok(weir_family_start(family, &err), &err);
    while (kept->count != 0) unlink(kept->paths[--kept->count].text);
    return family;
}

static weir_rocks_entry entry_of(uint32_t key, const uint64_t *value) {
    return (weir_rocks_entry){
        key, {(const uint8_t *)"k", 1}, {(const uint8_t *)value, *value != 0 ? sizeof *value : 0}};
}

static void files_listed_at_any_moment_can_be_imported_and_hold_the_latest_values(WEIR_UNUSED void **state) {
    const char *seeds = getenv("WEIR_TEST_SEEDS");
    uint64_t rounds = 1000 * (seeds != NULL ? strtoull(seeds, NULL, 10) : 1);
    static listing kept;
    weir_error err;
    assert_ok(weir_local_dir_open(NULL, NULL, NULL, &kept.local, &err), &err);
    weir_local_path directory = weir_local_dir_fresh_path(kept.local);
    weir_rocks *rocks;
    weir_family *family;
    assert_ok(weir_rocks_open(&(weir_rocks_options){directory.text, 1 << 20, 0, 1}, &rocks, &err), &err);
    assert_ok(weir_family_new(rocks, 0, KEYS, NULL, 0, &family, &err), &err);
    assert_ok(weir_family_start(family, &err), &err);
    uint64_t values[KEYS] = {0};
    for (uint64_t round = 1, seed = 1; round <= rounds; round++) {
        assert_ok(weir_family_push_down(family, random_below(&seed, 5) == 0, &err), &err);
        for (uint32_t key = (uint32_t)random_below(&seed, KEYS); key < KEYS; key += 1 + random_below(&seed, 2 * KEYS)) {
            values[key] = random_below(&seed, 2) * round;
            weir_rocks_entry change = entry_of(key, &values[key]);
            assert_ok(weir_family_write(family, &change, 1, false, &err), &err);
        }
        assert_ok(weir_family_commit(family, &err), &err);
        if (random_below(&seed, 12) == 0) family = reimport(rocks, family, &kept);
        for (uint32_t key = 0; key < KEYS; key++) {
            weir_rocks_entry found = entry_of(key, &values[key]);
            assert_ok(weir_family_look_up(family, &found, 1, &err), &err);
            assert_int_equal(found.value.size != 0 ? weir_load_u64(found.value.data) : 0, values[key]);
        }
    }
    weir_family_free(family);
    weir_rocks_close(rocks);
    weir_local_dir_free(kept.local, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_listed_at_any_moment_can_be_imported_and_hold_the_latest_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
