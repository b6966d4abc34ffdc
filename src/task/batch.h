/* batch.h: records on their way from one stage to another, and the one order in which every stage takes them.
 *
 * Each entry points to the entry or timer that caused it, back to a source record. Ordering by that ancestry gives the
 * order that a single worker would have had, however the work was spread. */
#ifndef WEIR_TASK_BATCH_H
#define WEIR_TASK_BATCH_H

#include "base/arena.h"
#include "base/key.h"
#include "base/vector.h"

typedef struct weir_entry {
    weir_hashed_key key;
    const void *record; /* NULL if this stands for a timer that fired. */
    weir_time timestamp;
    const struct weir_entry *cause; /* NULL for a timer, and for what the first stage sent. */
    uint32_t position;              /* The source record behind it, counted from 1 in its round. */
    /* Twice its number among all that its stage sent in this round, plus 1 if it goes to a second input.
     * For a timer, WEIR_TIMER_ORDINAL plus its stage: it follows all that its position's record caused. */
    uint32_t ordinal;
} weir_entry;

#define WEIR_TIMER_ORDINAL UINT32_C(0xFFFF0000)

typedef WEIR_VECTOR(weir_entry) weir_batch;

typedef struct weir_entries {
    const weir_entry *items;
    size_t count;
} weir_entries;

/* In room that was reserved. Another core read this memory last, so it is claimed ahead of the writes. */
static inline weir_entry *weir_batch_add(weir_batch *batch) {
    weir_entry *entry = &batch->items[batch->count++];
    __builtin_prefetch((const uint8_t *)entry + WEIR_PREFETCH_DISTANCE, 1);
    return entry;
}

static inline uint32_t weir_entry_input(const weir_entry *entry) {
    return entry->ordinal & 1;
}

/* Merges ordered runs into `runs[0]`, in `arena` if there are several. False if there is no memory. */
bool weir_entries_merge(weir_entries *runs, size_t count, weir_arena *arena);

#endif
