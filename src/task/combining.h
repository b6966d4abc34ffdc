/* combining.h: folds records of one key into one entry before the exchange, so that a hot key does not swamp its
 * worker.
 *
 * A small table remembers the keys that were sent last. A key's first record goes as it is, so keys that do not repeat
 * cost a look only. Its second starts an entry of combined contents, and later ones in the round are added to that.
 * Adding early cannot be seen: it stops once the watermark could have fired a window that the records are in. */
#ifndef WEIR_TASK_COMBINING_H
#define WEIR_TASK_COMBINING_H

#include "task/stage.h"

enum { WEIR_COMBINING_SLOTS = 256 };

typedef struct weir_combining {
    uint64_t hashes[WEIR_COMBINING_SLOTS];
    struct weir_combined {
        uint64_t run; /* Of the stage, when `contents` was made. */
        weir_packed_key key;
        weir_combinable range;
        void *contents;
    } slots[WEIR_COMBINING_SLOTS];
    bool has_strings;
    uint64_t room[]; /* For one value of the contents. */
} weir_combining;

bool weir_combine_repeat(weir_port *port, const weir_hashed_key *key, const void *record, weir_time timestamp);

/* Returns whether it took the record, at the stage's position. If not, the record has to be sent. */
static inline bool weir_combine(weir_port *port, const weir_hashed_key *key, const void *record, weir_time timestamp) {
    size_t slot = key->hash >> 56;
    if (port->combining->hashes[slot] == key->hash) return weir_combine_repeat(port, key, record, timestamp);
    port->combining->hashes[slot] = key->hash;
    port->combining->slots[slot].run = 0;
    return false;
}

#endif
