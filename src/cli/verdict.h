/* verdict.h: what the end of a worker means, and whether another could do better. */
#ifndef WEIR_CLI_VERDICT_H
#define WEIR_CLI_VERDICT_H

#include "cli/worker.h"

/* All-zero is a job that has not crashed. */
typedef struct weir_crash_history {
    uint64_t places[32]; /* Hashes. Several workers may each have a record that crashes, and take turns. */
    uint32_t count;
    uint64_t checkpoint; /* The newest that was known at the last crash, */
    uint32_t stuck;      /* and how many crashes in a row got no further. */
} weir_crash_history;

/* `wait_status` is waitpid's. Returns the outcome, of which WEIR_IO and WEIR_NO_MEMORY are worth a restart. */
weir_status weir_judge_attempt(const weir_attempt *attempt, int wait_status, weir_crash_history *history,
                               weir_error *err);

#endif
