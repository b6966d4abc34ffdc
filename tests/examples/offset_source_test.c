#include "examples/offset_source.c" /* NOLINT(bugprone-suspicious-include) */

#include "support/harness.h"

static int64_t take_in_order(weir_test *test, int64_t next[PARTITIONS]) {
    int64_t taken = 0;
    for (position read; weir_test_take(test, position, &read); taken++)
        assert_int_equal(read.offset, next[read.partition]++);
    return taken;
}

static void every_offset_is_read_once_through_crashes_and_rescaling(WEIR_UNUSED void **state) {
    weir_test *test = weir_test_start(&weir_this_job, .parallelism = 2);
    int64_t next[PARTITIONS] = {0};
    for (uint32_t parallelism = 5; parallelism > 0; parallelism--) {
        weir_test_read(test, 1);
        assert_int_equal(take_in_order(test, next), PARTITIONS * RECORDS_PER_READ);
        weir_test_checkpoint(test);
        weir_test_read(test, 2);
        assert_true(weir_test_restore(test, .parallelism = parallelism));
    }
    weir_test_end(test);
    take_in_order(test, next);
    assert_running(test);
    for (int partition = 0; partition < PARTITIONS; partition++) assert_int_equal(next[partition], 1000);
    weir_test_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offset_is_read_once_through_crashes_and_rescaling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
