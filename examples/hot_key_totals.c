/* Each merchant's takings by the minute, where one merchant has nearly all payments.
 * It needs no salted keys: sums of decimals merge exactly, so every worker adds up its share before the exchange.
 * Reads merchant_id,amount,timestamp, at most 5 seconds out of order. Writes merchant_id,minute,count,total,average. */
#include <weir/weir.h>

WEIR_RECORD(payment, (string, merchant_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(takings, (string, merchant_id), (time, minute), (int64, count), (decimal, total), (decimal, average));

WEIR_ON_WINDOW(report, weir_decimal_summary, takings) {
    weir_emit(out, (takings){weir_key(ctx, string), window.start, in->count, in->sum, weir_average(ctx, in, 2)});
}

WEIR_JOB(job, "merchant-takings") {
    weir_stream *payments = weir_input(job, payment, .event_time = {.field = "timestamp", .disorder = WEIR_SECONDS(5)});
    weir_output(weir_window(weir_key_by(payments, "merchant_id"), .tumbling = WEIR_MINUTES(1), .summarize = "amount",
                            .result = report, .uid = "takings"));
}
