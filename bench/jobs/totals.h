/* totals.h: the operator of examples/user_totals.c, with doubles, as Flink's job has. */
#ifndef WEIR_BENCH_TOTALS_H
#define WEIR_BENCH_TOTALS_H

#include "transactions.h"

WEIR_RECORD(user_total, (string, user_id), (double, total), (int64, last_time));

WEIR_VALUE_STATE(total_amount, "total-amount", double);
WEIR_VALUE_STATE(last_tx_time, "last-tx-time", int64);

WEIR_PROCESS(accumulate, transaction, user_total) {
    double total = weir_get(ctx, total_amount) + in->amount;
    int64_t last = weir_max(weir_get_or(ctx, last_tx_time, INT64_MIN), in->timestamp);
    weir_set(ctx, total_amount, total);
    weir_set(ctx, last_tx_time, last);
    weir_emit(out, (user_total){in->user_id, total, last});
}

static inline weir_stream *running_totals(weir_keyed *by_user) {
    return weir_process(by_user, accumulate, .uid = "totals", .state = {total_amount, last_tx_time});
}

#endif
