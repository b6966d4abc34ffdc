/* deferrals.h: work that connectors hand to the background with weir_defer, and its first failure. */
#ifndef WEIR_TASK_DEFERRALS_H
#define WEIR_TASK_DEFERRALS_H

#include <stdatomic.h>
#include <weir/connector.h>

#include "base/executor.h"

/* Start as {.executor = ...}. */
typedef struct weir_deferrals {
    weir_executor executor;
    weir_work marker;
    atomic_bool marker_pending;
    atomic_bool failed;
    weir_error error; /* Valid once `failed`. */
} weir_deferrals;

/* From any thread. */
void weir_deferrals_add(weir_deferrals *deferrals, weir_deferred *work, void *argument);
weir_status weir_deferrals_check(weir_deferrals *deferrals, weir_error *err);

/* `passed` tells whether all that was added before the mark has run. One mark at a time. */
void weir_deferrals_mark(weir_deferrals *deferrals);
bool weir_deferrals_passed(weir_deferrals *deferrals);

#endif
