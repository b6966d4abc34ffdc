#include "snapshot/parts.h"

#include "support/check.h"

static weir_status join(uint32_t first_groups, uint32_t second_groups, uint32_t *joined_groups) {
    weir_manifest share = {.id = 1, .job_name = "job", .lineage = "a", .branch = "a", .key_groups = first_groups};
    weir_manifest *whole = NULL;
    weir_error err;
    assert_int_equal(weir_part_join(&whole, &share, &err), WEIR_OK);
    share.key_groups = second_groups;
    weir_status status = weir_part_join(&whole, &share, &err);
    *joined_groups = whole->key_groups;
    weir_manifest_free(whole);
    return status;
}

/* Flink names the parts at random, so they are met in any order. */
static void a_single_sinks_part_does_not_hide_the_key_groups_of_the_others(WEIR_UNUSED void **state) {
    uint32_t groups;
    assert_int_equal(join(1, 128, &groups), WEIR_OK);
    assert_int_equal(groups, 128);
    assert_int_equal(join(128, 1, &groups), WEIR_OK);
    assert_int_equal(groups, 128);
}

static void stages_that_divide_keys_differently_are_refused(WEIR_UNUSED void **state) {
    uint32_t groups;
    assert_int_equal(join(128, 256, &groups), WEIR_REFUSED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_single_sinks_part_does_not_hide_the_key_groups_of_the_others),
        cmocka_unit_test(stages_that_divide_keys_differently_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
