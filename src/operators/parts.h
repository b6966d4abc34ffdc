/* parts.h: a key's slices or sessions, by their start.
 * Most records go to the latest, and many keys have no other, so that one is a value in the key's row. The rest are a
 * map. */
#ifndef WEIR_OPERATORS_PARTS_H
#define WEIR_OPERATORS_PARTS_H

#include <weir/state.h>

typedef struct weir_parts {
    weir_state latest; /* A record of `start` and `part`. */
    weir_state earlier;
} weir_parts;

/* A value of `latest`. */
typedef struct weir_latest_part {
    weir_time start;
    uint64_t part[];
} weir_latest_part;

/* The current key's parts, for one call. */
typedef struct weir_key_parts {
    const weir_parts *states;
    weir_context *ctx;
    weir_latest_part *latest;
    bool has_any;
} weir_key_parts;

/* `room` is for a value of `states->latest`. */
static inline weir_key_parts weir_parts_of(const weir_parts *states, weir_context *ctx, void *room) {
    const weir_state *latest = &states->latest;
    return (weir_key_parts){states, ctx, room, weir_value_load(ctx, latest, latest->hint, room, latest->type->size)};
}

/* Where the part can be changed before it is put back: in place, or else in `room`. NULL if there is none. */
static inline void *weir_parts_find(const weir_key_parts *parts, weir_time start, void *room) {
    if (!parts->has_any || start > parts->latest->start) return NULL;
    if (start == parts->latest->start) return parts->latest->part;
    return weir_state_find(parts->ctx, &parts->states->earlier, room, &start) ? room : NULL;
}

void weir_parts_put(weir_key_parts *parts, weir_time start, const void *part);
void weir_parts_remove(weir_key_parts *parts, weir_time start);

/* The part that it gave last may be removed meanwhile. */
typedef struct weir_parts_walk {
    weir_cursor cursor;
    weir_time bound; /* What is left starts there or beyond. */
    bool backward;
    bool has_cursor;
    bool is_past_earlier;
} weir_parts_walk;

static inline void weir_parts_walk_from(weir_parts_walk *walk, weir_time start, bool backward) {
    walk->bound = start;
    walk->backward = backward;
    walk->has_cursor = walk->is_past_earlier = false;
}

/* `part` may be NULL. */
bool weir_parts_next(const weir_key_parts *parts, weir_parts_walk *walk, weir_time *start, void *part);

#endif
