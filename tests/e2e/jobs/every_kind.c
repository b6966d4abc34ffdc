/* Keeps state of every kind, with TTL stamps and timers on both clocks. The stored snapshots were made by this job. */
#include <weir/weir.h>

WEIR_RECORD(event, (string, user), (int32, shop), (decimal, amount), (double, ratio), (time, at));
WEIR_RECORD(place, (int32, shop), (optional(string), note));
WEIR_RECORD(profile, (bool, known), (string, name), (bytes, raw), (int64, big), (double, ratio), (time, never),
            (optional(place), where));
WEIR_RECORD(mean, (decimal, sum), (int64, count));
WEIR_RECORD(summary, (string, user), (decimal, total), (int64, count), (int64, visits), (int64, shops));

WEIR_REDUCE(add_up, decimal) {
    return weir_add(ctx, *so_far, *in);
}

WEIR_FOLD(add_to_mean, decimal, mean) {
    *so_far = (mean){weir_add(ctx, so_far->sum, *in), so_far->count + 1};
}

WEIR_MAP(count_of, mean, int64) {
    return in->count;
}

#define CENTURY WEIR_DAYS(36500)
WEIR_VALUE_STATE(latest, "latest", profile, .ttl = CENTURY);
WEIR_LIST_STATE(visits, "visits", time, .ttl = CENTURY, .ttl_clock = WEIR_EVENT_TIME);
WEIR_MAP_STATE(by_shop, "by-shop", int32, decimal, .ttl = CENTURY);
WEIR_REDUCING_STATE(total, "total", decimal, add_up);
WEIR_AGGREGATING_STATE(average, "average", mean, add_to_mean, count_of);
WEIR_SPLIT_LIST_STATE(split, "split", string);
WEIR_UNION_LIST_STATE(joined, "joined", int32);

WEIR_PROCESS(remember, event, summary) {
    weir_set(ctx, latest,
             (profile){true,
                       in->user,
                       {(const uint8_t *)"\0\xff", 2},
                       INT64_MAX - in->shop,
                       1 / in->ratio,
                       WEIR_TIME_MIN,
                       {{.shop = in->shop}, in->shop % 2 == 0}});
    weir_list_add(ctx, visits, in->at);
    weir_map_put(ctx, by_shop, in->shop, weir_add(ctx, weir_map_get(ctx, by_shop, in->shop), in->amount));
    weir_accumulate(ctx, total, in->amount);
    weir_accumulate(ctx, average, in->amount);
    weir_set_event_timer(ctx, in->at + CENTURY);
    weir_set_processing_timer(ctx, in->at + CENTURY);
    weir_list_update(ctx, split, &in->user, 1);
    weir_list_update(ctx, joined, &in->shop, 1);
    weir_emit(out, (summary){in->user, weir_get(ctx, total), weir_get(ctx, average),
                             (int64_t)weir_list_size(ctx, visits), (int64_t)weir_map_size(ctx, by_shop)});
}

WEIR_ON_TIMER(forget, summary) {
    weir_clear_all(ctx);
}

WEIR_MAP_STATE(pair_amounts, "amounts", decimal, string);
WEIR_BROADCAST_STATE(shops, "shops", int32, string);

WEIR_PROCESS(note_amount, event, event) {
    /* One byte of a name may be half a character, and so not UTF-8. */
    weir_map_put(ctx, pair_amounts, in->amount, (weir_string){in->user.data, 1});
}

WEIR_PROCESS(note_shop, event, event) {
    weir_map_put(ctx, shops, in->shop % 3, in->user);
}

WEIR_JOB(job, "every-kind") {
    weir_stream *events = weir_input(job, event, .event_time = {"at"});
    weir_output(weir_process(weir_key_by(events, "user"), remember, .uid = "users", .on_event_time = forget,
                             .on_processing_time = forget,
                             .state = {latest, visits, by_shop, total, average, split, joined}));
    weir_discard(weir_connect(weir_key_by(events, "user", "shop"), note_amount, weir_broadcast(events), note_shop,
                              .uid = "pairs", .state = {pair_amounts, shops}));
}
