/* The highest bid of each 10 s: (auction, price, bidder). All bids share one key, and are combined before the exchange.
 */
#include "nexmark_bids.h"

WEIR_MAP(to_row, event, row) {
    return (row){in->auction, in->value, in->person};
}

WEIR_KEY(all, row, int64, 0);

WEIR_JOB(job, "bench-nexmark7") {
    weir_keyed *all_bids = weir_key_with(weir_map(bids(job), to_row), all);
    checksum_with(
        weir_window(all_bids, .tumbling = WEIR_SECONDS(10), .reduce = highest, .combine = true, .uid = "highest"),
        tally_row);
}
