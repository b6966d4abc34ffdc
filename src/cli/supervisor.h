/* supervisor.h: runs a job in a worker process, and starts another when that fails.
 * The supervisor has no threads while it forks, and a worker dies with it. */
#ifndef WEIR_CLI_SUPERVISOR_H
#define WEIR_CLI_SUPERVISOR_H

#include "cli/config.h"

/* Returns the exit status, once the job is over or detached. */
int weir_supervise(weir_run_config *config);

#endif
