/* executor.h: where a task runs slow work, such as compressing and storing, without owning a thread. */
#ifndef WEIR_BASE_EXECUTOR_H
#define WEIR_BASE_EXECUTOR_H

#include <stddef.h>

/* Embed it in what the work needs. The executor leaves it alone once `run` has started, so `run` may free it. */
typedef struct weir_work {
    void (*run)(struct weir_work *work);
    struct weir_work *next; /* The executor's. */
} weir_work;

/* Work runs one at a time, in order, maybe before `submit` returns. After each, the driver calls the task again;
 * results come back through atomics. */
typedef struct weir_executor {
    void *context;
    void (*submit)(void *context, weir_work *work);
    void (*drain)(void *context); /* Returns once all that was submitted has run. */
} weir_executor;

/* Runs work at once, on the caller's thread. */
weir_executor weir_inline_executor(void);

#endif
