/* transactions.h: the generated input of most jobs, and the sink for results of the same shape.
 * Job arguments: --records N --keys N [--spread uniform|zipf|sequential|hot] [--per-second N] */
#ifndef WEIR_BENCH_TRANSACTIONS_H
#define WEIR_BENCH_TRANSACTIONS_H

#include "checksum.h"

WEIR_RECORD(transaction, (string, user_id), (double, amount), (time, timestamp));

static uint32_t key_count;
static workload_spread key_spread;

WEIR_GENERATOR(make_transaction, transaction) {
    return (transaction){weir_numbered(ctx, "u", workload_key(index, key_count, key_spread)),
                         workload_amount_cents(index) / 100.0, WORKLOAD_START_MS + (int64_t)index};
}

static inline weir_stream *generate_transactions(weir_job *job, weir_event_time event_time) {
    weir_string spread = weir_param(job, "spread", string, "uniform");
    key_spread = weir_string_is(spread, "zipf")         ? WORKLOAD_ZIPF
                 : weir_string_is(spread, "sequential") ? WORKLOAD_SEQUENTIAL
                 : weir_string_is(spread, "hot")        ? WORKLOAD_HOT
                                                        : WORKLOAD_UNIFORM;
    key_count = (uint32_t)weir_param(job, "keys", int64, NULL);
    return weir_generate(job, make_transaction, .count = (uint64_t)weir_param(job, "records", int64, NULL),
                         .per_second = (uint64_t)weir_param(job, "per-second", int64, "0"), .event_time = event_time);
}

static inline weir_keyed *transactions_by_user(weir_job *job) {
    return weir_key_by(generate_transactions(job, (weir_event_time){0}), "user_id");
}

/* The disorder is the Flink peer's. */
static inline weir_stream *timed_transactions(weir_job *job) {
    return generate_transactions(job, (weir_event_time){.field = "timestamp", .disorder = 1});
}

WEIR_WRITER(tally_transaction, transaction) {
    tally_result(ctx, workload_tag(in->user_id.data, in->user_id.size), workload_cents(in->amount), in->timestamp);
}

static inline void checksum_transactions(weir_stream *results) {
    checksum_with(results, tally_transaction);
}

#endif
