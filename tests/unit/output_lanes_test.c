/* The directory sink as a cluster runs it: its instances share nothing but the place. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/connector.h>

#include "connectors/endpoint.h"
#include "graph/job.h"
#include "support/harness.h"

enum { KEYS = 20 };

WEIR_RECORD(step, (int64, key), (int64, number));

WEIR_MAP(pass, step, step) {
    return *in;
}

static char directory[PATH_MAX];
static uint64_t rolls_at;
static bool on_cluster;

WEIR_JOB(job, "lanes") {
    weir_io_options *options = weir_job_alloc(job, sizeof *options);
    *options = (weir_io_options){.on_cluster = on_cluster, .roll_size = rolls_at};
    weir_endpoint *endpoint = weir_job_alloc(job, sizeof *endpoint);
    *endpoint = (weir_endpoint){
        .location = directory, .name = "output", .type = WEIR_TYPE(step), .options = options, .job_name = "lanes"};
    weir_sink sink = {.uid = "output"};
    weir_error err;
    assert_ok(weir_bind_output(endpoint, weir_job_arena(job), &sink, &err), &err);
    weir_stream_sink(weir_map(weir_key_by(weir_input(job, step), "key"), pass), &sink);
}

static glob_t find(const char *pattern) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, pattern);
    glob_t found = {0};
    glob(path, 0, NULL, &found); /* NOLINT(concurrency-mt-unsafe) */
    return found;
}

static void assert_each_key_has(int64_t count) {
    int64_t next[KEYS] = {0};
    glob_t parts = find("part-*.csv");
    for (size_t i = 0; i < parts.gl_pathc; i++) {
        FILE *part = fopen(parts.gl_pathv[i], "re");
        char line[64];
        assert_string_equal(fgets(line, sizeof line, part), "key,number\n");
        for (char *rest; fgets(line, sizeof line, part) != NULL;) {
            long key = strtol(line, &rest, 10);
            assert_int_equal(strtol(rest + 1, NULL, 10), next[key]++);
        }
        fclose(part);
    }
    globfree(&parts);
    for (size_t key = 0; key < KEYS; key++) assert_int_equal(next[key], count);
    glob_t staged = find(".weir*/piece-*");
    assert_int_equal(staged.gl_pathc, 0);
    globfree(&staged);
}

static void empty_and_remove(void) {
    static const char *const levels[] = {".weir*/*", ".weir*", "*", ""};
    for (size_t level = 0; level < sizeof levels / sizeof *levels; level++) {
        glob_t found = find(levels[level]);
        for (size_t i = 0; i < found.gl_pathc; i++) assert_int_equal(remove(found.gl_pathv[i]), 0);
        globfree(&found);
    }
}

/* A savepoint commits nothing, so a restore from it is one after a crash between checkpoint and commit. */
static void run_with_crashes(uint64_t seed, uint64_t roll_size) {
    snprintf(directory, sizeof directory, P_tmpdir "/weir-lanes-XXXXXX");
    assert_non_null(mkdtemp(directory));
    on_cluster = true;
    rolls_at = roll_size;
    weir_test *test = weir_test_start(&weir_this_job, .parallelism = 3);
    int64_t count = 0;
    for (; count < 30; count++) {
        for (int64_t key = 0; key < KEYS; key++) weir_test_feed(test, step, key, count);
        uint64_t snapshot = random_below(&seed, 3);
        if (snapshot != 0) (snapshot == 1 ? weir_test_checkpoint : weir_test_savepoint)(test);
        assert_running(test);
        if (random_below(&seed, 2) == 0) continue;
        on_cluster = random_below(&seed, 5) != 0;
        weir_test_restore(test, .parallelism = 1 + (uint32_t)random_below(&seed, 4));
        assert_running(test);
    }
    weir_test_end(test);
    assert_running(test);
    weir_test_free(test);
    assert_each_key_has(count);
    empty_and_remove();
}

static void each_record_is_published_once_through_rescaling_and_moves_to_one_machine(WEIR_UNUSED void **state) {
    for (uint64_t seed = 1; seed <= 3; seed++) run_with_crashes(seed, 0);
}

static void likewise_when_parts_roll(WEIR_UNUSED void **state) {
    for (uint64_t seed = 4; seed <= 6; seed++) run_with_crashes(seed, 120);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_record_is_published_once_through_rescaling_and_moves_to_one_machine),
        cmocka_unit_test(likewise_when_parts_roll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
