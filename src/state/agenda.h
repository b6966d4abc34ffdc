/* agenda.h: a priority queue of keys by time and then hash, built for millions that are taken roughly in the order of a
 * rising clock. Adding appends to a block, and taking reads a sorted run, so neither misses the cache.
 * All zero is an empty agenda. It knows nothing of rows. */
#ifndef WEIR_STATE_AGENDA_H
#define WEIR_STATE_AGENDA_H

#include "base/vector.h"
#include "state/states.h"

typedef struct weir_appointment {
    weir_time time;
    weir_hashed_key key;
} weir_appointment;

typedef WEIR_VECTOR(weir_appointment) weir_appointments;

typedef struct weir_agenda {
    uint64_t count;
    weir_timer_rank base;   /* Those up to this rank are near, in `run` or `heap`. The others are far. */
    weir_appointments run;  /* Sorted. */
    size_t taken;           /* Of `run`. */
    size_t previewed;       /* Of `run`. */
    weir_appointments heap; /* Those that came after `run` was sorted. */
    size_t heap_pushes;
    size_t heap_leftover;
    weir_arena near_keys;
    struct weir_far *far;
    struct weir_overflow
        *overflow; /* Optional, and set before the first addition. Far appointments overflow into it. */
    bool failed;   /* An allocation failed, and appointments were lost. */
} weir_agenda;

void weir_agenda_destroy(weir_agenda *agenda); /* Leaves it empty and usable. */
/* Copies the key. It ends the life of appointments that were handed out. */
void weir_agenda_add(weir_agenda *agenda, weir_time time, const weir_hashed_key *key);

/* No appointment is before this time. WEIR_TIME_MAX if there are none. */
weir_time weir_agenda_next(const weir_agenda *agenda);
/* The first appointment, if its rank is at most `limit`. weir_agenda_pop then removes it. */
const weir_appointment *weir_agenda_first(weir_agenda *agenda, weir_timer_rank limit);
void weir_agenda_pop(weir_agenda *agenda, const weir_appointment *first);

/* Up to `most` appointments that come soon, due or not, so that their rows can be fetched together. Each is shown
 * once, and none until those shown before are gone. */
size_t weir_agenda_preview(weir_agenda *agenda, size_t most, weir_appointment **soon);
/* Removes the first `count` that were shown. The caller has moved those that stay to the end, in order. */
void weir_agenda_cancel(weir_agenda *agenda, size_t count);

/* How many of those that were shown are left, if `first` is one of them; otherwise 0. */
static inline size_t weir_agenda_shown(const weir_agenda *agenda, const weir_appointment *first) {
    return first != agenda->heap.items && agenda->previewed > agenda->taken ? agenda->previewed - agenda->taken : 0;
}

/* See weir_states_timer_horizon. */
weir_timer_rank weir_agenda_horizon(const weir_agenda *agenda, size_t count);

#endif
