/* Holds each recipient's messages in list state, and sends them together: once there are --size of them (100), or a
 * minute after the first. The end of the input fires the timers, so no batch is left behind.
 * Reads recipient,text,timestamp, in the order of time. Writes recipient,batch,text. */
#include <weir/weir.h>

WEIR_RECORD(message, (string, recipient), (string, text), (time, timestamp));
WEIR_RECORD(sent, (string, recipient), (int64, batch), (string, text));

WEIR_LIST_STATE(waiting, "waiting", string);
WEIR_VALUE_STATE(deadline, "deadline", time);
WEIR_VALUE_STATE(batches_sent, "batches-sent", int64);

static int64_t batch_size;

static void send_batch(weir_context *ctx, WEIR_OUT(sent) *out) {
    int64_t batch = weir_get(ctx, batches_sent) + 1;
    weir_list_each(ctx, waiting, text) {
        weir_emit(out, (sent){.recipient = weir_key(ctx, string), .batch = batch, .text = text});
    }
    weir_set(ctx, batches_sent, batch);
    weir_delete_event_timer(ctx, weir_get(ctx, deadline));
    weir_clear(ctx, deadline);
    weir_clear(ctx, waiting);
}

WEIR_PROCESS(hold, message, sent) {
    /* The watermark moves after a record, so the first record past the deadline comes before the timer. */
    if (weir_get_or(ctx, deadline, WEIR_TIME_MAX) < in->timestamp) send_batch(ctx, out);
    if (weir_is_empty(ctx, waiting)) {
        weir_set(ctx, deadline, in->timestamp + WEIR_MINUTES(1));
        weir_set_event_timer(ctx, weir_get(ctx, deadline));
    }
    weir_list_add(ctx, waiting, in->text);
    if ((int64_t)weir_list_size(ctx, waiting) >= batch_size) send_batch(ctx, out);
}

WEIR_ON_TIMER(time_is_up, sent) {
    send_batch(ctx, out);
}

WEIR_JOB(job, "send-in-batches") {
    batch_size = weir_param(job, "size", int64, "100");
    weir_stream *messages = weir_input(job, message, .event_time = {.field = "timestamp"});
    weir_output(weir_process(weir_key_by(messages, "recipient"), hold, .uid = "batches",
                             .state = {waiting, deadline, batches_sent}, .on_event_time = time_is_up));
}
