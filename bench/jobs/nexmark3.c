/* Who sells in category 10 in three states: (tags of name, city and state added up, seller, auction). */
#include "nexmark.h"

WEIR_VALUE_STATE(seller, "seller", event);
WEIR_LIST_STATE(waiting, "waiting", int64);

WEIR_FILTER(is_wanted, event) {
    if (in->kind != PERSON) return in->kind == AUCTION && in->value == 10;
    return weir_string_is(in->state, "OR") || weir_string_is(in->state, "ID") || weir_string_is(in->state, "CA");
}

static row match(const event *person, int64_t auction) {
    return (row){tag_of(person->name) + tag_of(person->city) + tag_of(person->state), person->person, auction};
}

WEIR_PROCESS(join_sellers, event, row) {
    event person;
    if (in->kind == PERSON) {
        weir_set(ctx, seller, *in);
        weir_list_each(ctx, waiting, auction) weir_emit(out, match(in, auction));
        weir_clear(ctx, waiting);
    } else if (weir_try_get(ctx, seller, &person)) {
        weir_emit(out, match(&person, in->auction));
    } else {
        weir_list_add(ctx, waiting, in->auction);
    }
}

WEIR_JOB(job, "bench-nexmark3") {
    weir_keyed *by_person = weir_key_by(weir_filter(timed_events(job), is_wanted), "person");
    checksum_with(weir_process(by_person, join_sellers, .uid = "sellers", .state = {seller, waiting}), tally_row);
}
