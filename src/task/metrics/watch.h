/* watch.h: what one instance of an operator notices of its keys.
 *
 * Hot keys are found in a sample of the records, with the space-saving algorithm: a key that has no counter takes over
 * the lowest, whose count becomes its possible error. The gaps between samples are random, so that no pattern in the
 * input hides a key, and widen as the rate rises, so that the cost does not. Counts fade with time. */
#ifndef WEIR_TASK_METRICS_WATCH_H
#define WEIR_TASK_METRICS_WATCH_H

#include "state/stock.h"
#include "task/batch.h"

enum { WEIR_HOT_COUNTERS = 64, WEIR_PROBED_RECORDS = 4096, WEIR_PROBE_BITS = 1 << 17 };

/* Whether the first records after a restore find the keys that were restored. */
typedef struct weir_probe {
    uint64_t restored_keys;
    uint64_t records;
    uint64_t matched;
    uint64_t new_keys;
} weir_probe;

typedef struct weir_watch {
    size_t skip; /* Records before the next sample. */
    uint32_t gap;
    uint32_t samples; /* Since `gap` was last judged. */
    uint64_t random;
    int64_t faded_us;
    int64_t judged_us;
    double weight; /* Of all samples. */
    uint64_t hashes[WEIR_HOT_COUNTERS];
    double counts[WEIR_HOT_COUNTERS];
    double errors[WEIR_HOT_COUNTERS];
    weir_buf keys[WEIR_HOT_COUNTERS];

    weir_probe probe;
    uint64_t *new_hashes; /* A bit for each key that was not restored. NULL unless it is probing. */
    weir_stock stock;
} weir_watch;

/* Once `states` are restored. NULL if there is no memory. */
weir_watch *weir_watch_new(weir_states *states, int64_t now_us);
void weir_watch_free(weir_watch *watch); /* Accepts NULL. */
/* Lets counts fade, and returns the time since the last call. */
int64_t weir_watch_age(weir_watch *watch, int64_t now_us);

void weir_watch_sample(weir_watch *watch, const weir_states *states, const weir_entry *entries, weir_row *const *rows,
                       size_t count);

/* Before the entries are processed. `rows` are theirs, or NULL if the operator has no keyed state. */
static inline void weir_watch_entries(weir_watch *watch, const weir_states *states, const weir_entry *entries,
                                      weir_row *const *rows, size_t count) {
    if (watch->skip >= count && watch->new_hashes == NULL)
        watch->skip -= count;
    else
        weir_watch_sample(watch, states, entries, rows, count);
}

#endif
