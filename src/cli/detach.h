/* detach.h: `weir run -d`. The command stays until the job runs, so that a refusal reaches whoever started it. */
#ifndef WEIR_CLI_DETACH_H
#define WEIR_CLI_DETACH_H

#include <sys/types.h>

#include "control/directory.h"

typedef struct weir_detachment {
    pid_t child;  /* 0 in the child. */
    int ready_fd; /* The child writes a byte to it once the job runs. */
    int log_fd;
    off_t log_start;
    weir_path log_path;
} weir_detachment;

/* Forks. The child has a session of its own, and its messages go to `log_path`. */
weir_status weir_detach(const char *log_path, weir_detachment *out, weir_error *err);
/* In the parent: waits until the job runs or fails, repeats its messages, and returns the exit status. */
int weir_detachment_await(const weir_detachment *detachment, const char *job_id);

#endif
