/* The job is only played here: each checkpoint has one new data file, and keeps the one before it. */
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "snapshot/archive.h"
#include "snapshot/directory.h"
#include "support/check.h"
#include "support/faulty_storage.h"

typedef struct fixture {
    char root[32];
    weir_arena arena;
    const char *directory;
    weir_manifest *declared;
    weir_storage *storage;
    weir_archive *archive;
    weir_start start;
    uint64_t next_id;
    uint64_t files_named;
    const char *last_file;
    int outputs_rewound;
    weir_error err;
} fixture;

static const char *path(fixture *f, const char *name) {
    return weir_arena_printf(&f->arena, "%s/%s", f->root, name);
}

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    *f = (fixture){.root = "/tmp/weir-archive-XXXXXX"};
    assert_non_null(mkdtemp(f->root));
    f->directory = path(f, "ck");
    assert_ok(weir_manifest_new(&f->declared, &f->err), &f->err);
    f->declared->job_name = "totals";
    weir_manifest_add(f->declared, &(weir_operator_info){.uid = "input", .identity = "a.csv"});
    weir_manifest_add(f->declared, &(weir_operator_info){.uid = "output", .identity = "out", .is_sink = true});
    return 0;
}

static void stop(fixture *f) {
    weir_archive_free(f->archive);
    weir_storage_free(f->storage);
    f->archive = NULL;
    f->storage = NULL;
}

static int remove_entry(const char *name, WEIR_UNUSED const struct stat *info, WEIR_UNUSED int flag,
                        WEIR_UNUSED struct FTW *walk) {
    return remove(name);
}

static void remove_tree(const char *name) {
    assert_int_equal(nftw(name, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static int tear_down(void **state) {
    fixture *f = *state;
    stop(f);
    remove_tree(f->root);
    weir_manifest_free(f->declared);
    weir_arena_destroy(&f->arena);
    free(f);
    return 0;
}

static weir_storage *open_storage(fixture *f, const char *location) {
    weir_storage *storage;
    assert_ok(weir_storage_open(location, (weir_settings){0}, &storage, &f->err), &f->err);
    return storage;
}

static weir_status start_on(fixture *f, weir_storage *storage, weir_start_request request) {
    stop(f);
    request.storage = f->storage = storage != NULL ? storage : open_storage(f, f->directory);
    request.declared = f->declared;
    weir_status status = weir_archive_open(&request, &f->archive, &f->start, &f->err);
    if (status != WEIR_OK) return status;
    f->next_id = f->start.next_id;
    f->last_file = NULL;
    return weir_archive_begin(f->archive, &f->err);
}

#define start(f, ...) start_on(f, NULL, (weir_start_request){__VA_ARGS__})
#define assert_starts(f, ...) assert_ok(start(f, __VA_ARGS__), &(f)->err)
#define assert_refused(f, words, ...) assert_fails(start(f, __VA_ARGS__), WEIR_REFUSED, &(f)->err, words)

static weir_manifest *describe(fixture *f, const char *file, const char *earlier_file) {
    weir_manifest *manifest;
    assert_ok(weir_manifest_new(&manifest, &f->err), &f->err);
    assert_ok(weir_manifest_merge(manifest, f->declared, &f->err), &f->err);
    manifest->id = f->next_id++;
    manifest->key_groups = 128;
    weir_segment segments[] = {{.file = file, .size = 4}, {.file = earlier_file, .size = 4}};
    weir_table_info table = {.name = "", .segments = {segments, earlier_file != NULL ? 2 : 1, 0}};
    assert_true(weir_manifest_add_table(manifest, &manifest->operators.items[0], &table));
    return manifest;
}

static const char *new_file_name(fixture *f) {
    return weir_arena_printf(&f->arena, "data/%" PRIu64 "-0-%016" PRIx64, f->next_id, f->files_named++);
}

static const weir_bytes rows = {(const uint8_t *)"rows", 4};

static weir_status try_checkpoint(fixture *f) {
    const char *file = new_file_name(f);
    weir_manifest *manifest = describe(f, file, f->last_file);
    weir_status status = weir_storage_put(f->storage, file, rows, &f->err);
    if (status == WEIR_OK) status = weir_archive_publish(f->archive, manifest, &f->err);
    if (status == WEIR_OK) f->last_file = file;
    weir_manifest_free(manifest);
    return status;
}

static uint64_t checkpoint(fixture *f) {
    assert_ok(try_checkpoint(f), &f->err);
    assert_ok(weir_archive_prune(f->archive, &f->err), &f->err);
    return f->next_id - 1;
}

static const char *savepoint(fixture *f) {
    weir_storage *storage;
    assert_ok(weir_savepoint_create(path(f, "saved"), (weir_settings){0}, &storage, &f->err), &f->err);
    const char *file = new_file_name(f);
    weir_manifest *manifest = describe(f, file, NULL);
    assert_ok(weir_storage_put(storage, file, rows, &f->err), &f->err);
    assert_ok(weir_archive_publish_savepoint(f->archive, storage, manifest, &f->err), &f->err);
    const char *location = weir_arena_printf(&f->arena, "%s", storage->location);
    weir_manifest_free(manifest);
    weir_storage_free(storage);
    return location;
}

static uint64_t started_from(const fixture *f) {
    return f->start.snapshot != NULL ? f->start.snapshot->manifest->id : 0;
}

static const char *lineage(fixture *f) {
    return weir_arena_printf(&f->arena, "%s", f->start.lineage);
}

static size_t count_files(fixture *f) {
    weir_name_set names = {0};
    assert_ok(weir_list_names(f->storage, "", &names, &f->err), &f->err);
    size_t count = names.names.count;
    weir_name_set_destroy(&names);
    return count;
}

static void put_file(fixture *f, const char *name) {
    weir_storage *storage = open_storage(f, f->root);
    assert_ok(storage->ops->remove(storage, name, &f->err), &f->err);
    assert_ok(weir_storage_put(storage, name, rows, &f->err), &f->err);
    weir_storage_free(storage);
}

static weir_status rewind_output(void *context, const weir_operator_info *sink, weir_error *err) {
    fixture *f = context;
    assert_string_equal(sink->identity, "out");
    return ++f->outputs_rewound > 0 ? WEIR_OK : weir_fail(err, WEIR_IO, "the disk is full");
}

static weir_status rewind_to(fixture *f, const char *location) {
    stop(f);
    weir_snapshot *target;
    assert_ok(weir_snapshot_open(location, (weir_settings){0}, &target, &f->err), &f->err);
    weir_storage *storage = open_storage(f, f->directory);
    weir_status status = weir_archive_rewind(storage, target, rewind_output, f, &f->err);
    weir_storage_free(storage);
    weir_snapshot_free(target);
    return status;
}

static void the_lineage_survives_a_crash_before_the_first_checkpoint(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    const char *first = lineage(f);
    assert_starts(f, 0);
    assert_string_equal(f->start.lineage, first);
    assert_null(f->start.snapshot);
}

static void a_directory_belongs_to_one_job_and_its_inputs(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    checkpoint(f);
    weir_storage *held = f->storage;
    f->storage = NULL;
    assert_refused(f, "in use", 0);
    weir_storage_free(held);

    f->declared->job_name = "clicks";
    assert_refused(f, "of job 'totals'", 0);
    assert_refused(f, "of job 'totals'", .fresh = true);
    assert_starts(f, .from = f->directory);
    assert_true(f->start.resumed);
    checkpoint(f);
    f->declared->operators.items[0].identity = "b.csv";
    assert_refused(f, "it read a.csv and now reads b.csv", 0);
    const char *latest = path(f, "ck/chk-2");
    assert_starts(f, .from = latest);
    checkpoint(f);
    assert_starts(f, .from = latest); /* It has been pruned by now. */
    assert_int_equal(started_from(f), 3);
}

static void foreign_files_are_left_alone_and_a_short_path_is_refused(void **state) {
    fixture *f = *state;
    const char *foreign[] = {"ck/notes.txt", "ck/data/2024-01-15", "ck/chk-1/_metadata", "ck/start-here"};
    for (size_t i = 0; i < WEIR_LENGTH(foreign); i++) put_file(f, foreign[i]);
    assert_starts(f, 0);
    checkpoint(f);
    const char *saved = savepoint(f);
    assert_starts(f, .fresh = true);
    assert_int_equal(count_files(f), WEIR_LENGTH(foreign) + 1);
    checkpoint(f);
    f->directory = f->root;
    assert_refused(f, "holds the snapshot", 0);
    f->directory = saved;
    assert_refused(f, "is one snapshot", 0);
    f->directory = path(f, "other");
    assert_refused(f, saved, .from = path(f, "saved"));
    assert_refused(f, "holds no snapshot", .from = path(f, "nowhere"));
}

static void fresh_is_remembered_until_it_has_a_checkpoint(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    uint64_t old_id = checkpoint(f);
    const char *old = lineage(f);
    for (int run = 0; run < 3; run++) {
        assert_starts(f, .fresh = run < 2);
        assert_null(f->start.snapshot);
        assert_string_not_equal(f->start.lineage, old);
        assert_string_equal(f->start.replaced_lineage, old);
    }
    assert_true(checkpoint(f) > old_id);
    assert_starts(f, 0);
    assert_null(f->start.replaced_lineage);
}

static void a_used_savepoint_resumes_only_with_the_same_code(void **state) {
    fixture *f = *state;
    assert_starts(f, .code_hash = 1);
    const char *first = lineage(f);
    checkpoint(f);
    const char *saved = savepoint(f);
    assert_starts(f, .code_hash = 2, .from = saved);
    assert_starts(f, .code_hash = 3, .from = saved); /* Nothing was committed in between. */
    assert_starts(f, .code_hash = 3);
    assert_string_equal(f->start.snapshot->location, saved);
    assert_string_equal(f->start.lineage, first);
    assert_false(f->start.resumed);
    uint64_t id = checkpoint(f);
    assert_int_equal(count_files(f), 3);
    assert_refused(f, "weir rewind", .code_hash = 1, .from = saved);
    assert_starts(f, .code_hash = 3, .from = saved);
    assert_int_equal(started_from(f), id);
    assert_ok(weir_savepoint_dispose(saved, (weir_settings){0}, &f->err), &f->err);
    assert_starts(f, .code_hash = 3, .from = saved);
    assert_int_equal(started_from(f), id);
    assert_fails(weir_savepoint_dispose(f->start.snapshot->location, (weir_settings){0}, &f->err), WEIR_REFUSED,
                 &f->err, "not a savepoint");
}

static void a_savepoint_that_is_still_needed_is_never_skipped(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    const char *saved = savepoint(f);
    f->directory = path(f, "new");
    assert_starts(f, .from = saved);
    assert_int_equal(rename(saved, path(f, "moved")), 0);
    assert_refused(f, "no longer there", 0);
    assert_starts(f, .from = path(f, "moved"));
    assert_int_equal(started_from(f), 1);
}

static void the_id_of_a_savepoint_is_not_used_again(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    checkpoint(f);
    savepoint(f);
    assert_starts(f, 0);
    assert_int_equal(f->start.next_id, 3);
}

static void a_copy_goes_its_own_way_while_the_original_runs_on(void **state) {
    fixture *f = *state;
    const char *original = f->directory, *copy = path(f, "copy");
    assert_starts(f, 0);
    checkpoint(f);
    f->directory = copy;
    assert_starts(f, .from = original);
    uint64_t id = checkpoint(f);
    const char *copys_savepoint = savepoint(f);
    f->directory = original;
    assert_starts(f, 0);
    for (int i = 0; i < 3; i++) checkpoint(f);
    assert_refused(f, "would lose that state", .from = copys_savepoint);
    f->directory = copy;
    assert_starts(f, .from = original);
    assert_int_equal(started_from(f), id);
}

static void going_back_takes_one_finished_rewind(void **state) {
    fixture *f = *state;
    assert_starts(f, 0);
    const char *saved = savepoint(f);
    checkpoint(f);
    const char *abandoned = savepoint(f);
    assert_refused(f, "has gone on since", .from = saved);
    f->outputs_rewound = -1;
    assert_fails(rewind_to(f, saved), WEIR_IO, &f->err, "full");
    assert_refused(f, "cut short", 0);
    assert_ok(rewind_to(f, saved), &f->err);
    assert_int_equal(f->outputs_rewound, 1);
    assert_refused(f, "is set to go on from", .from = abandoned);
    assert_fails(rewind_to(f, abandoned), WEIR_REFUSED, &f->err, "not in the past");
    assert_starts(f, .from = saved);
    assert_true(f->start.rewound && started_from(f) == 1);
    assert_int_equal(checkpoint(f), 4);
    assert_starts(f, .from = saved);
    assert_true(!f->start.rewound && started_from(f) == 4);
}

static void damage_is_named_and_never_passed_over(void **state) {
    fixture *f = *state;
    assert_starts(f, .retained = 2);
    for (int i = 0; i < 3; i++) checkpoint(f);
    put_file(f, "ck/chk-3/manifest");
    assert_fails(start(f, 0), WEIR_CORRUPT, &f->err, "chk-3/manifest is damaged");
    assert_contains(f->err.message, "Checkpoint 2 is whole");
    assert_ok(rewind_to(f, path(f, "ck/chk-2")), &f->err);
    assert_starts(f, 0);
    assert_starts(f, 0);
    assert_int_equal(started_from(f), 2);
    checkpoint(f);
    remove_tree(path(f, "ck/data"));
    assert_fails(start(f, 0), WEIR_CORRUPT, &f->err, "which is missing. No older checkpoint");
    remove_tree(path(f, "ck/chk-4"));
    assert_fails(start(f, 0), WEIR_CORRUPT, &f->err, "are gone");
    assert_starts(f, .fresh = true);
}

static void whatever_fails_storage_holds_what_retained_checkpoints_name(void **state) {
    fixture *f = *state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        weir_storage *memory;
        assert_ok(weir_memory_storage_new(&memory, &f->err), &f->err);
        faulty_storage faulty;
        uint64_t completed = 0, random = seed * 8;
        for (int run = 0; run < 4; run++) {
            stop(f);
            faulty_storage_init(&faulty, memory, random * 1000);
            faulty.one_in = 15;
            faulty.crash_at = 1 + random_below(&random, 80);
            weir_status status = start_on(f, &faulty.base, (weir_start_request){.retained = 2});
            assert_true(status == WEIR_OK || status == WEIR_IO);
            if (status != WEIR_OK) continue;
            assert_true(started_from(f) >= completed && f->next_id > completed);
            while (faulty.calls < faulty.crash_at) {
                if (try_checkpoint(f) == WEIR_OK) completed = f->next_id - 1;
                weir_archive_prune(f->archive, &f->err);
            }
        }
        assert_ok(start_on(f, memory, (weir_start_request){.retained = 1}), &f->err);
        assert_true(started_from(f) >= completed);
        size_t named = started_from(f) == 0
                           ? 0
                           : 1 + f->start.snapshot->manifest->operators.items[0].tables.items[0].segments.count;
        assert_int_equal(count_files(f), named + 1);
        stop(f);
    }
}

static void a_changed_manifest_is_refused_or_harmless(void **state) {
    fixture *f = *state;
    const weir_state_info total = {
        .name = "total", .kind = WEIR_STATE_MAP, .type = WEIR_TYPE(decimal), .key_type = WEIR_TYPE(string)};
    weir_manifest_add(f->declared, &(weir_operator_info){.uid = "sum", .states = &total, .state_count = 1});
    weir_manifest *manifest = describe(f, "data/a", "data/b"), *back;
    weir_buf bytes = {0}, again = {0};
    weir_manifest_encode(manifest, &bytes);
    assert_ok(weir_manifest_decode(weir_buf_bytes(&bytes), &back, &f->err), &f->err);
    weir_manifest_encode(back, &again);
    assert_true(weir_bytes_equal(weir_buf_bytes(&bytes), weir_buf_bytes(&again)));
    weir_manifest_free(back);
    for (uint64_t seed = 0; seed < 20000;) {
        memcpy(again.data, bytes.data, bytes.size);
        size_t at = random_below(&seed, bytes.size - 8);
        again.data[at] += (uint8_t)(1 + random_below(&seed, 255));
        assert_int_equal(weir_manifest_decode(weir_buf_bytes(&again), &back, &f->err), WEIR_CORRUPT);
        again.size -= 8;
        weir_put_u64(&again, weir_hash(weir_buf_bytes(&again)));
        weir_status status = weir_manifest_decode(weir_buf_bytes(&again), &back, &f->err);
        assert_int_equal(status == WEIR_OK, back != NULL);
        weir_manifest_free(back);
    }
    weir_manifest_free(manifest);
    weir_buf_destroy(&bytes);
    weir_buf_destroy(&again);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(the_lineage_survives_a_crash_before_the_first_checkpoint),
        TEST(a_directory_belongs_to_one_job_and_its_inputs),
        TEST(foreign_files_are_left_alone_and_a_short_path_is_refused),
        TEST(fresh_is_remembered_until_it_has_a_checkpoint),
        TEST(a_used_savepoint_resumes_only_with_the_same_code),
        TEST(a_savepoint_that_is_still_needed_is_never_skipped),
        TEST(the_id_of_a_savepoint_is_not_used_again),
        TEST(a_copy_goes_its_own_way_while_the_original_runs_on),
        TEST(going_back_takes_one_finished_rewind),
        TEST(damage_is_named_and_never_passed_over),
        TEST(whatever_fails_storage_holds_what_retained_checkpoints_name),
        TEST(a_changed_manifest_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
