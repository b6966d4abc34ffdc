/* The three best-selling products of each hour: one window sums each product, and a second ranks the sums.
 * Reads product_id,quantity,timestamp, at most a minute out of order. Writes hour,rank,product_id,quantity. */
#include <weir/weir.h>

enum { TOP = 3 };

WEIR_RECORD(sale, (string, product_id), (int64, quantity), (time, timestamp));
WEIR_RECORD(ranked, (time, hour), (int64, rank), (string, product_id), (int64, quantity));

WEIR_ON_WINDOW(sum_product, weir_int64_summary, ranked) {
    weir_emit(out, (ranked){.hour = window.start, .product_id = weir_key(ctx, string), .quantity = in->sum});
}

static bool beats(const ranked *a, const ranked *b) {
    return a->quantity != b->quantity ? a->quantity > b->quantity
                                      : weir_string_compare(a->product_id, b->product_id) < 0;
}

WEIR_ON_WHOLE_WINDOW(rank_products, ranked, ranked) {
    const ranked *above = NULL;
    for (int64_t rank = 1; rank <= TOP; rank++) {
        const ranked *best = NULL;
        for (const ranked *each = records; each < records + count; each++)
            if ((above == NULL || beats(above, each)) && (best == NULL || beats(each, best))) best = each;
        if (best == NULL) return;
        weir_emit(out, (ranked){best->hour, rank, best->product_id, best->quantity});
        above = best;
    }
}

WEIR_JOB(job, "top-products") {
    weir_stream *sales = weir_input(job, sale, .event_time = {.field = "timestamp", .disorder = WEIR_MINUTES(1)});
    weir_stream *sums = weir_window(weir_key_by(sales, "product_id"), .tumbling = WEIR_HOURS(1),
                                    .summarize = "quantity", .result = sum_product, .uid = "product-sums");
    weir_output(
        weir_window(weir_key_by(sums, "hour"), .tumbling = WEIR_HOURS(1), .result = rank_products, .uid = "ranking"));
}
