/* threads.h: how the runtime's threads sleep and wake, and a background thread as an executor. */
#ifndef WEIR_RUNTIME_THREADS_H
#define WEIR_RUNTIME_THREADS_H

#include <pthread.h>
#include <stdatomic.h>

#include "task/feed.h"

/* One thread sleeps on a bell, and any may ring it. A ring costs a system call only if that thread is asleep. */
typedef struct weir_bell {
    _Alignas(64) atomic_int state;
    int fd;
} weir_bell;

weir_status weir_bell_init(weir_bell *bell, weir_error *err);
void weir_bell_destroy(weir_bell *bell); /* Accepts an all-zero bell. */
void weir_bell_ring(weir_bell *bell);
/* Before looking for work: a ring from here on ends the next wait. */
void weir_bell_listen(weir_bell *bell);
/* Spins for up to `spin_ns`, then sleeps as `rest` says. Returns whether one of its files is readable. */
bool weir_bell_wait(weir_bell *bell, const weir_rest *rest, int64_t spin_ns);

/* Its thread starts with the first work. */
typedef struct weir_background {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    const char *name;
    weir_bell *bell; /* Rung after each work. */
    weir_work *first;
    weir_work *last;
    bool started;
    bool busy;
    bool closing;
    bool gives_way; /* To the workers, when they share a core. Set before any work is submitted. */
} weir_background;

weir_executor weir_background_init(weir_background *background, const char *name, weir_bell *bell);
/* Runs what is left first. Accepts an all-zero one. */
void weir_background_destroy(weir_background *background);

weir_status weir_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                              weir_error *err);

#endif
