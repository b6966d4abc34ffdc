/* render.h: one key's state and timers, or one instance's operator state, as JSON. It is what `weir state` prints, of a
 * snapshot or of a running job; docs/state-tool.md gives the form. It shows what is stored, expired or not. */
#ifndef WEIR_STATE_RENDER_H
#define WEIR_STATE_RENDER_H

#include "state/items.h"

/* Set the first two and zero the rest. Between records, since it enters keys on `call`. */
typedef struct weir_renderer {
    weir_call *call;
    const weir_operator_info *info;
    weir_arena scratch;
} weir_renderer;

void weir_renderer_destroy(weir_renderer *renderer);

/* A key as a person types it, to be tried on each operator. Set the first two and zero the rest. */
typedef struct weir_key_search {
    const char *const *words; /* One, or one for each field. */
    size_t count;
    weir_buf key;
    bool has_fitted;
    weir_error misfit;
} weir_key_search;

/* Whether the words are a key of this operator, whose bytes are then in `search->key`. */
bool weir_key_search_fits(weir_key_search *search, const weir_operator_info *info);
/* Gives `status` if that is a failure. Otherwise, unless the key was `found`: WEIR_NOT_FOUND, or WEIR_USAGE if it
 * fitted no operator. */
weir_status weir_key_search_end(weir_key_search *search, weir_status status, bool found, weir_error *err);

/* Pins `key` and appends its line, or nothing if it has no state. Release the store afterwards. */
weir_status weir_render_lookup(weir_renderer *renderer, weir_bytes key, weir_buf *out, weir_error *err);
/* The line of the key that was entered. */
weir_status weir_render_entered(weir_renderer *renderer, weir_buf *out, weir_error *err);
weir_status weir_render_instance(weir_renderer *renderer, uint32_t subtask, weir_buf *out, weir_error *err);

/* Pieces of those lines. The last two append nothing if there is nothing. */
weir_status weir_render_key(weir_renderer *renderer, const weir_type *type, weir_bytes key, weir_buf *out,
                            weir_error *err);
weir_status weir_render_state(weir_renderer *renderer, uint32_t state, weir_buf *out, weir_error *err);
weir_status weir_render_timers(weir_renderer *renderer, weir_time_domain domain, weir_buf *out, weir_error *err);

static inline const char *weir_domain_name(weir_time_domain domain) {
    return domain == WEIR_EVENT_TIME ? "event" : "processing";
}

/* Whether it holds one value for a key, rather than a list or map. */
static inline bool weir_state_is_single(weir_state_kind kind) {
    return kind == WEIR_STATE_VALUE || kind == WEIR_STATE_REDUCING || kind == WEIR_STATE_AGGREGATING;
}

#endif
