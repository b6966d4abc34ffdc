/* Each user's sessions: runs of transactions with no pause of more than 30 minutes.
 * Reads user_id,amount,timestamp, in time order. Writes user_id,start,end,count,total as each session closes. */
#include <weir/weir.h>

WEIR_RECORD(transaction, (string, user_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(session, (string, user_id), (int64, start), (int64, end), (int64, count), (decimal, total));

WEIR_ON_WINDOW(report, weir_decimal_summary, session) {
    weir_emit(out, (session){weir_key(ctx, string), window.start, window.end, in->count, in->sum});
}

WEIR_JOB(job, "user-sessions") {
    weir_keyed *by_user = weir_key_by(weir_input(job, transaction, .event_time = {.field = "timestamp"}), "user_id");
    weir_output(weir_window(by_user, .session_gap = WEIR_MINUTES(30), .summarize = "amount", .result = report,
                            .uid = "user-sessions"));
}
