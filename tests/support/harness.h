/* harness.h: assertions on a job that runs in <weir/testing.h>. */
#ifndef WEIR_TESTS_HARNESS_H
#define WEIR_TESTS_HARNESS_H

#include <weir/testing.h>

#include "support/check.h"

/* Takes all output so far. `expected` has each record's fields joined by commas, and the records joined by "; ". */
#define assert_output(test, type, expected) \
    check_output(test, NULL, WEIR_TYPE(type), (WEIR_C(type)[1]){0}, expected, __FILE__, __LINE__)
#define assert_running(test) check_running(test, __FILE__, __LINE__)
/* A checkpoint, a crash, and a restore with these options. */
#define assert_recovers(test, ...) \
    (weir_test_checkpoint(test), assert_running(test), weir_test_restore(test, __VA_ARGS__), assert_running(test))

void check_output(weir_test *test, const char *output, const weir_type *type, void *record, const char *expected,
                  const char *file, int line);
void check_running(const weir_test *test, const char *file, int line);

#endif
