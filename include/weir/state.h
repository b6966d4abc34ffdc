/* state.h: what a job remembers. Declare a state once, list it in an operator's `.state`, and use it in that operator.
 *
 *     WEIR_MAP_STATE(viewed, "viewed", string, time, .ttl = WEIR_DAYS(30));
 *
 * Keyed state belongs to the current key. Operator state belongs to one parallel instance. Values are copied in and
 * out. */
#ifndef WEIR_STATE_H
#define WEIR_STATE_H

#include <weir/function.h>
#include <weir/timers.h>

/* These numbers are stored in snapshots. */
typedef enum weir_state_kind {
    WEIR_STATE_VALUE = 1,
    WEIR_STATE_LIST,
    WEIR_STATE_MAP,
    WEIR_STATE_REDUCING,
    WEIR_STATE_AGGREGATING,
    WEIR_STATE_SPLIT_LIST, /* Operator state: on rescaling, all lists are joined and cut evenly. */
    WEIR_STATE_UNION_LIST, /* Operator state: on every restore, each instance gets all lists. */
    WEIR_STATE_BROADCAST,  /* Operator state: a map of which each instance holds the same copy. */
} weir_state_kind;

typedef struct weir_state {
    weir_state_kind kind;
    const char *name;
    const weir_type *type;     /* Of the value, element or accumulator. */
    const weir_type *key_type; /* Of a map's keys. */
    const weir_function *combine;
    const weir_function *result;
    unsigned hint; /* Its place in the context's direct slots. Any number is right; distinct ones are faster. */
    weir_site site;

    /* Options, which may follow a declaration, or be set in WEIR_JOB before the state is listed. */
    weir_duration ttl;          /* Each value, element or entry expires this long after it was written. 0 is never. */
    weir_time_domain ttl_clock; /* WEIR_EVENT_TIME stamps with the record's time, and expires by the watermark. */
    bool refresh_on_read;       /* Reading renews it too. */
    bool return_expired;        /* Expired data that has not been removed yet may be read. */
    bool keep_expired;          /* No removal in the background: expired data stays until a read or a savepoint. */
    const char *formerly;       /* Its name in earlier snapshots. */
    bool retired;               /* Only the operator's `.migrate` reads it, on a restore, and then it is emptied. */
} weir_state;

#define WEIR_VALUE_STATE(variable, name, T, ...) \
    typedef WEIR_C(T) variable##_is_a_value_state, variable##_reads_as; \
    WEIR_STATE(variable, VALUE, name, T, __VA_ARGS__)
#define WEIR_LIST_STATE(variable, name, T, ...) WEIR_ANY_LIST(variable, LIST, name, T, __VA_ARGS__)
#define WEIR_MAP_STATE(variable, name, K, V, ...) WEIR_ANY_MAP(variable, MAP, name, K, V, __VA_ARGS__)
/* `reduce` is a WEIR_REDUCE. */
#define WEIR_REDUCING_STATE(variable, name, T, reduce, ...) \
    _Static_assert(WEIR_SAME_TYPE(WEIR_C(T), reduce##_gives), #reduce " does not reduce the type of " #variable); \
    typedef WEIR_C(T) variable##_is_a_reducing_or_aggregating_state, variable##_reads_as; \
    WEIR_STATE(variable, REDUCING, name, T, .combine = reduce, __VA_ARGS__)
/* `fold` is a WEIR_FOLD into the accumulator, and `finish` a WEIR_MAP from it to what weir_get gives. */
#define WEIR_AGGREGATING_STATE(variable, name, Accumulator, fold, finish, ...) \
    _Static_assert(WEIR_SAME_TYPE(WEIR_C(Accumulator), fold##_gives) && \
                       WEIR_SAME_TYPE(WEIR_C(Accumulator), finish##_takes), \
                   #fold " and " #finish " must use the accumulator type of " #variable); \
    typedef fold##_takes variable##_is_a_reducing_or_aggregating_state; \
    typedef finish##_gives variable##_reads_as; \
    WEIR_STATE(variable, AGGREGATING, name, Accumulator, .combine = fold, .result = finish, __VA_ARGS__)

/* Operator state, used with the list and map calls. */
#define WEIR_SPLIT_LIST_STATE(variable, name, T, ...) WEIR_ANY_LIST(variable, SPLIT_LIST, name, T, __VA_ARGS__)
#define WEIR_UNION_LIST_STATE(variable, name, T, ...) WEIR_ANY_LIST(variable, UNION_LIST, name, T, __VA_ARGS__)
#define WEIR_BROADCAST_STATE(variable, name, K, V, ...) WEIR_ANY_MAP(variable, BROADCAST, name, K, V, __VA_ARGS__)

/* Any kind. */
WEIR_API void weir_clear(weir_context *ctx, const weir_state *state);
WEIR_API bool weir_is_empty(weir_context *ctx, const weir_state *state);
/* All keyed states of the current key, and its timers. */
WEIR_API void weir_clear_all(weir_context *ctx);

/* Value, reducing and aggregating state. While it is absent, weir_get gives zero, and weir_try_get false. */
#define weir_get(ctx, state) weir_get_or(ctx, state, (state##_reads_as){0})
#define weir_get_or(ctx, state, ...) WEIR_GET_OR(WEIR_UNIQUE, ctx, state, __VA_ARGS__)
#define weir_try_get(ctx, state, pointer) \
    weir_value_load(ctx, state, state##_hint, WEIR_POINTER(state##_reads_as, pointer), sizeof(state##_reads_as))
#define weir_set(ctx, state, ...) \
    WEIR_WITH(WEIR_UNIQUE, state##_is_a_value_state, state, (__VA_ARGS__), weir_value_store, ctx, state, state##_hint, \
              sizeof(state##_is_a_value_state))
#define weir_accumulate(ctx, state, ...) \
    WEIR_WITH(WEIR_UNIQUE, state##_is_a_reducing_or_aggregating_state, state, (__VA_ARGS__), weir_state_accumulate, \
              ctx, state)

/* Lists, in the order of adding. weir_list_each(ctx, actions, action) { ... } declares `action` for its body, and does
 * not visit what the body adds. */
#define weir_list_add(ctx, state, ...) \
    WEIR_WITH(WEIR_UNIQUE, state##_is_a_list_state, state, (__VA_ARGS__), weir_state_append, ctx, state, 1)
#define weir_list_add_all(ctx, state, items, count) \
    weir_state_append(ctx, state, count, WEIR_CONST_POINTER(state##_is_a_list_state, items))
#define weir_list_update(ctx, state, items, count) \
    weir_state_replace(ctx, state, count, WEIR_CONST_POINTER(state##_is_a_list_state, items))
#define weir_list_each(ctx, state, item) \
    WEIR_LOOP(WEIR_UNIQUE, {0}, state##_is_a_list_state item, weir_list_step, ctx, state, &(item), sizeof(item))
WEIR_API size_t weir_list_size(weir_context *ctx, const weir_state *state);
WEIR_API void weir_list_keep_last(weir_context *ctx, const weir_state *state, size_t count);

/* Maps, in the order of their keys. weir_map_each declares `entry`, with `key` and `value`; its body may change the
 * map. */
#define weir_map_put(ctx, state, key, ...) WEIR_MAP_PUT(WEIR_UNIQUE, ctx, state, key, __VA_ARGS__)
#define weir_map_get(ctx, state, key) weir_map_get_or(ctx, state, key, (state##_is_a_map_state){0})
#define weir_map_get_or(ctx, state, key, ...) WEIR_MAP_GET_OR(WEIR_UNIQUE, ctx, state, key, __VA_ARGS__)
#define weir_map_try_get(ctx, state, key, pointer) \
    WEIR_WITH_KEY(state, key, weir_state_find, ctx, state, WEIR_POINTER(state##_is_a_map_state, pointer))
#define weir_map_contains(ctx, state, key) WEIR_WITH_KEY(state, key, weir_state_find, ctx, state, NULL)
#define weir_map_remove(ctx, state, key) WEIR_WITH_KEY(state, key, weir_state_remove, ctx, state)
#define weir_map_each(ctx, state, entry) WEIR_MAP_LOOP({0}, ctx, state, entry)
/* Upward from the first key at or after `from`, and downward from the last key at or before it. */
#define weir_map_each_from(ctx, state, from, entry) \
    WEIR_MAP_LOOP(WEIR_WITH_KEY(state, from, weir_state_seek, ctx, state, false), ctx, state, entry)
#define weir_map_each_back_from(ctx, state, from, entry) \
    WEIR_MAP_LOOP(WEIR_WITH_KEY(state, from, weir_state_seek, ctx, state, true), ctx, state, entry)
WEIR_API size_t weir_map_size(weir_context *ctx, const weir_state *state);

/* The plain functions under the macros, for other languages. Pointers are to values of the state's types. */

/* A place in a list or map, for the length of one call. All zero is the start. It needs no release. */
typedef struct weir_cursor {
    const uint8_t *next; /* A run of list elements that need no decoding, valid while `*edits == edits_seen`. */
    const uint8_t *end;
    const uint64_t *edits;
    uint64_t edits_seen;
    uint32_t stride;
    bool is_last_run; /* Nothing is left to do at `end`. */
    bool loop_ended;
    uint64_t opaque[5];
} weir_cursor;

WEIR_API bool weir_state_get(weir_context *ctx, const weir_state *state, void *value); /* Untouched if absent. */
WEIR_API void weir_state_set(weir_context *ctx, const weir_state *state, const void *value);
WEIR_API void weir_state_accumulate(weir_context *ctx, const weir_state *state, const void *value);
WEIR_API void weir_state_append(weir_context *ctx, const weir_state *state, size_t count, const void *items);
WEIR_API void weir_state_replace(weir_context *ctx, const weir_state *state, size_t count, const void *items);
WEIR_API void weir_state_put(weir_context *ctx, const weir_state *state, const void *value, const void *key);
WEIR_API bool weir_state_find(weir_context *ctx, const weir_state *state, void *value_or_null, const void *key);
WEIR_API void weir_state_remove(weir_context *ctx, const weir_state *state, const void *key);
/* A cursor from which weir_state_next gives the entries at or after `key`, or at or before it if `backward`. With no
 * key, it gives them all. */
WEIR_API weir_cursor weir_state_seek(weir_context *ctx, const weir_state *state, bool backward,
                                     const void *key_or_null);
/* The next element or entry. `key` and `value` may each be NULL. */
WEIR_API bool weir_state_next(weir_context *ctx, const weir_state *state, weir_cursor *cursor, void *key, void *value);

/* The rest is machinery. */

/* Where a value with a TTL lies, if it is present and the inline calls may use it. */
static inline uint8_t *weir_stamped_value(weir_context *ctx, const weir_state *state, unsigned hint, size_t size,
                                          weir_time *stamp) {
    const struct weir_stamped_slot *slot = &ctx->stamped[hint];
    if (slot->state != state || !(*(const uint32_t *)ctx->row & slot->bit)) return NULL;
    memcpy(stamp, ctx->row + slot->offset + size, sizeof *stamp);
    return ctx->row + slot->offset;
}

static inline bool weir_value_load(weir_context *ctx, const weir_state *state, unsigned hint, void *value,
                                   size_t size) {
    const struct weir_direct_slot *slot = &ctx->direct[hint];
    if (WEIR_LIKELY(slot->state == state)) {
        if (!(*(const uint32_t *)ctx->row & slot->bit)) return false;
        memcpy(value, ctx->row + slot->offset, size);
        return true;
    }
    weir_time stamp, expiry;
    const uint8_t *stored = weir_stamped_value(ctx, state, hint, size, &stamp);
    if (stored == NULL || __builtin_add_overflow(stamp, state->ttl, &expiry) ||
        expiry <= *ctx->stamped[hint].expiry_clock)
        return weir_state_get(ctx, state, value);
    memcpy(value, stored, size);
    return true;
}

static inline void weir_value_store(weir_context *ctx, const weir_state *state, unsigned hint, size_t size,
                                    const void *value) {
    const struct weir_direct_slot *slot = &ctx->direct[hint];
    uint8_t *stored;
    if (WEIR_LIKELY(slot->state == state)) {
        stored = ctx->row + slot->offset;
        *(uint32_t *)ctx->row |= slot->bit;
    } else {
        /* A value that is present is queued for its old expiry, so a later stamp needs no other work. */
        weir_time stamp;
        stored = weir_stamped_value(ctx, state, hint, size, &stamp);
        if (stored == NULL || *ctx->stamped[hint].stamp_clock < stamp) {
            weir_state_set(ctx, state, value);
            return;
        }
        memcpy(stored + size, ctx->stamped[hint].stamp_clock, sizeof stamp);
    }
    memcpy(stored, value, size);
    ctx->changed = true;
}

static inline bool weir_list_step(weir_cursor *cursor, weir_context *ctx, const weir_state *state, void *item,
                                  size_t size) {
    if (cursor->next == cursor->end && cursor->is_last_run) return false;
    if (cursor->next == cursor->end || *cursor->edits != cursor->edits_seen)
        return weir_state_next(ctx, state, cursor, NULL, item);
    memcpy(item, cursor->next, size);
    cursor->next += cursor->stride;
    return true;
}

static inline bool weir_map_step(weir_cursor *cursor, weir_context *ctx, const weir_state *state, void *key,
                                 void *value) {
    return weir_state_next(ctx, state, cursor, key, value);
}

#define WEIR_STATE(variable, of_kind, called, T, ...) \
    enum { variable##_hint = __COUNTER__ % WEIR_DIRECT_SLOTS }; \
    static weir_state variable[1] = {{.kind = WEIR_STATE_##of_kind, \
                                      .name = called, \
                                      .type = WEIR_TYPE(T), \
                                      .hint = variable##_hint, \
                                      .site = WEIR_SITE, \
                                      __VA_ARGS__}}
#define WEIR_ANY_LIST(variable, kind, name, T, ...) \
    typedef WEIR_C(T) variable##_is_a_list_state; \
    WEIR_STATE(variable, kind, name, T, __VA_ARGS__)
#define WEIR_ANY_MAP(variable, kind, name, K, V, ...) \
    typedef WEIR_C(K) variable##_map_key; \
    typedef WEIR_C(V) variable##_is_a_map_state; \
    typedef struct { \
        WEIR_C(K) key; \
        WEIR_C(V) value; \
    } variable##_entry; \
    WEIR_STATE(variable, kind, name, V, .key_type = WEIR_TYPE(K), __VA_ARGS__)

/* clang-format off */
#define WEIR_POINTER(type, pointer) _Generic((pointer), type *: (pointer))
#define WEIR_CONST_POINTER(type, pointer) _Generic((pointer), type *: (pointer), const type *: (pointer))
#define WEIR_WITH(local, type, state, value, function, ...) __extension__({ \
    WEIR_CHECKED(type, local, "this is not the type that state " #state " declares", value); \
    function(__VA_ARGS__, &(local)); })
#define WEIR_WITH_KEY(state, key, ...) WEIR_WITH(WEIR_UNIQUE, state##_map_key, state, key, __VA_ARGS__)
#define WEIR_GET_OR(local, ctx, state, ...) __extension__({ \
    WEIR_CHECKED(state##_reads_as, local, "the fallback is not of the type of state " #state, __VA_ARGS__); \
    weir_try_get(ctx, state, &(local)); \
    local; })
#define WEIR_MAP_PUT(local, ctx, state, key, ...) __extension__({ \
    WEIR_CHECKED(state##_is_a_map_state, local, "this is not the type of the values of state " #state, __VA_ARGS__); \
    WEIR_WITH_KEY(state, key, weir_state_put, ctx, state, &(local)); })
#define WEIR_MAP_GET_OR(local, ctx, state, key, ...) __extension__({ \
    WEIR_CHECKED(state##_is_a_map_state, local, "the fallback is not of the type of state " #state, __VA_ARGS__); \
    weir_map_try_get(ctx, state, key, &(local)); \
    local; })
/* The outer loop runs once; it only gives the cursor a scope. */
#define WEIR_LOOP(local, start, declaration, step, ...) \
    for (weir_cursor local = start; !(local).loop_ended; (local).loop_ended = true) \
        for (declaration; step(&(local), __VA_ARGS__);)
#define WEIR_MAP_LOOP(start, ctx, state, entry) \
    WEIR_LOOP(WEIR_UNIQUE, start, state##_entry entry, weir_map_step, ctx, state, &(entry).key, &(entry).value)
/* clang-format on */

#endif
