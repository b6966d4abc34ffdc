/* A place for some of the states of Troubles.java. With --misfits, also for those that it cannot hold. */
#include <weir/weir.h>

WEIR_RECORD(probe, (int64, number), (time, at));
WEIR_RECORD(account, (int64, cents));
WEIR_RECORD(place, (string, country), (int32, shop));
WEIR_RECORD(region, (string, country), (optional(string), state));
WEIR_RECORD(address, (string, country), (int32, shop), (string, street));

WEIR_VALUE_STATE(too_large, "too-large", int32);
WEIR_VALUE_STATE(text, "text", int64);
WEIR_VALUE_STATE(half_pair, "half-pair", string);
WEIR_VALUE_STATE(not_a_number, "not-a-number", decimal);
WEIR_VALUE_STATE(long_decimal, "long-decimal", decimal);
WEIR_VALUE_STATE(nanoseconds, "nanoseconds", time);
WEIR_VALUE_STATE(nested_list, "nested-list", int64);
WEIR_VALUE_STATE(subclass, "subclass", place);
WEIR_VALUE_STATE(null_field, "null-field", place);
WEIR_VALUE_STATE(few_fields, "few-fields", address);
WEIR_LIST_STATE(other_kind, "other-kind", int64);
WEIR_VALUE_STATE(event_ttl, "event-ttl", int64, .ttl = WEIR_HOURS(1), .ttl_clock = WEIR_EVENT_TIME);

WEIR_VALUE_STATE(kryo, "kryo", account);
WEIR_VALUE_STATE(many_fields, "many-fields", region);
WEIR_VALUE_STATE(new_name, "new-name", decimal, .formerly = "old-name");
WEIR_VALUE_STATE(gains_ttl, "gains-ttl", int64, .ttl = WEIR_HOURS(1));
WEIR_VALUE_STATE(loses_ttl, "loses-ttl", int64);
WEIR_VALUE_STATE(brand_new, "brand-new", int64);
WEIR_VALUE_STATE(small, "small", int32);
WEIR_VALUE_STATE(count, "count", int64);

WEIR_MAP(pass, probe, probe) {
    return *in;
}

WEIR_JOB(job, "troubles") {
    weir_stream *probes = weir_input(job, probe, .event_time = {.field = "at"});
    if (weir_param(job, "misfits", bool, "false"))
        probes = weir_map(weir_key_by(probes, "number"), pass, .uid = "misfits",
                          .state = {too_large, text, half_pair, not_a_number, long_decimal, nanoseconds, nested_list,
                                    subclass, null_field, few_fields, other_kind, event_ttl});
    probes = weir_map(weir_key_by(probes, "number"), pass, .uid = "new-uid", .formerly = "old-uid",
                      .state = {kryo, many_fields, new_name, gains_ttl, loses_ttl, brand_new});
    probes = weir_map(weir_key_by(probes, "number"), pass, .uid = "own-serializer", .state = {small});
    weir_discard(
        weir_window(weir_key_by(probes, "number"), .tumbling = WEIR_HOURS(1), .count = true, .uid = "windows"));
    weir_output(weir_map(weir_key_by(probes, "number"), pass, .uid = "named", .state = {count},
                         .formerly = weir_param(job, "formerly", string, "none").data));
}
