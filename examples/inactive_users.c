/* Reports each user who does nothing for more than 30 minutes, with a timer that every action moves.
 * Reads user_id,timestamp, in the order of time. Writes user_id,last_seen.
 * The end of the input reports all who are left, unless the job is run with --keep-open. */
#include <weir/weir.h>

#define SILENCE WEIR_MINUTES(30)

WEIR_RECORD(action, (string, user_id), (time, timestamp));
WEIR_RECORD(inactive, (string, user_id), (time, last_seen));

WEIR_VALUE_STATE(last_seen, "last-seen", time);

WEIR_PROCESS(note_action, action, inactive) {
    weir_time before;
    if (weir_try_get(ctx, last_seen, &before)) {
        weir_delete_event_timer(ctx, before + SILENCE);
        /* The watermark moves after a record, so the record that ends a silence may come before its timer. */
        if (before + SILENCE < in->timestamp) weir_emit(out, (inactive){.user_id = in->user_id, .last_seen = before});
    }
    weir_set(ctx, last_seen, in->timestamp);
    weir_set_event_timer(ctx, in->timestamp + SILENCE);
}

WEIR_ON_TIMER(report_silence, inactive) {
    weir_emit(out, (inactive){.user_id = weir_key(ctx, string), .last_seen = weir_get(ctx, last_seen)});
    weir_clear(ctx, last_seen);
}

WEIR_JOB(job, "inactive-users") {
    weir_stream *actions = weir_input(job, action, .event_time = {.field = "timestamp"});
    weir_output(weir_process(weir_key_by(actions, "user_id"), note_action, .uid = "inactivity", .state = {last_seen},
                             .on_event_time = report_silence));
}
