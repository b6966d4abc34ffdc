/* Running totals of generated records. --ttl gives both states a time to live. */
#include "totals.h"

WEIR_WRITER(tally_total, user_total) {
    tally_result(ctx, workload_tag(in->user_id.data, in->user_id.size), workload_cents(in->total), in->last_time);
}

WEIR_JOB(job, "bench-totals") {
    total_amount->ttl = last_tx_time->ttl = weir_param_duration(job, "ttl", "0s");
    checksum_with(running_totals(transactions_by_user(job)), tally_total);
}
