/* Each account's balance at midnight (UTC), after every day on which it changed. Tomorrow's transactions can come
 * before today is closed, so each day's change waits in a map for that day's timer. Reads account,amount,timestamp, up
 * to five minutes out of order. Writes account,midnight,balance. */
#include <weir/weir.h>

#define DAY WEIR_DAYS(1)

WEIR_RECORD(transaction, (string, account), (decimal, amount), (time, timestamp));
WEIR_RECORD(closing, (string, account), (time, midnight), (decimal, balance));

WEIR_VALUE_STATE(balance, "balance", decimal);
WEIR_MAP_STATE(open_days, "open-days", time, decimal); /* By the midnight that ends the day. */

WEIR_PROCESS(book, transaction, closing) {
    weir_time midnight = in->timestamp - (in->timestamp % DAY + DAY) % DAY + DAY;
    weir_map_put(ctx, open_days, midnight, weir_add(ctx, weir_map_get(ctx, open_days, midnight), in->amount));
    weir_set_event_timer(ctx, midnight - 1);
}

WEIR_ON_TIMER(close_day, closing) {
    weir_time midnight = due + 1;
    weir_set(ctx, balance, weir_add(ctx, weir_get(ctx, balance), weir_map_get(ctx, open_days, midnight)));
    weir_map_remove(ctx, open_days, midnight);
    weir_emit(out,
              (closing){.account = weir_key(ctx, string), .midnight = midnight, .balance = weir_get(ctx, balance)});
}

WEIR_JOB(job, "daily-snapshot") {
    weir_stream *transactions =
        weir_input(job, transaction, .event_time = {.field = "timestamp", .disorder = WEIR_MINUTES(5)});
    weir_output(weir_process(weir_key_by(transactions, "account"), book, .uid = "balances",
                             .state = {balance, open_days}, .on_event_time = close_day));
}
