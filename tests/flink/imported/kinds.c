/* The states of Kinds.java. For each number it reads, it writes what that key still has under a TTL. */
#include <weir/weir.h>

WEIR_RECORD(place, (string, country), (int32, shop));
WEIR_RECORD(probe, (int64, number), (string, name), (string, country), (int32, shop), (time, at));
WEIR_RECORD(finding, (string, what), (int64, number));
WEIR_RECORD(tally, (int64, sum), (int64, count));
WEIR_RECORD(profile, (string, user_name), (decimal, balance), (string, tier), (time, seen_at), (place, home),
            (optional(string), note), (bytes, token), (bool, active), (double, score),
            (int32, rank, .formerly = "level"), (string, grade));

WEIR_REDUCE(larger, double) {
    return *in > *so_far ? *in : *so_far;
}

WEIR_FOLD(add_to_tally, int64, tally) {
    *so_far = (tally){so_far->sum + *in, so_far->count + 1};
}

WEIR_MAP(mean, tally, int64) {
    return in->sum / in->count;
}

WEIR_VALUE_STATE(kept_profile, "profile", profile);
WEIR_LIST_STATE(kept_history, "history", int64);
WEIR_MAP_STATE(kept_cart, "cart", string, optional(string));
WEIR_REDUCING_STATE(kept_largest, "largest", double, larger);
WEIR_AGGREGATING_STATE(kept_average, "average", tally, add_to_tally, mean);

WEIR_VALUE_STATE(brief_profile, "profile", profile);
WEIR_LIST_STATE(brief_history, "history", int64);
WEIR_MAP_STATE(brief_cart, "cart", string, string);
WEIR_REDUCING_STATE(brief_largest, "largest", double, larger);
WEIR_AGGREGATING_STATE(brief_average, "average", tally, add_to_tally, mean);

WEIR_LIST_STATE(numbers, "numbers", int64);
WEIR_SPLIT_LIST_STATE(work, "work", int64);
WEIR_UNION_LIST_STATE(seen, "seen", string);
WEIR_BROADCAST_STATE(rules, "rules", string, int64);

WEIR_PROCESS(ignore, probe, finding) {
}

WEIR_PROCESS(average_on, probe, finding) {
    weir_accumulate(ctx, kept_average, in->number);
    weir_emit(out, (finding){weir_text("average"), weir_get(ctx, kept_average)});
}

WEIR_PROCESS(count_live, probe, finding) {
    int64_t live = !weir_is_empty(ctx, brief_profile) + !weir_is_empty(ctx, brief_history) +
                   !weir_is_empty(ctx, brief_cart) + !weir_is_empty(ctx, brief_largest) +
                   !weir_is_empty(ctx, brief_average);
    weir_emit(out, (finding){weir_text("live"), live});
}

WEIR_ON_TIMER(ring, finding) {
    weir_emit(out, (finding){weir_text("timer"), due});
}

WEIR_JOB(job, "kinds") {
    brief_profile->ttl = brief_history->ttl = brief_cart->ttl = brief_largest->ttl = brief_average->ttl =
        weir_param_duration(job, "ttl", "1h");
    weir_stream *probes = weir_input(job, probe, .event_time = {.field = "at"});
    weir_output(
        weir_union(weir_process(weir_key_by(probes, "name"), average_on, .uid = "kinds",
                                .state = {kept_profile, kept_history, kept_cart, kept_largest, kept_average}),
                   weir_process(weir_key_by(probes, "number"), count_live, .uid = "expiring",
                                .state = {brief_profile, brief_history, brief_cart, brief_largest, brief_average}),
                   weir_process(weir_key_by(probes, "country", "shop"), ignore, .uid = "timers", .on_event_time = ring,
                                .on_processing_time = ring),
                   weir_process(weir_key_by(probes, "shop", "name"), ignore, .uid = "long-list", .state = {numbers}),
                   weir_connect(weir_key_by(probes, "name"), ignore, weir_broadcast(probes), ignore, .uid = "instances",
                                .state = {work, seen, rules})));
}
