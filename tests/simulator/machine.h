/* machine.h: one life of a simulated process: the real pipeline, coordinator and checkpoint directory, with their
 * threads replaced by turns that a seed deals out. */
#ifndef WEIR_TESTS_SIMULATOR_MACHINE_H
#define WEIR_TESTS_SIMULATOR_MACHINE_H

#include "support/faulty_storage.h"

typedef struct life {
    bool finished; /* It read all its input, and committed. */
    uint64_t keys; /* That were left then. */
    uint64_t checkpoints;
} life;

/* Runs the ledger job from `disk` until it ends, is stopped, or loses power. With `calm`, nothing goes wrong.
 * A failure is a fault of Weir's. */
weir_status live(weir_storage *disk, uint64_t *seed, bool calm, life *outcome, weir_error *err);

#endif
