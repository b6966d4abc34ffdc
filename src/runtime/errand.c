#include "runtime/errand.h"

#include <errno.h>
#include <time.h>

enum { PATIENCE_S = 5 };

weir_status weir_errand_send(weir_errand_slot *slot, weir_bell *bell, weir_errand *errand, weir_error *err) {
    sem_init(&errand->done, 0, 0);
    weir_errand *expected = NULL;
    bool served = atomic_compare_exchange_strong(&slot->waiting, &expected, errand);
    weir_bell_ring(bell);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_S;
    while (served && sem_timedwait(&errand->done, &until) != 0) {
        if (errno == EINTR) continue;
        /* If it cannot be taken back, the worker is at it, and still needs it. */
        expected = errand;
        served = !atomic_compare_exchange_strong(&slot->waiting, &expected, NULL);
        until.tv_sec += PATIENCE_S;
    }
    sem_destroy(&errand->done);
    return served ? WEIR_OK
                  : weir_fail(err, WEIR_IO, "the worker is busy with one call, or the job is ending; try again");
}
