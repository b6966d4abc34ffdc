/* checksum.h: the sink of the jobs that discard their output. Each instance logs its count and checksum at the end. */
#ifndef WEIR_BENCH_CHECKSUM_H
#define WEIR_BENCH_CHECKSUM_H

#include "../native/workload.h"

#include <inttypes.h>
#include <weir/weir.h>

WEIR_INSTANCE(
    tally, struct {
        uint64_t results;
        uint64_t checksum;
    });

/* For a job's WEIR_WRITER. */
static inline void tally_result(weir_context *ctx, int64_t a, int64_t b, int64_t c) {
    tally_instance *so_far = weir_instance(ctx, tally);
    so_far->results++;
    so_far->checksum += workload_digest(a, b, c);
}

static inline void log_tally(weir_context *ctx) {
    const tally_instance *so_far = weir_instance(ctx, tally);
    weir_log(ctx, "results=%" PRIu64 " checksum=%" PRIu64, so_far->results, so_far->checksum);
}

#define checksum_with(stream, writer) weir_to(stream, writer, .uid = "checksum", .instance = tally, .close = log_tally)

#endif
