#include "task/operator.h"

#include <weir/arithmetic.h>

#include "base/error.h"
#include "base/units.h"
#include "snapshot/compatibility.h"
#include "task/metrics/watch.h"

weir_status weir_operator_init(weir_operator *op, const weir_node *node, weir_workspace *workspace, uint32_t subtask,
                               uint32_t parallelism, weir_error *err) {
    op->call = (weir_call){
        .scratch = &workspace->scratch,
        .error = &workspace->error,
        .timestamp = WEIR_TIME_MIN,
        .watermark = WEIR_TIME_MIN,
        .expiry_watermark = WEIR_TIME_MIN,
        .now = weir_clock_now(&workspace->environment->clock),
        .lacks_event_time =
            node->kind == WEIR_NODE_OPERATOR && weir_timed_sources(workspace->environment->plan->job, node) == 0,
    };
    op->node = node;
    op->workspace = workspace;
    op->subtask = subtask;
    op->parallelism = parallelism;
    op->result = calloc(1, node->type->size);
    return op->result != NULL ? WEIR_OK : weir_out_of_memory(err);
}

void weir_operator_destroy(weir_operator *op) {
    weir_states_free(op->call.states);
    weir_buf_destroy(&op->output);
    free(op->sides.items);
    weir_watch_free(op->watch);
    free(op->meters);
    free(op->result);
    free(op->data);
}

weir_status weir_operator_give_data(weir_operator *op, const weir_instance_type *instance, weir_error *err) {
    enum { CACHE_LINE = 64 }; /* Instances on different threads must not share one. */
    if (instance == NULL) return WEIR_OK;
    size_t size = (instance->size / CACHE_LINE + 1) * CACHE_LINE;
    op->data = aligned_alloc(CACHE_LINE, size);
    if (op->data == NULL) return weir_out_of_memory(err);
    memset(op->data, 0, size);
    op->instance = instance;
    return WEIR_OK;
}

const weir_operator_info *weir_node_saved(const weir_node *node, const weir_environment *environment) {
    if (environment->snapshot == NULL || !weir_node_is_saved(node)) return NULL;
    return weir_saved_operator(environment->snapshot->manifest, &node->info);
}

static weir_status load(weir_operator *op, bool undoable, weir_error *err) {
    const weir_node *node = op->node;
    const weir_environment *environment = op->workspace->environment;
    weir_status status = weir_operator_give_data(op, node->options.instance, err);
    if (status != WEIR_OK) return status;
    weir_states *states;
    weir_states_spec spec = {.info = &node->info, .states = node->options.state, .undoable = undoable};
    status = weir_states_new(op->workspace->store, &spec, &op->call, &states, err);
    if (status != WEIR_OK) return status;
    weir_states_set_keyed(states, false);

    const weir_operator_info *saved = weir_node_saved(node, environment);
    if (saved == NULL) return WEIR_OK;
    op->restored = true;
    if (weir_node_uses_event_time(node)) op->call.watermark = saved->watermark;
    if (op->call.watermark != WEIR_TIME_MAX) op->call.expiry_watermark = op->call.watermark;
    weir_states_restore restore = {environment->snapshot, saved, environment->resumed, op->subtask, op->parallelism};
    status = weir_states_load(states, &restore, err);
    if (status != WEIR_OK || node->options.migrate == NULL) return status;
    return weir_states_migrate(states, saved, node->options.migrate, err);
}

weir_status weir_operator_restore(weir_operator *op, bool undoable, weir_error *err) {
    weir_status status = load(op, undoable, err);
    if (status != WEIR_OK || (op->node->key == NULL && op->node->info.state_count == 0)) return status;
    op->watch = weir_watch_new(op->call.states, weir_clock_steady_us(&op->workspace->environment->clock));
    return op->watch != NULL ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_operator_outcome(weir_operator *op, weir_error *err) {
    weir_arena_reset(&op->workspace->scratch);
    if (!op->call.context.failed) return WEIR_OK;
    op->call.context.failed = false;
    const weir_error *cause = op->call.error;
    weir_status status = cause->status == WEIR_BAD_RECORD ? WEIR_REFUSED : cause->status;
    /* Inputs and outputs name their files themselves. */
    if (op->node->endpoint != NULL) return weir_fail(err, status, "%s", cause->message);
    return weir_fail(err, status, "'%s': %s", weir_node_name(op->node), cause->message);
}

weir_context *weir_operator_context(weir_operator *op) {
    op->call.now = weir_int64_max(op->call.now, weir_clock_now(&op->workspace->environment->clock));
    return &op->call.context;
}

weir_status weir_operator_open(weir_operator *op, weir_error *err) {
    op->opened = true;
    if (op->node->options.open != NULL) op->node->options.open(weir_operator_context(op));
    return weir_operator_outcome(op, err);
}

weir_status weir_operator_close(weir_operator *op, weir_error *err) {
    if (!op->opened) return WEIR_OK;
    op->opened = false;
    op->call.context.failed = false;
    if (op->node->options.close != NULL) op->node->options.close(weir_operator_context(op));
    return weir_operator_outcome(op, err);
}

weir_status weir_operator_notify(weir_operator *op, weir_checkpoint_hook *hook, uint64_t id, weir_error *err) {
    if (hook == NULL || !op->opened) return WEIR_OK;
    hook(weir_operator_context(op), id);
    return weir_operator_outcome(op, err);
}

weir_operator_info *weir_operator_save(weir_operator *op, weir_manifest *share, weir_error *err) {
    weir_buf *bytes = &op->workspace->bytes;
    bytes->size = 0;
    if (weir_states_save_instance(op->call.states, bytes, err) != WEIR_OK) return NULL;
    weir_operator_info *info = bytes->failed ? NULL : weir_manifest_add(share, &op->node->info);
    if (info != NULL && bytes->size != 0) {
        weir_instance_info instance = {op->subtask,
                                       {weir_arena_copy(&share->arena, bytes->data, bytes->size), bytes->size}};
        if (instance.bytes.data == NULL || !weir_vector_push(&info->instances, instance)) info = NULL;
    }
    if (info == NULL) weir_out_of_memory(err);
    return info;
}

uint64_t weir_operator_count_waiting(const weir_operator *op) {
    uint64_t keys = 0;
    weir_error ignored; /* The job's work is done, and a count that falls short harms nothing. */
    weir_states_count_waiting(op->call.states, op->node->waiting, &keys, &ignored);
    return keys;
}

void weir_tell_of_waiting(const weir_logger *logger, const weir_node *node, uint64_t keys, const char *remedy) {
    if (keys == 0) return;
    weir_say(logger, "the input ended while %s %s of '%s' still waited for %s; %s", weir_count_text(keys).text,
             keys == 1 ? "key" : "keys", weir_node_name(node),
             node->waiting != NULL ? "a count window to fill" : "a processing-time timer", remedy);
}
