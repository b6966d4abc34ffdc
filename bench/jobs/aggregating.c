/* Emits the user's mean amount so far for each record. */
#include "transactions.h"

WEIR_RECORD(sum, (double, total), (int64, count));

WEIR_FOLD(add_amount, double, sum) {
    so_far->total += *in;
    so_far->count++;
}

WEIR_MAP(divide, sum, double) {
    return in->total / (double)in->count;
}

WEIR_AGGREGATING_STATE(mean, "mean", sum, add_amount, divide);

WEIR_PROCESS(track_mean, transaction, transaction) {
    weir_accumulate(ctx, mean, in->amount);
    weir_emit(out, (transaction){in->user_id, weir_get(ctx, mean), in->timestamp});
}

WEIR_JOB(job, "bench-aggregating") {
    checksum_transactions(weir_process(transactions_by_user(job), track_mean, .uid = "mean", .state = {mean}));
}
