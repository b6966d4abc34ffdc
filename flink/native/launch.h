/* launch.h: the packaged job with the options that it was submitted with. The client and every subtask make the same
 * one. */
#ifndef WEIR_FLINK_LAUNCH_H
#define WEIR_FLINK_LAUNCH_H

#include "cli/config.h"
#include "runtime/binding.h"

typedef struct weir_launch {
    weir_run_config config;
    weir_bound_job bound;
} weir_launch;

/* `arguments` are those of `weir run`, end with NULL, and outlive it. A `parallelism` of 0 leaves theirs. Refuses what
 * could not keep its promises on a cluster. Destroy `launch` whatever happens. */
weir_status weir_launch_init(weir_launch *launch, char *const *arguments, uint32_t parallelism, weir_logger logger,
                             weir_error *err);
void weir_launch_destroy(weir_launch *launch);

/* Checks a snapshot against one stage, or WEIR_ALL_STAGES. */
weir_status weir_launch_check(const weir_launch *launch, const weir_snapshot *snapshot, int stage, weir_error *err);
/* Appends what Launch.java reads: names and values in turn, each ending with a NUL. */
void weir_launch_describe(const weir_launch *launch, weir_buf *out);

#endif
