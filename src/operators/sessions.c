/* Session windows. Timers are never moved: one that comes too early finds the session longer, and sets the next. */
#include "operators/window.h"

/* A part. */
typedef struct session {
    weir_time end;
    uint64_t contents[];
} session;

/* With no `out`, it only moves on. */
static void on_timer(weir_context *ctx, const void *time, void *out) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    const weir_windower *windower = self->windower;
    weir_time due = *(const weir_time *)time;
    weir_key_parts parts = weir_window_parts(self, ctx);
    session *found = weir_window_room(self, 0);
    weir_parts_walk walk;
    weir_parts_walk_from(&walk, WEIR_TIME_MIN, false);
    bool is_armed = false;
    for (weir_time start; weir_parts_next(&parts, &walk, &start, found);) {
        weir_time fires_at = weir_window_due(windower, found->end), discard_at = fires_at + windower->options.lateness;
        if (fires_at > due) {
            weir_window_arm(windower, ctx, fires_at);
            return;
        }
        weir_span window = {start, found->end};
        if (fires_at == due && out != NULL) weir_window_emit(windower, ctx, window, found->contents, out);
        if (discard_at <= due) {
            weir_parts_remove(&parts, start);
            weir_window_drop_records(windower, ctx, window);
        } else if (!is_armed) {
            weir_window_arm(windower, ctx, discard_at);
            is_armed = true;
        }
    }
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
    weir_key_parts parts = weir_window_parts(self, ctx);
    weir_parts_walk walk;
    weir_parts_walk_from(&walk, window.end, true);
    for (weir_time start; weir_parts_next(&parts, &walk, &start, found) && found->end >= time;) {
        has_timer |= weir_window_due(windower, found->end) > progress;
        window = (weir_span){weir_min(window.start, start), weir_max(window.end, found->end)};
        if (merged != NULL) windower->merge(windower, ctx, merged->contents, found->contents);
        merged = found;
        if (start <= time) break;
        weir_parts_remove(&parts, start);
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
    weir_parts_put(&parts, window.start, merged);
    if (fires_at <= progress) weir_window_emit(windower, ctx, window, merged->contents, out);
    if (!has_timer) weir_window_arm(windower, ctx, fires_at > progress ? fires_at : discard_at);
}

void weir_use_sessions(weir_windower *windower) {
    windower->on_record.call = on_record;
    windower->on_timer.call = on_timer;
}
