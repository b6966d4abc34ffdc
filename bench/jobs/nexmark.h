/* nexmark.h: the events of the Nexmark auction site, as bench/flink/peer/NexmarkEvent.java makes and describes them. */
#ifndef WEIR_BENCH_NEXMARK_H
#define WEIR_BENCH_NEXMARK_H

#include "checksum.h"

enum { PERSON, AUCTION, BID };

WEIR_RECORD(event, (int32, kind), (int64, person), (int64, auction), (int64, value), (time, time), (string, name),
            (string, city), (string, state));
/* Three numbers; each query says what they are. */
WEIR_RECORD(row, (int64, a), (int64, b), (int64, c));

WEIR_GENERATOR(make_event, event) {
    static const char *const names[] = {"Ash", "Birch", "Cedar", "Elm", "Hazel", "Juniper", "Maple", "Willow"};
    static const char *const cities[] = {"Phoenix", "Los Angeles", "Boise", "Portland", "Seattle", "Cheyenne"};
    static const char *const states[] = {"AZ", "CA", "ID", "OR", "WA", "WY"};
    uint64_t bits = workload_mix(index), round = index / 50, place = index % 50;
    uint64_t a = bits & 0xFFFFF, b = bits >> 20 & 0xFFFFF, c = bits >> 40;
    weir_time time = WORKLOAD_START_MS + (int64_t)(index / 10);
    if (place == 0)
        return (event){PERSON,
                       (int64_t)round,
                       0,
                       0,
                       time,
                       weir_text(names[a % 8]),
                       weir_text(cities[b % 6]),
                       weir_text(states[b % 6])};
    int64_t person = a % 4 != 0 ? (int64_t)(round / 100 * 100) : weir_max(0, (int64_t)(round - a / 4 % 1000));
    if (place <= 3)
        return (event){.kind = AUCTION,
                       .person = person,
                       .auction = (int64_t)(round * 3 + place - 1),
                       .value = (int64_t)(10 + c % 5),
                       .time = time};
    uint64_t newest = round * 3 + 2;
    int64_t auction = b % 2 != 0 ? (int64_t)(newest / 100 * 100) : weir_max(0, (int64_t)(newest - b / 2 % 100));
    return (event){.kind = BID, .person = person, .auction = auction, .value = (int64_t)(100 + c), .time = time};
}

static inline weir_stream *timed_events(weir_job *job) {
    (void)weir_param(job, "keys", int64, "0"); /* The runner gives these to every job. */
    (void)weir_param(job, "spread", string, "");
    return weir_generate(job, make_event, .count = (uint64_t)weir_param(job, "records", int64, NULL),
                         .event_time = {.field = "time", .disorder = 1});
}

static inline int64_t tag_of(weir_string text) {
    return workload_tag(text.data, text.size);
}

WEIR_WRITER(tally_row, row) {
    tally_result(ctx, in->a, in->b, in->c);
}

#endif
