/* Times out each order that is not paid within 15 minutes. Events may be up to a minute out of order, so records only
 * note what happened, and timers, which fire in the order of time, decide.
 * Reads order_id,event,timestamp, where the event is placed or paid. Writes order_id,outcome,timestamp, where the
 * outcome is paid, timed out, or unmatched payment. */
#include <weir/weir.h>

#define TIME_TO_PAY WEIR_MINUTES(15)

WEIR_RECORD(order_event, (string, order_id), (string, event), (time, timestamp));
WEIR_RECORD(verdict, (string, order_id), (string, outcome), (time, timestamp));

WEIR_REDUCE(earlier, time) {
    return weir_min(*so_far, *in);
}

WEIR_REDUCING_STATE(placed_at, "placed-at", time, earlier);
WEIR_MAP_STATE(payments, "payments", time, int64); /* How many there were at each time. */

WEIR_PROCESS(note_event, order_event, verdict) {
    if (weir_string_is(in->event, "placed")) {
        weir_accumulate(ctx, placed_at, in->timestamp);
        weir_set_event_timer(ctx, in->timestamp + TIME_TO_PAY);
    } else if (weir_string_is(in->event, "paid")) {
        weir_map_put(ctx, payments, in->timestamp, weir_map_get(ctx, payments, in->timestamp) + 1);
        weir_set_event_timer(ctx, in->timestamp);
    } else {
        weir_reject(ctx, "the event is '" WEIR_STRING_FORMAT "', not placed or paid", WEIR_STRING_ARGS(in->event));
    }
}

WEIR_ON_TIMER(decide, verdict) {
    weir_string order_id = weir_key(ctx, string);
    for (int64_t left = weir_map_get(ctx, payments, due); left > 0; left--) {
        bool is_open = weir_get_or(ctx, placed_at, WEIR_TIME_MAX) <= due;
        if (is_open) weir_clear(ctx, placed_at);
        weir_emit(out, (verdict){order_id, weir_text(is_open ? "paid" : "unmatched payment"), due});
    }
    weir_map_remove(ctx, payments, due);

    if (weir_get_or(ctx, placed_at, WEIR_TIME_MAX) <= due - TIME_TO_PAY) {
        weir_clear(ctx, placed_at);
        weir_emit(out, (verdict){order_id, weir_text("timed out"), due});
    }
    if (weir_is_empty(ctx, placed_at) && weir_is_empty(ctx, payments)) weir_clear_all(ctx);
}

WEIR_JOB(job, "unpaid-orders") {
    weir_stream *events =
        weir_input(job, order_event, .event_time = {.field = "timestamp", .disorder = WEIR_MINUTES(1)});
    weir_output(weir_process(weir_key_by(events, "order_id"), note_event, .uid = "orders",
                             .state = {placed_at, payments}, .on_event_time = decide));
}
