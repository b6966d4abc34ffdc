/* What every kind of storage promises. The S3 and HDFS suites run it too, with a location in WEIR_TEST_STORAGE. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "storage/backends.h"
#include "support/check.h"
#include "support/faulty_storage.h"

typedef struct fixture {
    weir_storage *storage;
    char directory[64]; /* A temporary one, or empty. */
    char location[512];
} fixture;

static weir_error err;

static weir_storage *open_at(const char *location) {
    weir_storage *storage = NULL;
    assert_ok(weir_storage_open(location, (weir_settings){0}, &storage, &err), &err);
    return storage;
}

static int in_memory(void **state) {
    fixture *test = *state = calloc(1, sizeof *test);
    return (int)weir_memory_storage_new(&test->storage, &err);
}

static int at_a_location(void **state) {
    fixture *test = *state = calloc(1, sizeof *test);
    const char *above = getenv("WEIR_TEST_STORAGE");
    if (above == NULL) {
        snprintf(test->directory, sizeof test->directory, "/tmp/weir-storage-XXXXXX");
        above = mkdtemp(test->directory);
    }
    snprintf(test->location, sizeof test->location, "%s/%s/job", above, weir_token_new().text);
    test->storage = open_at(test->location);
    return 0;
}

static int remove_entry(const char *path, WEIR_UNUSED const struct stat *info, WEIR_UNUSED int kind,
                        WEIR_UNUSED struct FTW *place) {
    return remove(path);
}

static int tear_down(void **state) {
    fixture *test = *state;
    weir_storage_free(test->storage);
    int result = test->directory[0] != '\0' ? nftw(test->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;
    free(test);
    return result;
}

static weir_status put(weir_storage *storage, const char *name, const char *text) {
    return weir_storage_put(storage, name, weir_string_bytes(weir_text(text)), &err);
}

static void assert_range(weir_storage *storage, const char *name, uint64_t offset, uint64_t size, const char *text) {
    weir_buf out = {0};
    weir_buf_printf(&out, ">");
    assert_ok(storage->ops->read(storage, name, offset, size, &out, &err), &err);
    assert_int_equal(out.size, 1 + strlen(text));
    assert_memory_equal(out.data + 1, text, out.size - 1);
    weir_buf_destroy(&out);
}

typedef struct listing {
    char lines[16][96];
    size_t count;
} listing;

static weir_status note_file(void *context, const weir_file_info *file, WEIR_UNUSED weir_error *error) {
    listing *found = context;
    weir_clock clock = weir_system_clock();
    assert_true(llabs(weir_clock_now(&clock) - file->modified) < WEIR_MINUTES(10));
    assert_true(found->count < WEIR_LENGTH(found->lines));
    snprintf(found->lines[found->count++], sizeof found->lines[0], "%s=%d;", file->name, (int)file->size);
    return WEIR_OK;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(a, b);
}

static void assert_lists(weir_storage *storage, const char *prefix, const char *expected) {
    listing found = {0};
    assert_ok(storage->ops->list(storage, prefix, note_file, &found, &err), &err);
    qsort(found.lines, found.count, sizeof found.lines[0], compare_lines);
    weir_buf all = {0};
    for (size_t i = 0; i < found.count; i++) weir_buf_printf(&all, "%s", found.lines[i]);
    assert_string_equal(all.size != 0 ? (const char *)all.data : "", expected);
    weir_buf_destroy(&all);
}

static weir_upload *begin(weir_storage *storage, const char *name, const char *text) {
    weir_upload *upload = NULL;
    assert_ok(storage->ops->create(storage, name, &upload, &err), &err);
    assert_ok(upload->write(upload, weir_string_bytes(weir_text(text)), &err), &err);
    return upload;
}

static void any_range_of_a_file_can_be_read(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    assert_ok(put(storage, "a/digits", "0123456789"), &err);
    assert_ok(put(storage, "empty", ""), &err);
    assert_range(storage, "a/digits", 0, UINT64_MAX, "0123456789");
    assert_range(storage, "a/digits", 3, 4, "3456");
    assert_range(storage, "a/digits", 8, 100, "89");
    assert_range(storage, "a/digits", 8, UINT64_MAX, "89");
    assert_range(storage, "a/digits", 2, 0, "");
    assert_range(storage, "a/digits", 10, 1, "");
    assert_range(storage, "a/digits", 99, 1, "");
    assert_range(storage, "empty", 0, UINT64_MAX, "");
    weir_buf out = {0};
    assert_fails(weir_storage_get(storage, "a/absent", &out, &err), WEIR_NOT_FOUND, &err, "a/absent");
    assert_int_equal(out.size, 0);
}

static void a_file_is_never_replaced(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    weir_upload *slower = begin(storage, "d/file", "later");
    assert_ok(put(storage, "d/file", "first"), &err);
    assert_fails(slower->finish(slower, &err), WEIR_EXISTS, &err, "d/file");
    assert_range(storage, "d/file", 0, 9, "first");
    assert_lists(storage, "", "d/file=5;");
}

static void a_file_is_unseen_until_it_is_finished(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    weir_upload *kept = begin(storage, "d/kept", "abc");
    weir_upload *dropped = begin(storage, "d/dropped", "abc");
    assert_lists(storage, "", "");
    dropped->abandon(dropped);
    assert_ok(kept->finish(kept, &err), &err);
    assert_lists(storage, "", "d/kept=3;");
}

static void a_listing_goes_by_prefix_at_any_depth(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    const char *names[] = {"chk-1/meta", "chk-10/x/y", "chk", "other"};
    for (size_t i = 0; i < WEIR_LENGTH(names); i++) assert_ok(put(storage, names[i], "12"), &err);
    assert_lists(storage, "", "chk-1/meta=2;chk-10/x/y=2;chk=2;other=2;");
    assert_lists(storage, "chk-1", "chk-1/meta=2;chk-10/x/y=2;");
    assert_lists(storage, "chk-1/", "chk-1/meta=2;");
    assert_lists(storage, "chk-10/x/y", "chk-10/x/y=2;");
    assert_lists(storage, "chk/", "");
    assert_lists(storage, "none/", "");
}

static void names_stay_text(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    assert_ok(put(storage, "day=1 é/a&b<c>%41?#+.csv", "x"), &err);
    assert_lists(storage, "day=1 é/a&", "day=1 é/a&b<c>%41?#+.csv=1;");
    assert_range(storage, "day=1 é/a&b<c>%41?#+.csv", 0, 1, "x");
}

static void removing_can_be_repeated_and_frees_the_name(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    assert_ok(put(storage, "a/b/c", "old"), &err);
    assert_ok(storage->ops->remove(storage, "a/b/c", &err), &err);
    assert_ok(storage->ops->remove(storage, "a/b/c", &err), &err);
    assert_lists(storage, "", "");
    assert_ok(put(storage, "a", "no directory is in the way"), &err);
}

static void a_large_file_reads_back_and_is_not_replaced(void **state) {
    weir_storage *storage = ((fixture *)*state)->storage;
    weir_buf bytes = {0};
    for (uint64_t seed = 1; bytes.size < 18 << 20;) weir_put_u64(&bytes, random_below(&seed, UINT64_MAX));
    weir_upload *upload = begin(storage, "large", "");
    for (weir_reader rest = weir_reader_of(weir_buf_bytes(&bytes)); rest.left > 0;)
        assert_ok(upload->write(upload, weir_take(&rest, WEIR_MIN(rest.left, 1000003)), &err), &err);
    assert_ok(upload->finish(upload, &err), &err);
    assert_fails(weir_storage_put(storage, "large", (weir_bytes){bytes.data, 9 << 20}, &err), WEIR_EXISTS, &err,
                 "large");
    weir_buf out = {0};
    assert_ok(weir_storage_get(storage, "large", &out, &err), &err);
    assert_true(weir_bytes_equal(weir_buf_bytes(&out), weir_buf_bytes(&bytes)));
    weir_buf_destroy(&out);
    weir_buf_destroy(&bytes);
}

static void only_one_claimant_can_write(void **state) {
    fixture *test = *state;
    weir_storage *first = test->storage;
    weir_storage *second = open_at(test->location);
    assert_ok(first->ops->claim(first, &err), &err);
    assert_ok(put(first, "before", "1"), &err);
    weir_upload *under_way = begin(first, "during", "2");
    if (first->directory != NULL) {
        assert_fails(second->ops->claim(second, &err), WEIR_REFUSED, &err, weir_this_holder().text);
        under_way->abandon(under_way);
        weir_storage_free(first);
        test->storage = NULL;
        assert_ok(second->ops->claim(second, &err), &err);
    } else {
        assert_ok(second->ops->claim(second, &err), &err);
        assert_fails(under_way->finish(under_way, &err), WEIR_REFUSED, &err, weir_this_holder().text);
        assert_fails(first->ops->remove(first, "before", &err), WEIR_REFUSED, &err, "taken over");
    }
    assert_ok(put(second, "after", "3"), &err);
    assert_lists(second, "", "after=1;before=1;");
    weir_storage_free(second);
}

static void a_claim_clears_what_a_crashed_writer_left(void **state) {
    fixture *test = *state;
    weir_storage *storage = test->storage;
    pid_t child = fork();
    if (child == 0) {
        assert_ok(storage->ops->claim(storage, &err), &err);
        begin(storage, "chk-1/data", "half");
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    char path[600];
    snprintf(path, sizeof path, "%s/chk-1", test->location);
    assert_int_equal(access(path, F_OK), 0);
    assert_ok(storage->ops->claim(storage, &err), &err);
    assert_int_equal(access(path, F_OK), -1);
}

static void a_directory_has_one_name_before_and_after_it_exists(void **state) {
    fixture *test = *state;
    char roundabout[600];
    snprintf(roundabout, sizeof roundabout, "file://%s/.//", test->location);
    weir_storage *storage = open_at(roundabout);
    assert_string_equal(storage->location, test->storage->location);
    assert_int_equal(access(test->location, F_OK), -1);
    weir_storage_free(storage);
}

static void under_faults_a_file_is_whole_or_absent(void **state) {
    weir_storage *inner = ((fixture *)*state)->storage;
    faulty_storage faulty;
    faulty_storage_init(&faulty, inner, 7);
    faulty.one_in = 4;
    int lost_replies = 0;
    for (int i = 0; i < 200; i++) {
        weir_status stored = put(&faulty.base, "file", "whole");
        weir_buf out = {0};
        bool present = weir_storage_get(inner, "file", &out, &err) == WEIR_OK;
        assert_true(present || stored == WEIR_IO);
        assert_int_equal(out.size, present ? strlen("whole") : 0);
        lost_replies += present && stored != WEIR_OK;
        weir_buf_destroy(&out);
        assert_ok(inner->ops->remove(inner, "file", &err), &err);
    }
    assert_true(lost_replies > 0);
}

static void assert_unusable(const char *location, weir_setting setting, const char *words) {
    weir_storage *storage = NULL;
    assert_fails(weir_storage_open(location, (weir_settings){&setting, 1}, &storage, &err), WEIR_USAGE, &err, words);
    assert_null(strstr(err.message, "hunter2"));
}

/* Opening makes no request. */
static void a_wrong_location_gets_the_right_form_and_no_secret(WEIR_UNUSED void **state) {
    weir_setting local = {"s3.endpoint", "http://127.0.0.1:1"};
    assert_unusable("hdfs://localhost:8020/flink/chk", local, "webhdfs://localhost:9870/flink/chk");
    assert_unusable("hdfs:///flink", local, "webhdfs://NAMENODE:9870/flink");
    assert_unusable("gs://bucket/x", local, "s3://BUCKET/PATH");
    assert_unusable("s3://", local, "s3://BUCKET/PATH");
    assert_unusable("s3://me:hunter2@bucket/x", local, "AWS_SECRET_ACCESS_KEY");
    assert_unusable("webhdfs://me:hunter2@localhost/x", local, "HADOOP_USER_NAME");
    assert_unusable("webhdfs:///x", local, "webhdfs://HOST:PORT/PATH");
    assert_unusable("s3://b/x", (weir_setting){"s3.endpoint", "http://me:hunter2@localhost"}, "AWS_SECRET_ACCESS_KEY");
    assert_unusable("s3://b/x", (weir_setting){"s3.endpoint", "ftp://localhost"}, "https://HOST");
    assert_unusable("s3://b/x", (weir_setting){"s3.path.style.access", "yes"}, "true or false");
    assert_unusable("s3://b/x", (weir_setting){"s3.attempts.maximum", "-1"}, "s3.attempts.maximum");
    assert_unusable("s3://b/x", (weir_setting){"s3.connection.timeout", "soon"}, "s3.connection.timeout");
}

#define ON(set_up, test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define CONTRACT(set_up) \
    ON(set_up, any_range_of_a_file_can_be_read), ON(set_up, a_file_is_never_replaced), \
        ON(set_up, a_file_is_unseen_until_it_is_finished), ON(set_up, a_listing_goes_by_prefix_at_any_depth), \
        ON(set_up, names_stay_text), ON(set_up, removing_can_be_repeated_and_frees_the_name), \
        ON(set_up, a_large_file_reads_back_and_is_not_replaced)

int main(void) {
    const struct CMUnitTest anywhere[] = {CONTRACT(at_a_location), ON(at_a_location, only_one_claimant_can_write)};
    const struct CMUnitTest on_this_machine[] = {
        CONTRACT(in_memory),
        ON(in_memory, under_faults_a_file_is_whole_or_absent),
        ON(at_a_location, a_claim_clears_what_a_crashed_writer_left),
        ON(at_a_location, a_directory_has_one_name_before_and_after_it_exists),
        cmocka_unit_test(a_wrong_location_gets_the_right_form_and_no_secret),
    };
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    int failed = cmocka_run_group_tests(anywhere, NULL, NULL);
    return getenv("WEIR_TEST_STORAGE") != NULL ? failed : failed + cmocka_run_group_tests(on_this_machine, NULL, NULL);
}
