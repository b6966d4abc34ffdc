/* The public calls on a context that need its operator. */
#include "base/error.h"
#include "base/units.h"
#include "task/operator.h"

static const weir_operator *operator_of(const weir_context *ctx) {
    return (const weir_operator *)ctx;
}

uint32_t weir_subtask(const weir_context *ctx) {
    return operator_of(ctx)->subtask;
}

uint32_t weir_parallelism(const weir_context *ctx) {
    return operator_of(ctx)->parallelism;
}

bool weir_restored(const weir_context *ctx) {
    return operator_of(ctx)->restored;
}

const void *weir_config(const weir_context *ctx) {
    return operator_of(ctx)->node->options.config;
}

const char *weir_lineage(const weir_context *ctx) {
    return operator_of(ctx)->workspace->environment->lineage;
}

uint64_t weir_restored_checkpoint(const weir_context *ctx) {
    return operator_of(ctx)->workspace->environment->restored_checkpoint;
}

bool weir_checkpoint_is_last(const weir_context *ctx) {
    return operator_of(ctx)->workspace->checkpoint_is_last;
}

void weir_set_backlog(weir_context *ctx, weir_backlog backlog) {
    weir_operator_of(ctx)->backlog = backlog;
}

void weir_defer(weir_context *ctx, weir_deferred *work, void *argument) {
    weir_deferrals_add(weir_operator_of(ctx)->workspace->deferrals, work, argument);
}

void weir_log(weir_context *ctx, const char *format, ...) {
    weir_error text;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&text, WEIR_OK, format, arguments);
    va_end(arguments);
    weir_say(&weir_operator_of(ctx)->workspace->environment->logger, "%s", text.message);
}

void *weir_instance_data(weir_context *ctx, const weir_instance_type *instance) {
    weir_operator *op = weir_operator_of(ctx);
    if (WEIR_LIKELY(op->instance == instance)) return op->data;
    weir_site site = op->node->options.site;
    weir_fail_job(ctx, WEIR_USAGE, "it uses instance data that it does not declare; add .instance at %s:%d", site.file,
                  site.line);
    /* The caller goes on to use it, before the failure is seen. */
    void *stand_in = weir_scratch(ctx, instance->size);
    return stand_in != NULL ? memset(stand_in, 0, instance->size) : NULL;
}

void weir_emit_tagged(weir_context *ctx, const weir_tag *tag, const void *record) {
    const weir_operator *op = weir_operator_of(ctx);
    if (!op->receiving) {
        weir_fail_job(ctx, WEIR_USAGE, "side output '%s' can be used only for a record or a timer, not in a hook",
                      tag->name);
        return;
    }
    for (size_t i = 0; i < op->sides.count; i++) {
        if (op->sides.items[i].tag != tag) continue;
        op->sides.items[i].collector->emit(op->sides.items[i].collector, record);
        return;
    }
    weir_site site = op->node->options.site;
    weir_fail_job(ctx, WEIR_USAGE,
                  "it emits to side output '%s', which leads nowhere; take it with weir_side_output from the stream "
                  "made at %s:%d",
                  tag->name, site.file, site.line);
}

/* The least that any input behind `op` allows. */
static weir_duration allowed_disorder(const weir_operator *op) {
    const weir_job *job = op->workspace->environment->plan->job;
    weir_duration least = WEIR_TIME_MAX;
    for (uint32_t i = 0; i < job->source_count; i++)
        if ((op->node->record_sources >> i & 1) != 0)
            least = WEIR_MIN(least, job->sources[i]->source.event_time.disorder);
    return least;
}

void weir_set_aside_late(weir_context *ctx, const void *record) {
    const weir_operator *op = weir_operator_of(ctx);
    const weir_tag *late = op->input == 0 ? op->node->options.late : op->node->options.late_second;
    if (late != NULL) {
        weir_emit_tagged(ctx, late, record);
        return;
    }
    const char *option = op->node->late_options[op->input];
    if (option == NULL) option = op->input == 0 ? ".late" : ".late_second";
    weir_duration allowed = allowed_disorder(op), behind;
    if (__builtin_sub_overflow(op->call.watermark, op->call.timestamp, &behind)) behind = WEIR_TIME_MAX;
    weir_duration seen = weir_time_add(behind, weir_time_add(allowed, 1));
    weir_reject(ctx,
                "it is late: its time, %s, is %s behind the latest before it, and the input allows a disorder of %s. "
                "For unsorted files, pass --hold-watermark; otherwise raise .disorder, or give late records a side "
                "output with %s",
                weir_time_text(op->call.timestamp).text, weir_duration_text(seen).text,
                weir_duration_text(allowed).text, option);
}
