/* errand.h: a short call that another thread has a worker make on its task, between two steps. */
#ifndef WEIR_RUNTIME_ERRAND_H
#define WEIR_RUNTIME_ERRAND_H

#include <semaphore.h>

#include "runtime/threads.h"
#include "task/task.h"

/* Embed it in what the call needs, and set `run`. */
typedef struct weir_errand {
    void (*run)(struct weir_errand *errand, weir_task *task);
    sem_t done;
} weir_errand;

/* One for each worker. All-zero is empty. */
typedef struct weir_errand_slot {
    _Atomic(weir_errand *) waiting;
} weir_errand_slot;

/* Returns once the errand has run. Fails with WEIR_IO if the worker does not take it within a few seconds. */
weir_status weir_errand_send(weir_errand_slot *slot, weir_bell *bell, weir_errand *errand, weir_error *err);

static inline void weir_errand_serve(weir_errand_slot *slot, weir_task *task) {
    if (WEIR_LIKELY(atomic_load(&slot->waiting) == NULL)) return;
    weir_errand *errand = atomic_exchange(&slot->waiting, NULL);
    if (errand == NULL) return;
    errand->run(errand, task);
    sem_post(&errand->done);
}

#endif
