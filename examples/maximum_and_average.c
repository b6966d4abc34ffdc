/* Each user's largest amount, in reducing state, and average amount, in aggregating state.
 * Reads user_id,amount. Writes user_id,maximum,average for each record. */
#include <weir/weir.h>

WEIR_RECORD(payment, (string, user_id), (decimal, amount));
WEIR_RECORD(summary, (string, user_id), (decimal, maximum), (decimal, average));
WEIR_RECORD(tally, (decimal, sum), (int64, count));

WEIR_REDUCE(larger, decimal) {
    return weir_max(*so_far, *in);
}

WEIR_FOLD(add_to_tally, decimal, tally) {
    so_far->sum = weir_add(ctx, so_far->sum, *in);
    so_far->count++;
}

WEIR_MAP(mean_of_tally, tally, decimal) {
    return weir_divide(ctx, in->sum, in->count, 2);
}

WEIR_REDUCING_STATE(maximum, "maximum", decimal, larger);
WEIR_AGGREGATING_STATE(average, "average", tally, add_to_tally, mean_of_tally);

WEIR_MAP(summarise, payment, summary) {
    weir_accumulate(ctx, maximum, in->amount);
    weir_accumulate(ctx, average, in->amount);
    return (summary){.user_id = in->user_id, .maximum = weir_get(ctx, maximum), .average = weir_get(ctx, average)};
}

WEIR_JOB(job, "maximum-and-average") {
    weir_keyed *by_user = weir_key_by(weir_input(job, payment), "user_id");
    weir_output(weir_map(by_user, summarise, .uid = "summaries", .state = {maximum, average}));
}
