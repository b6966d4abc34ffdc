/* Moves the user's inactivity timer for each record; emits and clears when it fires. */
#include "transactions.h"

WEIR_VALUE_STATE(deadline, "due", time);

WEIR_PROCESS(move_timer, transaction, transaction) {
    weir_time old = 0;
    if (weir_try_get(ctx, deadline, &old)) {
        weir_delete_event_timer(ctx, old);
        /* The record overtook the watermark that would have fired this timer. */
        if (old <= in->timestamp) weir_emit(out, (transaction){in->user_id, 0, old});
    }
    weir_time next = in->timestamp + WEIR_SECONDS(1000);
    weir_set(ctx, deadline, next);
    weir_set_event_timer(ctx, next);
}

WEIR_ON_TIMER(report_silence, transaction) {
    weir_clear(ctx, deadline);
    weir_string user = weir_key(ctx, string);
    weir_emit(out, (transaction){user, 0, due});
}

WEIR_JOB(job, "bench-timers") {
    weir_keyed *by_user = weir_key_by(timed_transactions(job), "user_id");
    checksum_transactions(
        weir_process(by_user, move_timer, .uid = "timers", .state = {deadline}, .on_event_time = report_silence));
}
