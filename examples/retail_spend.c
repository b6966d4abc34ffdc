/* What each customer of a shop has spent, exactly. Refunds have a negative quantity.
 * Reads Quantity, UnitPrice and CustomerID, as in the UCI Online Retail data set. Writes customer_id,total for each
 * record. Sales with no customer are summed under default_unknown. */
#include <weir/weir.h>

WEIR_RECORD(sale, (int64, quantity), (decimal, unit_price), (optional(string), customer_id));
WEIR_RECORD(customer_spend, (string, customer_id), (decimal, total));

WEIR_VALUE_STATE(total_spend, "total-spend", decimal);

WEIR_MAP(add_sale, sale, customer_spend) {
    weir_decimal total = weir_add(ctx, weir_get(ctx, total_spend), weir_multiply(ctx, in->quantity, in->unit_price));
    weir_set(ctx, total_spend, total);
    return (customer_spend){.customer_id = weir_key(ctx, string), .total = total};
}

WEIR_JOB(job, "retail-spend") {
    weir_keyed *by_customer = weir_key_by(weir_input(job, sale), "customer_id", .default_key = "default_unknown");
    weir_output(weir_map(by_customer, add_sale, .uid = "customer-spend", .state = {total_spend}));
}
