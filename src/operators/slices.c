/* Tumbling, sliding, calendar and count windows.
 * A record changes one slice, whatever the overlap. A new slice sets a timer for its first window that has yet to fire,
 * and each firing sets one for the next window that has a slice. Count windows are the same over the numbers of a key's
 * records. */
#include "operators/window.h"

static weir_time discard_time(const weir_windower *windower, weir_span last_window) {
    return weir_window_due(windower, last_window.end) + windower->options.lateness;
}

static void fire(weir_window_instance *self, const weir_key_parts *parts, weir_span window, weir_collector *out) {
    const weir_windower *windower = self->windower;
    weir_context *ctx = parts->ctx;
    void *contents = weir_window_room(self, 0), *part = weir_window_room(self, 1);
    if (self->grid.size <= self->grid.slide) {
        contents = weir_parts_find(parts, window.start, contents);
        if (contents != NULL) weir_window_emit(windower, ctx, window, contents, out);
        return;
    }
    weir_parts_walk walk;
    weir_parts_walk_from(&walk, window.start, false);
    weir_time start;
    if (!weir_parts_next(parts, &walk, &start, contents) || start >= window.end) return;
    while (weir_parts_next(parts, &walk, &start, part) && start < window.end)
        windower->merge(windower, ctx, part, contents);
    weir_window_emit(windower, ctx, window, contents, out);
}

/* Drops the slices whose last window is over by `due`, and sets the timers that the rest need. */
static void move_on(weir_window_instance *self, weir_key_parts *parts, weir_time due) {
    const weir_windower *windower = self->windower;
    weir_context *ctx = parts->ctx;
    weir_parts_walk walk;
    weir_parts_walk_from(&walk, WEIR_TIME_MIN, false);
    weir_time start, discard_at;
    for (;;) {
        if (!weir_parts_next(parts, &walk, &start, NULL)) return;
        discard_at = discard_time(windower, weir_last_window(&self->grid, start));
        if (discard_at > due) break;
        weir_parts_remove(parts, start);
        if (windower->keeps_records) weir_window_drop_records(windower, ctx, weir_slice_at(&self->grid, start));
    }
    weir_span next = weir_first_window(&self->grid, due + windower->in_event_time);
    if (windower->options.lateness != 0) weir_window_arm(windower, ctx, discard_at);
    if (start < next.start) {
        weir_parts_walk_from(&walk, next.start, false);
        if (!weir_parts_next(parts, &walk, &start, NULL)) return;
    }
    weir_window_arm(windower, ctx,
                    weir_window_due(windower, weir_max(next.end, weir_first_window(&self->grid, start).end)));
}

/* With no `out`, it only moves on. Returns whether any slice is left. */
static bool close_at(weir_window_instance *self, weir_context *ctx, weir_time due, weir_collector *out) {
    weir_key_parts parts = weir_window_parts(self, ctx);
    weir_time end = due + self->windower->in_event_time;
    weir_span window = weir_first_window(&self->grid, end - 1);
    if (window.end == end && out != NULL) fire(self, &parts, window, out);
    move_on(self, &parts, due);
    return parts.has_any;
}

static void on_timer(weir_context *ctx, const void *due, void *out) {
    close_at(weir_window_instance_of(ctx), ctx, *(const weir_time *)due, out);
}

/* Fires again those of the record's windows that have fired and are still kept. Returns the first that has not fired.
 */
static weir_span fire_again(weir_window_instance *self, const weir_key_parts *parts, weir_time time, weir_time progress,
                            weir_collector *out) {
    weir_span window = weir_first_window(&self->grid, weir_max(time, progress + 1 - self->windower->options.lateness));
    for (; window.start <= time && window.end - 1 <= progress; window = weir_first_window(&self->grid, window.end))
        fire(self, parts, window, out);
    return window;
}

/* `addition` is a record, or contents that were combined before the exchange. */
static void add_at(weir_window_instance *self, weir_context *ctx, weir_time time, const void *addition,
                   bool is_combined, weir_collector *out) {
    const weir_windower *windower = self->windower;
    weir_time progress = weir_window_progress(windower, ctx);
    weir_span last = weir_last_window(&self->grid, time);
    bool in_gap = time >= last.end;
    if (WEIR_UNLIKELY(in_gap || discard_time(windower, last) <= progress)) {
        if (time + windower->options.lateness <= progress) weir_set_aside_late(ctx, addition);
        return;
    }
    weir_time slice = self->grid.size == self->grid.slide ? last.start : weir_slice_at(&self->grid, time).start;
    weir_key_parts parts = weir_window_parts(self, ctx);
    void *contents = weir_parts_find(&parts, slice, weir_window_room(self, 0));
    bool is_new = contents == NULL;
    if (is_new) contents = weir_window_room(self, 0);
    if (!is_combined)
        weir_window_add(windower, ctx, addition, time, contents, is_new);
    else if (!is_new)
        windower->merge(windower, ctx, addition, contents);
    weir_parts_put(&parts, slice, is_combined && is_new ? addition : contents);
    if (!is_new && time > progress) return;

    weir_span unfired =
        time > progress ? weir_first_window(&self->grid, time) : fire_again(self, &parts, time, progress, out);
    if (is_new)
        weir_window_arm(windower, ctx,
                        unfired.start <= time ? weir_window_due(windower, unfired.end) : discard_time(windower, last));
}

static void on_record(weir_context *ctx, const void *record, void *out) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    weir_time time;
    if (weir_window_time(self->windower, ctx, &time)) add_at(self, ctx, time, record, false, out);
}

static void on_combined(weir_context *ctx, const void *contents, void *out) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    weir_time time;
    if (weir_window_time(self->windower, ctx, &time)) add_at(self, ctx, time, contents, true, out);
}

static void on_counted_record(weir_context *ctx, const void *record, void *out) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    const weir_windower *windower = self->windower;
    int64_t seen = 0;
    weir_state_get(ctx, &windower->seen, &seen);
    add_at(self, ctx, seen++, record, false, out);
    weir_state_set(ctx, &windower->seen, &seen);
    if (seen % self->grid.slide == 0 && !close_at(self, ctx, seen, out)) weir_clear(ctx, &windower->seen);
}

/* Combining */

static weir_combinable combinable_with(const void *context, weir_time time) {
    const weir_windower *windower = context;
    if (!windower->in_event_time) return (weir_combinable){WEIR_TIME_MIN, WEIR_TIME_MAX, WEIR_TIME_MAX};
    if (time <= -WEIR_GRID_LIMIT || time >= WEIR_GRID_LIMIT) return (weir_combinable){0, -1, 0};
    weir_grid grid = windower->grid;
    weir_span slice = weir_slice_at(&grid, time), first = weir_first_window(&grid, time);
    return first.start <= time ? (weir_combinable){slice.start, slice.end - 1, first.end - 1}
                               : (weir_combinable){0, -1, 0};
}

static void combine(const void *context, weir_context *ctx, const void *record, void *contents, bool first) {
    weir_window_add(context, ctx, record, 0, contents, first);
}

void weir_use_slices(weir_windower *windower) {
    windower->on_record.call = windower->options.records != 0 ? on_counted_record : on_record;
    windower->on_combined.call = on_combined;
    windower->on_timer.call = on_timer;

    windower->combiner = (weir_combiner){windower, windower->contents, combinable_with, combine};
}
