/* Keeps each user's last ten amounts, and emits their sum for each record. */
#include "transactions.h"

WEIR_LIST_STATE(amounts, "amounts", double);

WEIR_PROCESS(sum_last_ten, transaction, transaction) {
    weir_list_add(ctx, amounts, in->amount);
    weir_list_keep_last(ctx, amounts, 10);
    double sum = 0;
    weir_list_each(ctx, amounts, amount) sum += amount;
    weir_emit(out, (transaction){in->user_id, sum, in->timestamp});
}

WEIR_JOB(job, "bench-list") {
    checksum_transactions(weir_process(transactions_by_user(job), sum_last_ten, .uid = "list", .state = {amounts}));
}
