/* An even number of cents is an order, an odd one a payment. Gives (user, both amounts, the payment's time). */
#include "transactions.h"

WEIR_FILTER(is_order, transaction) {
    return workload_cents(in->amount) % 2 == 0;
}

WEIR_FILTER(is_payment, transaction) {
    return workload_cents(in->amount) % 2 == 1;
}

WEIR_ON_PAIR(pair, transaction, transaction, transaction) {
    weir_emit(out, (transaction){left->user_id, left->amount + right->amount, right->timestamp});
}

WEIR_JOB(job, "bench-interval-join") {
    weir_stream *all = timed_transactions(job);
    weir_keyed *orders = weir_key_by(weir_filter(all, is_order), "user_id");
    weir_keyed *payments = weir_key_by(weir_filter(all, is_payment), "user_id");
    checksum_transactions(weir_interval_join(orders, payments, pair, .upper = WEIR_SECONDS(200), .uid = "join"));
}
