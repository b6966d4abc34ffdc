#include "runtime/lookup.h"

#include "base/hash.h"
#include "task/operator.h"

typedef struct lookup {
    weir_errand errand;
    const weir_node *node;
    weir_bytes key;
    weir_buf *out;
    weir_error *err;
    weir_status status;
} lookup;

static void render(weir_errand *errand, weir_task *task) {
    lookup *self = (lookup *)errand;
    weir_context *ctx;
    self->status = weir_task_enter(task, self->node, NULL, &ctx, self->err);
    if (self->status != WEIR_OK) return;
    weir_renderer renderer = {.call = weir_call_of(ctx), .info = &self->node->info};
    self->status = weir_render_lookup(&renderer, self->key, self->out, self->err);
    weir_renderer_destroy(&renderer);
    weir_error later;
    weir_status left = weir_task_leave(task, ctx, self->status == WEIR_OK ? self->err : &later);
    if (self->status == WEIR_OK) self->status = left;
}

weir_status weir_look_up(weir_crew *crew, const weir_environment *environment, const char *uid, weir_key_search *search,
                         weir_buf *out, weir_error *err) {
    const weir_job *job = environment->plan->job;
    weir_status status = WEIR_OK;
    bool is_known = uid == NULL;
    for (uint32_t i = 0; status == WEIR_OK && i < job->node_count; i++) {
        const weir_node *node = job->nodes[i];
        if (!weir_node_has_keyed_state(node) || (uid != NULL && strcmp(uid, node->info.uid) != 0)) continue;
        is_known = true;
        if (!weir_key_search_fits(search, &node->info)) continue;
        lookup asked = {
            .errand.run = render, .node = node, .key = weir_buf_bytes(&search->key), .out = out, .err = err};
        uint32_t group = weir_key_group(weir_hash(asked.key), environment->key_groups);
        status = weir_crew_send(crew, weir_group_owner(group, environment->key_groups, environment->plan->parallelism),
                                &asked.errand, err);
        if (status == WEIR_OK) status = asked.status;
    }
    if (!is_known) status = weir_fail(err, WEIR_USAGE, "the job has no operator '%s' with keyed state", uid);
    return weir_key_search_end(search, status, out->size != 0, err);
}
