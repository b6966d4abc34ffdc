/* Session windows. Timers are never moved: one that comes too early finds the session longer, and sets the next. */
#include "operators/window.h"

/* A value of the `parts` state. */
typedef struct session {
    weir_time end;
    uint64_t contents[];
} session;

static void move_on(weir_window_instance *self, weir_context *ctx, weir_time due, weir_collector *out) {
    const weir_windower *windower = self->windower;
    session *found = weir_window_room(self, 0);
    weir_cursor cursor = {0};
    bool is_armed = false;
    for (weir_time start; weir_state_next(ctx, &windower->parts, &cursor, &start, found);) {
        weir_time fires_at = weir_window_due(windower, found->end), discard_at = fires_at + windower->options.lateness;
        if (fires_at > due) {
            weir_window_arm(windower, ctx, fires_at);
            return;
        }
        weir_span window = {start, found->end};
        if (fires_at == due && out != NULL) weir_window_emit(windower, ctx, window, found->contents, out);
        if (discard_at <= due) {
            weir_state_remove(ctx, &windower->parts, &start);
            weir_window_drop_records(windower, ctx, window);
        } else if (!is_armed) {
            weir_window_arm(windower, ctx, discard_at);
            is_armed = true;
        }
    }
}

static void on_timer(weir_context *ctx, const void *due, void *out) {
    move_on(weir_window_instance_of(ctx), ctx, *(const weir_time *)due, out);
}

static void on_failed_timer(weir_context *ctx, const void *due, WEIR_UNUSED void *out) {
    move_on(weir_window_instance_of(ctx), ctx, *(const weir_time *)due, NULL);
}

static void on_record(weir_context *ctx, const void *record, void *out) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    const weir_windower *windower = self->windower;
    weir_time time, progress = weir_window_progress(windower, ctx);
    if (!weir_window_time(windower, ctx, &time)) return;
    weir_span window = {time, time + windower->options.session_gap};
    session *merged = NULL, *found = weir_window_room(self, 0);
    bool has_timer = false;

    /* Sessions do not touch one another, so those that touch this record are in a row, and are met latest first. */
    weir_cursor cursor = weir_state_seek(ctx, &windower->parts, true, &window.end);
    for (weir_time start; weir_state_next(ctx, &windower->parts, &cursor, &start, found) && found->end >= time;) {
        has_timer |= weir_window_due(windower, found->end) > progress;
        window = (weir_span){weir_min(window.start, start), weir_max(window.end, found->end)};
        if (merged != NULL) windower->merge(windower, ctx, merged->contents, found->contents);
        merged = found;
        if (start <= time) break;
        weir_state_remove(ctx, &windower->parts, &start);
        found = weir_window_room(self, merged == weir_window_room(self, 0));
    }
    weir_time fires_at = weir_window_due(windower, window.end), discard_at = fires_at + windower->options.lateness;
    bool is_new = merged == NULL;
    if (is_new && discard_at <= progress) {
        weir_set_aside_late(ctx, record);
        return;
    }
    if (is_new) merged = found;
    merged->end = window.end;
    weir_window_add(windower, ctx, record, time, merged->contents, is_new);
    weir_state_put(ctx, &windower->parts, merged, &window.start);
    if (fires_at <= progress) weir_window_emit(windower, ctx, window, merged->contents, out);
    if (!has_timer) weir_window_arm(windower, ctx, fires_at > progress ? fires_at : discard_at);
}

void weir_use_sessions(weir_windower *windower) {
    windower->on_record.call = on_record;
    windower->on_timer.call = on_timer;
    windower->on_failed_timer.call = on_failed_timer;
}
