#include "task/deferrals.h"

#include <stdlib.h>

typedef struct deferred {
    weir_work work;
    weir_deferrals *owner;
    weir_deferred *run;
    void *argument;
} deferred;

static void run_and_note(weir_deferrals *deferrals, weir_deferred *work, void *argument) {
    weir_error err;
    weir_status status = work(argument, &err);
    if (status == WEIR_OK || atomic_load(&deferrals->failed)) return;
    deferrals->error = err;
    deferrals->error.status = status;
    atomic_store(&deferrals->failed, true);
}

static void run_deferred(weir_work *work) {
    deferred *item = (deferred *)work;
    run_and_note(item->owner, item->run, item->argument);
    free(item);
}

void weir_deferrals_add(weir_deferrals *deferrals, weir_deferred *work, void *argument) {
    const weir_executor *executor = &deferrals->executor;
    deferred *item = malloc(sizeof *item);
    if (item == NULL) { /* The work may own resources, so it still runs, in its turn. */
        executor->drain(executor->context);
        run_and_note(deferrals, work, argument);
        return;
    }
    *item = (deferred){{run_deferred, NULL}, deferrals, work, argument};
    executor->submit(executor->context, &item->work);
}

weir_status weir_deferrals_check(weir_deferrals *deferrals, weir_error *err) {
    if (!atomic_load(&deferrals->failed)) return WEIR_OK;
    *err = deferrals->error;
    return err->status;
}

static void pass_marker(weir_work *work) {
    weir_deferrals *deferrals = (weir_deferrals *)((char *)work - offsetof(weir_deferrals, marker));
    atomic_store(&deferrals->marker_pending, false);
}

void weir_deferrals_mark(weir_deferrals *deferrals) {
    atomic_store(&deferrals->marker_pending, true);
    deferrals->marker = (weir_work){pass_marker, NULL};
    deferrals->executor.submit(deferrals->executor.context, &deferrals->marker);
}

bool weir_deferrals_passed(weir_deferrals *deferrals) {
    return !atomic_load(&deferrals->marker_pending);
}
