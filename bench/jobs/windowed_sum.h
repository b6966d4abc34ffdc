/* windowed_sum.h: the windowed jobs, which give (user, sum, end of the window). */
#ifndef WEIR_BENCH_WINDOWED_SUM_H
#define WEIR_BENCH_WINDOWED_SUM_H

#include "transactions.h"

WEIR_FOLD(add_amount, transaction, double) {
    *so_far += in->amount;
}

WEIR_REDUCE(add_sums, double) {
    return *so_far + *in;
}

WEIR_ON_WINDOW(stamp_end, double, transaction) {
    weir_emit(out, (transaction){weir_key(ctx, string), *in, window.end});
}

#define windowed_sum(job, ...) \
    checksum_transactions(weir_window(weir_key_by(timed_transactions(job), "user_id"), .fold = add_amount, \
                                      .merge = add_sums, .result = stamp_end, .uid = "sum", __VA_ARGS__))

#endif
