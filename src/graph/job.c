#include "graph/job.h"

#include <stdlib.h>

#include "base/error.h"
#include "graph/arguments.h"
#include "graph/validate.h"
#include "record/type.h"

weir_status weir_job_new(const weir_job_definition *definition, char *const *arguments, weir_job **out,
                         weir_error *err) {
    *out = NULL;
    if (definition->abi_version != WEIR_ABI_VERSION)
        return weir_fail(err, WEIR_USAGE, "this job was built for another version of Weir; build it again");
    weir_job *job = calloc(1, sizeof *job);
    if (job == NULL) return weir_out_of_memory(err);
    job->definition = definition;
    weir_arguments_parse(job, arguments);
    if (job->error.status == WEIR_OK) definition->declare(job);
    if (job->error.status == WEIR_OK) weir_job_validate(job);
    if (job->error.status == WEIR_OK) weir_arguments_check_used(job);
    if (job->error.status != WEIR_OK) {
        *err = job->error;
        weir_job_free(job);
        return err->status;
    }
    *out = job;
    return WEIR_OK;
}

void weir_job_free(weir_job *job) {
    if (job == NULL) return;
    weir_arena_destroy(&job->arena);
    free(job);
}

weir_arena *weir_job_arena(weir_job *job) {
    return &job->arena;
}

void weir_job_fail(weir_job *job, weir_site site, const char *format, ...) {
    if (job->error.status != WEIR_OK) return;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&job->error, WEIR_USAGE, format, arguments);
    va_end(arguments);
    if (site.file != NULL) weir_error_prefix(&job->error, "%s:%d", site.file, site.line);
}

void *weir_job_alloc(weir_job *job, size_t size) {
    void *memory = weir_arena_zeroed(&job->arena, 1, size);
    if (memory == NULL) weir_out_of_memory(&job->error);
    return memory;
}

const char *weir_node_name(const weir_node *node) {
    if (node->options.uid != NULL) return node->options.uid;
    if (node->functions[0] != NULL) return node->functions[0]->name;
    if (node->sink.writer != NULL) return node->sink.writer->name;
    return node->kind == WEIR_NODE_DISCARD ? "discard" : "sink";
}

uint32_t weir_node_state_count(const weir_node *node) {
    uint32_t count = 0;
    while (count < WEIR_MAX_STATES && node->options.state[count] != NULL) count++;
    return count;
}

bool weir_node_has_keyed_state(const weir_node *node) {
    for (uint32_t i = 0; i < weir_node_state_count(node); i++)
        if (node->options.state[i]->kind < WEIR_STATE_SPLIT_LIST) return true;
    return node->options.on_event_time != NULL || node->options.on_processing_time != NULL;
}

bool weir_node_uses_event_time(const weir_node *node) {
    for (uint32_t i = 0; i < weir_node_state_count(node); i++)
        if (node->options.state[i]->ttl != 0 && node->options.state[i]->ttl_clock == WEIR_EVENT_TIME) return true;
    return node->options.on_event_time != NULL || node->options.late != NULL || node->options.late_second != NULL;
}

bool weir_same_stream_type(const weir_type *a, const weir_type *b) {
    return a == b || (strcmp(a->name, b->name) == 0 && weir_type_equal(a, b));
}
