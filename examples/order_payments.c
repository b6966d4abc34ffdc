/* Orders with the payments that followed within an hour. An order that got none has an empty `paid`.
 *     weir run order_payments.c --input orders=orders.csv --input payments=payments.csv
 * Both have order_id,amount,timestamp, at most a minute out of order. Writes order_id,due,paid. */
#include <weir/weir.h>

WEIR_RECORD(order, (string, order_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(payment, (string, order_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(settlement, (string, order_id), (decimal, due), (optional(decimal), paid));

WEIR_ON_PAIR(settle, order, payment, settlement) {
    settlement result = {.order_id = left->order_id, .due = left->amount};
    if (right != NULL) result.paid = (weir_optional_decimal){right->amount, true};
    weir_emit(out, result);
}

WEIR_JOB(job, "order-payments") {
    weir_event_time by_timestamp = {.field = "timestamp", .disorder = WEIR_MINUTES(1)};
    weir_keyed *orders = weir_key_by(weir_input(job, order, .name = "orders", .event_time = by_timestamp), "order_id");
    weir_keyed *payments =
        weir_key_by(weir_input(job, payment, .name = "payments", .event_time = by_timestamp), "order_id");
    weir_output(
        weir_interval_join(orders, payments, settle, .upper = WEIR_HOURS(1), .keep_unmatched = true, .uid = "settle"));
}
