/* An exact running total for each user.
 * Reads user_id,amount,timestamp. Writes user_id,total,last_time for each record. */
#include <weir/weir.h>

WEIR_RECORD(transaction, (string, user_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(user_total, (string, user_id), (decimal, total), (int64, last_time));

WEIR_VALUE_STATE(total_amount, "total-amount", decimal);
WEIR_VALUE_STATE(last_tx_time, "last-tx-time", int64);

WEIR_PROCESS(accumulate, transaction, user_total) {
    weir_decimal total = weir_add(ctx, weir_get(ctx, total_amount), in->amount);
    int64_t last = weir_max(weir_get_or(ctx, last_tx_time, INT64_MIN), in->timestamp);
    weir_set(ctx, total_amount, total);
    weir_set(ctx, last_tx_time, last);
    weir_emit(out, (user_total){.user_id = in->user_id, .total = total, .last_time = last});
}

WEIR_JOB(job, "user-amount-accumulator") {
    weir_keyed *by_user = weir_key_by(weir_input(job, transaction), "user_id");
    weir_output(weir_process(by_user, accumulate, .uid = "user-amount-acc", .state = {total_amount, last_tx_time}));
}
