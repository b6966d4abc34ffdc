/* Two key_bys: running totals by user, then how often totals have landed on each whole amount. */
#include "totals.h"

WEIR_RECORD(band_visits, (int64, band), (int64, count));

WEIR_KEY(whole_amount, user_total, int64, (int64_t)in->total);
WEIR_VALUE_STATE(visits, "visits", int64);

WEIR_PROCESS(count_visit, user_total, band_visits) {
    int64_t count = weir_get(ctx, visits) + 1;
    weir_set(ctx, visits, count);
    weir_emit(out, (band_visits){(int64_t)in->total, count});
}

WEIR_WRITER(tally_visits, band_visits) {
    tally_result(ctx, in->band, in->count, 0);
}

WEIR_JOB(job, "bench-two-keys") {
    weir_keyed *by_band = weir_key_with(running_totals(transactions_by_user(job)), whole_amount);
    checksum_with(weir_process(by_band, count_visit, .uid = "visits", .state = {visits}), tally_visits);
}
