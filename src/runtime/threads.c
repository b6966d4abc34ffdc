#include "runtime/threads.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"

enum { LISTENING, RUNG, ASLEEP };

weir_status weir_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                              weir_error *err) {
    int failure = pthread_create(thread, NULL, run, argument);
    if (failure != 0) return weir_fail_errno(err, failure, "cannot start a thread");
    pthread_setname_np(*thread, name);
    return WEIR_OK;
}

/* Bells */

weir_status weir_bell_init(weir_bell *bell, weir_error *err) {
    bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return bell->fd >= 0 ? WEIR_OK : weir_fail_errno(err, errno, "cannot make an event file");
}

void weir_bell_destroy(weir_bell *bell) {
    if (bell->fd > 0) close(bell->fd);
}

void weir_bell_ring(weir_bell *bell) {
    if (atomic_exchange(&bell->state, RUNG) == ASLEEP) eventfd_write(bell->fd, 1);
}

void weir_bell_listen(weir_bell *bell) {
    atomic_exchange(&bell->state, LISTENING);
}

static bool spin(weir_bell *bell, int64_t spin_ns) {
    for (int64_t until_ns = weir_monotonic_ns() + spin_ns; weir_monotonic_ns() < until_ns;)
        if (atomic_load_explicit(&bell->state, memory_order_relaxed) == RUNG) return true;
    return false;
}

bool weir_bell_wait(weir_bell *bell, const weir_rest *rest, int64_t spin_ns) {
    int expected = LISTENING;
    if (spin(bell, spin_ns) || !atomic_compare_exchange_strong(&bell->state, &expected, ASLEEP)) return false;
    struct pollfd files[1 + WEIR_WAKE_FDS_MAX] = {{.fd = bell->fd, .events = POLLIN}};
    for (size_t i = 0; i < rest->fd_count; i++) files[1 + i] = (struct pollfd){.fd = rest->fds[i], .events = POLLIN};
    int64_t left_us = rest->until_us - weir_monotonic_ns() / 1000;
    left_us = WEIR_MAX(left_us, 0);
    struct timespec timeout = {left_us / 1000000, left_us % 1000000 * 1000};
    int ready = ppoll(files, 1 + rest->fd_count, rest->until_us == INT64_MAX ? NULL : &timeout, NULL);
    eventfd_t rings;
    if (files[0].revents != 0) eventfd_read(bell->fd, &rings);
    return ready > (files[0].revents != 0);
}

/* Background threads */

enum { GIVING_WAY_NICENESS = 5 }; /* A quarter of a contested core. */

static void *serve(void *argument) {
    weir_background *background = argument;
    /* On Linux this is the thread's own priority. If it fails, workers only wait a little longer. */
    if (background->gives_way) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + GIVING_WAY_NICENESS);
    pthread_mutex_lock(&background->lock);
    while (background->first != NULL || !background->closing) {
        weir_work *work = background->first;
        if (work == NULL) {
            pthread_cond_wait(&background->changed, &background->lock);
            continue;
        }
        background->first = work->next;
        background->busy = true;
        pthread_mutex_unlock(&background->lock);
        work->run(work);
        weir_bell_ring(background->bell);
        pthread_mutex_lock(&background->lock);
        background->busy = false;
        pthread_cond_broadcast(&background->changed);
    }
    pthread_mutex_unlock(&background->lock);
    return NULL;
}

static void submit(void *context, weir_work *work) {
    weir_background *background = context;
    weir_error ignored;
    pthread_mutex_lock(&background->lock);
    if (!background->started)
        background->started =
            weir_thread_start(&background->thread, background->name, serve, background, &ignored) == WEIR_OK;
    if (background->started) {
        work->next = NULL;
        *(background->first != NULL ? &background->last->next : &background->first) = work;
        background->last = work;
        pthread_cond_broadcast(&background->changed);
    } else { /* With no thread to be had, the caller waits; the lock keeps work in order. */
        work->run(work);
        weir_bell_ring(background->bell);
    }
    pthread_mutex_unlock(&background->lock);
}

static void drain(void *context) {
    weir_background *background = context;
    pthread_mutex_lock(&background->lock);
    while (background->first != NULL || background->busy) pthread_cond_wait(&background->changed, &background->lock);
    pthread_mutex_unlock(&background->lock);
}

weir_executor weir_background_init(weir_background *background, const char *name, weir_bell *bell) {
    *background = (weir_background){
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .name = name, .bell = bell};
    return (weir_executor){background, submit, drain};
}

void weir_background_destroy(weir_background *background) {
    if (!background->started) return;
    pthread_mutex_lock(&background->lock);
    background->closing = true;
    pthread_cond_broadcast(&background->changed);
    pthread_mutex_unlock(&background->lock);
    pthread_join(background->thread, NULL);
    background->started = false;
}
