/* Deduplication. A key keeps the times of the records that it passed on, each for as long as a repeat could come. */
#include <weir/join.h>

#include "base/clock.h"
#include "graph/job.h"

typedef struct deduplicator {
    weir_deduplicate_options options;
    weir_state passed;
    weir_function on_record;
} deduplicator;

static void on_record(weir_context *ctx, const void *record, void *out) {
    const deduplicator *self = weir_config(ctx);
    weir_time time = self->options.processing_time ? weir_now(ctx) : weir_timestamp(ctx);
    weir_time earliest = weir_time_add(time, 1 - self->options.within), nearest;
    weir_cursor cursor = weir_state_seek(ctx, &self->passed, false, &earliest);
    if (weir_state_next(ctx, &self->passed, &cursor, &nearest, NULL) &&
        nearest < weir_time_add(time, self->options.within)) {
        if (self->options.repeats != NULL) weir_emit_tagged(ctx, self->options.repeats, record);
        return;
    }
    weir_state_put(ctx, &self->passed, &(bool){true}, &time);
    weir_collector *collector = out;
    collector->emit(collector, record);
}

weir_stream *weir_stream_deduplicate(weir_keyed *keyed, const weir_deduplicate_options *options) {
    if (keyed == NULL) return NULL;
    weir_job *job = keyed->job;
    if (keyed->key == NULL)
        weir_job_fail(job, options->site, "pass weir_deduplicate a stream that weir_key_by has keyed by the id");
    if (options->within <= 0) weir_job_fail(job, options->site, "say with .within how long an id is remembered");
    if (options->repeats != NULL && !weir_same_stream_type(options->repeats->type, keyed->type))
        weir_job_fail(job, options->site, "repeats are of %s, but side output '%s' is of %s", keyed->type->name,
                      options->repeats->name, options->repeats->type->name);
    deduplicator *self = weir_job_alloc(job, sizeof *self);
    if (self == NULL) return NULL;
    *self = (deduplicator){
        .options = *options,
        .passed = {.kind = WEIR_STATE_MAP,
                   .name = "passed",
                   .type = WEIR_TYPE(bool),
                   .key_type = WEIR_TYPE(time),
                   .site = options->site,
                   .ttl = options->within,
                   .ttl_clock = options->processing_time ? WEIR_PROCESSING_TIME : WEIR_EVENT_TIME},
        .on_record = {.shape = WEIR_SHAPE_PROCESS,
                      .name = "deduplicate",
                      .in = keyed->type,
                      .out = keyed->type,
                      .call = on_record},
    };
    return weir_stream_apply(keyed, WEIR_SHAPE_PROCESS,
                             &(weir_operator_options){.function = &self->on_record,
                                                      .uid = options->uid,
                                                      .formerly = options->formerly,
                                                      .state = {&self->passed},
                                                      .late = options->late,
                                                      .config = self,
                                                      .site = options->site});
}
