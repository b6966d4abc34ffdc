/* faulty_storage.h: wraps a storage, and makes its calls go wrong as a seed decides.
 *
 * A fault is one of:
 *   - a failure before the call has any effect;
 *   - a torn call: part of a write, read or listing, and then a failure;
 *   - a lost reply: a finish or removal takes effect, and reports a failure all the same;
 *   - a repeat: a removal is carried out twice, and succeeds.
 * Every failure is WEIR_IO. */
#ifndef WEIR_TESTS_FAULTY_STORAGE_H
#define WEIR_TESTS_FAULTY_STORAGE_H

#include <pthread.h>

#include "storage/storage.h"

/* Change the settings between calls as you like. */
typedef struct faulty_storage {
    weir_storage base; /* Hand this out. Freeing it does nothing. */
    weir_storage *inner;
    uint64_t seed;
    uint32_t one_in;   /* About one call in this many goes wrong. 0 for none. */
    uint64_t crash_at; /* The call of this number goes wrong, and all later ones fail with no effect. 0 for never. */
    uint64_t calls;    /* So far. */
    uint64_t faults;
    pthread_mutex_t mutex;
} faulty_storage;

/* Borrows `inner`. No call goes wrong until `one_in` or `crash_at` is set. */
void faulty_storage_init(faulty_storage *storage, weir_storage *inner, uint64_t seed);

#endif
