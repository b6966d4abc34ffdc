/* disturbance.h: seeded snapshots and crashes for a job in the test harness. */
#ifndef WEIR_TESTS_DISTURBANCE_H
#define WEIR_TESTS_DISTURBANCE_H

#include "support/harness.h"

/* Defines `name`, a job definition, from the body that follows. A test file may have many. */
#define TEST_JOB(name) \
    static void declare_##name(weir_job *job); \
    static const weir_job_definition name = {WEIR_ABI_VERSION, #name, declare_##name, WEIR_SITE}; \
    static void declare_##name(weir_job *job)

/* Takes a checkpoint or a savepoint, or crashes the job and restores it at another parallelism, or does nothing. */
void disturb(weir_test *test, uint64_t *seed);

#endif
