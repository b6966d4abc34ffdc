/* stock.h: how much each of an operator's states holds, and which keys hold the most.
 *
 * The keys of each state are counted as they come and go. Lists, maps and values of any length have to be looked at, so
 * a walk goes round the rows in memory, a slice at a time, and what it finds is scaled to the count of keys. On the
 * heap that is exact once the rows have stayed the same for a whole walk. It pins nothing and never reads the disk. */
#ifndef WEIR_STATE_STOCK_H
#define WEIR_STATE_STOCK_H

#include "state/states.h"

enum { WEIR_TOP_KEYS = 8 };

typedef struct weir_holdings {
    uint64_t keys;
    uint64_t entries;
    uint64_t bytes; /* As encoded, without the key. */
    uint64_t expired;
    bool keys_estimated;
    bool size_estimated; /* Entries and bytes. */
} weir_holdings;

typedef struct weir_stock_result {
    weir_holdings states[WEIR_SLOTS_MAX]; /* In the order of the operator's. */
    weir_holdings timers[2];              /* By domain. */
    uint64_t keys;
    uint64_t keys_created;
    uint64_t bytes; /* Of all the above, and of the keys. */
} weir_stock_result;

typedef struct weir_large_key {
    weir_buf key; /* Its place is free while `bytes` is 0. */
    uint64_t hash;
    uint64_t entries;
    uint64_t bytes;
} weir_large_key;

typedef struct weir_tally {
    uint64_t rows;
    uint64_t key_bytes;
    struct weir_slot_tally {
        uint64_t keys;
        uint64_t entries;
        uint64_t bytes;
    } slots[WEIR_SLOTS_MAX];
} weir_tally;

/* All-zero is a fresh one. */
typedef struct weir_stock {
    weir_large_key largest[WEIR_TOP_KEYS]; /* In no order. None if all keys have the same size. */
    uint64_t smallest_large;
    double entry_bytes[WEIR_SLOTS_MAX];
    weir_tally running;
    weir_tally finished;
    uint32_t next_strip;
    uint64_t activity; /* When the walk began. */
    bool has_walked;
} weir_stock;

void weir_stock_destroy(weir_stock *stock);
/* Follows a restore. */
void weir_stock_recount(weir_states *states);
/* Between records. Looks at about `rows` rows, unless `activity`, which rises when rows may have changed, has stayed
 * the same since the last whole walk began. */
void weir_stock_take(weir_stock *stock, const weir_states *states, uint64_t activity, size_t rows,
                     weir_stock_result *out);
/* Weighs a key that is in use, so that it need not wait for the walk. */
void weir_stock_consider(weir_stock *stock, const weir_states *states, const weir_row *row);

#endif
