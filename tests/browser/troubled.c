/* A job with faults planted in it: one customer has a third of the orders, a list is never trimmed, and a key holds a
 * timestamp. Only "totals" is sound, but for the hot key. */
#include <weir/weir.h>

WEIR_RECORD(order, (string, customer), (string, product), (int64, cents), (int64, placed));

WEIR_VALUE_STATE(spent, "spent", int64);
WEIR_LIST_STATE(sales, "sales", int64);
WEIR_VALUE_STATE(seen, "seen", bool);

static weir_string hot_customer;

WEIR_GENERATOR(orders, order) {
    weir_string customer = weir_numbered(ctx, "customer-", (random >> 8) % 3000);
    if (random % 20 == 1) customer = weir_numbered(ctx, "reseller-", (random >> 8) % 9 % 4);
    if (index % 3 == 0) customer = hot_customer;
    weir_string product = weir_numbered(ctx, "sku-", (random >> 32) % (1 + (random >> 48) % 200));
    return (order){customer, product, 100, (int64_t)index};
}

WEIR_PROCESS(add_up, order, order) {
    weir_set(ctx, spent, weir_get(ctx, spent) + in->cents);
    weir_emit(out, *in);
}

WEIR_PROCESS(remember, order, order) {
    weir_list_add(ctx, sales, in->cents);
    if (in->placed % 8 == 0) weir_emit(out, *in);
}

WEIR_PROCESS(note, order, order) {
    weir_set(ctx, seen, true);
    weir_emit(out, *in);
}

WEIR_JOB(job, "order-analytics") {
    hot_customer = weir_param(job, "hot", string, "guest");
    weir_stream *all = weir_generate(job, orders, .per_second = 20000, .uid = "orders");
    all = weir_process(weir_key_by(all, "customer"), add_up, .uid = "totals", .state = {spent});
    all = weir_process(weir_key_by(all, "product"), remember, .uid = "products", .state = {sales});
    weir_output(weir_process(weir_key_by(all, "product", "placed"), note, .uid = "visits", .state = {seen}));
}
