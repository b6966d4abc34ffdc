/* People who joined and opened an auction in the same 10 s: (person, tag of the name, end). */
#include "nexmark.h"

WEIR_RECORD(activity, (string, name), (bool, sold));

WEIR_FILTER(is_no_bid, event) {
    return in->kind != BID;
}

WEIR_FOLD(note_activity, event, activity) {
    if (in->kind == PERSON)
        so_far->name = in->name;
    else
        so_far->sold = true;
}

WEIR_ON_WINDOW(new_seller, activity, row) {
    if (in->name.size != 0 && in->sold) weir_emit(out, (row){weir_key(ctx, int64), tag_of(in->name), window.end});
}

WEIR_JOB(job, "bench-nexmark8") {
    weir_keyed *by_person = weir_key_by(weir_filter(timed_events(job), is_no_bid), "person");
    checksum_with(weir_window(by_person, .tumbling = WEIR_SECONDS(10), .fold = note_activity, .result = new_seller,
                              .uid = "sellers"),
                  tally_row);
}
