/* The auction with most bids in the last 10 s, every 2 s: (auction, bids, end). */
#include "nexmark_bids.h"

WEIR_JOB(job, "bench-nexmark5") {
    weir_stream *counts =
        weir_window(weir_key_by(bids(job), "auction"), .sliding = WEIR_SECONDS(10), .every = WEIR_SECONDS(2),
                    .count = true, .result = count_and_end, .uid = "counts");
    checksum_with(weir_window(weir_key_by(counts, "c"), .tumbling = WEIR_SECONDS(2), .reduce = highest, .combine = true,
                              .uid = "hottest"),
                  tally_row);
}
