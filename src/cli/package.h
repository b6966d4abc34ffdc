/* package.h: a job as one jar for a Flink cluster, and its submission there. */
#ifndef WEIR_CLI_PACKAGE_H
#define WEIR_CLI_PACKAGE_H

#include "cli/config.h"
#include "control/directory.h"

/* The directory of what `scripts/build flink` makes. */
weir_status weir_find_bridge(weir_path *directory, weir_error *err);

/* `job_path` is a .c file or a .so. Loads the job, to learn which libraries it needs. */
weir_status weir_package(const char *job_path, const char *output, weir_error *err);

/* Packages the job, and submits it to `config->target` with the rest of `argv`, which is what followed `weir run`.
 * Unless it is detached, waits for its end. */
weir_status weir_submit(const weir_run_config *config, char *const *argv, weir_error *err);

#endif
