/* Passes on the first event with each id, and drops repeats for --within (24h). The TTL then removes the id, whether or
 * not it comes again, so the state stays as large as a day of ids.
 * Reads and writes event_id,payload. */
#include <weir/weir.h>

WEIR_RECORD(event, (string, event_id), (string, payload));

WEIR_VALUE_STATE(seen, "seen", bool);

WEIR_FILTER(is_first, event) {
    if (weir_get(ctx, seen)) return false;
    weir_set(ctx, seen, true);
    return true;
}

WEIR_JOB(job, "deduplicate") {
    seen->ttl = weir_param_duration(job, "within", "24h");
    weir_keyed *by_id = weir_key_by(weir_input(job, event), "event_id");
    weir_output(weir_filter(by_id, is_first, .uid = "deduplicate", .state = {seen}));
}
