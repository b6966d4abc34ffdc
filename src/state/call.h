/* call.h: the inside of a weir_context. Each operator instance has one, and its driver sets it up for each call. */
#ifndef WEIR_STATE_CALL_H
#define WEIR_STATE_CALL_H

#include <weir/context.h>

#include "base/arena.h"
#include "base/key.h"

typedef struct weir_call {
    weir_context context; /* First, so that a weir_context pointer is one to this. */
    struct weir_states *states;
    const weir_hashed_key *key; /* NULL outside a keyed call. */
    weir_arena *scratch;        /* Lasts at least as long as the call. */
    weir_error *error;          /* Filled by the first failure. */
    weir_time timestamp;
    weir_time watermark;
    weir_time expiry_watermark; /* What event-time TTL goes by: the watermark, but end of input does not move it. */
    weir_time now;
    bool broadcast_is_writable;
    bool lacks_event_time;
    uint32_t slots_before; /* Those that the row had in use when its key was entered. */
} weir_call;

static inline weir_call *weir_call_of(weir_context *ctx) {
    return (weir_call *)ctx;
}

static inline void weir_call_set_watermark(weir_call *call, weir_time watermark) {
    call->watermark = watermark;
    if (watermark != WEIR_TIME_MAX) call->expiry_watermark = watermark;
}

/* Fails the call with `err`, unless it has failed already. */
static inline void weir_call_fail(weir_call *call, const weir_error *err) {
    if (!call->context.failed && call->error != err) *call->error = *err;
    call->context.failed = true;
}

#endif
