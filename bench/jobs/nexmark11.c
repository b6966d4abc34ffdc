/* Bids in each session of a bidder, with a gap of 10 s: (bidder, bids, end). */
#include "nexmark_bids.h"

WEIR_JOB(job, "bench-nexmark11") {
    checksum_with(weir_window(weir_key_by(bids(job), "person"), .session_gap = WEIR_SECONDS(10), .count = true,
                              .result = count_and_end, .uid = "sessions"),
                  tally_row);
}
