/* rank.h: the order of appointments, as one number. */
#ifndef WEIR_STATE_RANK_H
#define WEIR_STATE_RANK_H

#include "state/agenda.h"

typedef unsigned __int128 weir_rank;

#define WEIR_TIME_BIAS (UINT64_C(1) << 63)

static inline weir_rank weir_rank_at(weir_time time, uint64_t hash) {
    return (weir_rank)((uint64_t)time ^ WEIR_TIME_BIAS) << 64 | hash;
}

static inline weir_rank weir_rank_of(const weir_appointment *appointment) {
    return weir_rank_at(appointment->time, appointment->key.hash);
}

static inline weir_timer_rank weir_rank_split(weir_rank rank) {
    return (weir_timer_rank){(weir_time)((uint64_t)(rank >> 64) ^ WEIR_TIME_BIAS), (uint64_t)rank};
}

/* Of a rank that is not 0. */
static inline unsigned weir_rank_top_bit(weir_rank rank) {
    uint64_t high = (uint64_t)(rank >> 64);
    return (unsigned)(high != 0 ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)rank));
}

/* `spare` is room for `count` more. */
void weir_rank_sort(weir_appointment *items, size_t count, weir_appointment *spare);
/* A binary heap, with the lowest rank first. weir_rank_push is false if there is no memory. */
bool weir_rank_push(weir_appointments *heap, const weir_appointment *appointment);
void weir_rank_pop(weir_appointments *heap);

#endif
