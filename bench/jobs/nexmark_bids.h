/* nexmark_bids.h: what the queries on bids share. */
#ifndef WEIR_BENCH_NEXMARK_BIDS_H
#define WEIR_BENCH_NEXMARK_BIDS_H

#include "nexmark.h"

WEIR_FILTER(is_bid, event) {
    return in->kind == BID;
}

/* By `b`; the lowest `a`, then `c`, wins a tie. */
WEIR_REDUCE(highest, row) {
    if (so_far->b != in->b) return so_far->b > in->b ? *so_far : *in;
    if (so_far->a != in->a) return so_far->a < in->a ? *so_far : *in;
    return so_far->c <= in->c ? *so_far : *in;
}

WEIR_ON_WINDOW(count_and_end, int64, row) {
    weir_emit(out, (row){weir_key(ctx, int64), *in, window.end});
}

static inline weir_stream *bids(weir_job *job) {
    return weir_filter(timed_events(job), is_bid);
}

#endif
