/* Emits the user's highest amount so far for each record. */
#include "transactions.h"

WEIR_REDUCE(higher, double) {
    return weir_max(*so_far, *in);
}

WEIR_REDUCING_STATE(highest, "highest", double, higher);

WEIR_PROCESS(track_highest, transaction, transaction) {
    weir_accumulate(ctx, highest, in->amount);
    weir_emit(out, (transaction){in->user_id, weir_get(ctx, highest), in->timestamp});
}

WEIR_JOB(job, "bench-reducing") {
    checksum_transactions(weir_process(transactions_by_user(job), track_highest, .uid = "highest", .state = {highest}));
}
