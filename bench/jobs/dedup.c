/* Passes a record on unless its item, one of 16, is in the user's map, which has a time to live. */
#include "transactions.h"

WEIR_MAP_STATE(seen, "seen", int64, bool, .ttl = WEIR_HOURS(1));

WEIR_PROCESS(keep_first, transaction, transaction) {
    int64_t item = (int64_t)in->amount % 16;
    if (weir_map_contains(ctx, seen, item)) return;
    weir_map_put(ctx, seen, item, true);
    weir_emit(out, *in);
}

WEIR_JOB(job, "bench-dedup") {
    checksum_transactions(weir_process(transactions_by_user(job), keep_first, .uid = "dedup", .state = {seen}));
}
