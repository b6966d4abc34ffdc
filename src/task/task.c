#include "task/task.h"

#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/stage.h"

enum { EXPIRY_SLICE_ROWS = 2048, ROOM_KEPT_MS = 400 };

struct weir_task {
    weir_workspace workspace;
    const weir_plan *plan;
    const weir_job *job;
    uint32_t subtask;
    weir_arena memory;
    weir_operator *operators; /* By node. A source's decodes its chunks, and heads stage 0. */
    weir_stage *stages;
    const weir_stage *running;
    uint64_t peak_keys;
    uint64_t last_keys;
    int64_t near_peak_us;
    int64_t last_run_us;

    weir_barrier barrier;
    weir_manifest *share;
    bool store_is_writing;
    bool store_is_done;
    weir_error snapshot_error;
};

static bool runs_here(const weir_task *task, const weir_node *node) {
    const weir_hosted_part *hosted = task->workspace.environment->hosted;
    return node != NULL && (hosted == NULL || hosted->stage == node->stage);
}

/* A single sink lives on worker 0. Other workers have only a context for encoding. */
static bool is_instance(const weir_task *task, const weir_node *node) {
    return node->kind != WEIR_NODE_SOURCE && runs_here(task, node) &&
           (task->subtask == 0 || (!node->sink.single && node != task->job->rejects));
}

static weir_status add_operator(weir_task *task, const weir_node *node, weir_error *err) {
    weir_operator *op = &task->operators[node->index];
    weir_stage *stage = &task->stages[node->stage];
    bool single = node->sink.single || node == task->job->rejects;
    weir_status status = weir_operator_init(op, node, &task->workspace, single ? 0 : task->subtask,
                                            single ? 1 : task->plan->parallelism, err);
    if (status != WEIR_OK) return status;
    if (!weir_vector_push(&stage->members, op)) return weir_out_of_memory(err);
    if (node->kind == WEIR_NODE_SOURCE) return weir_operator_give_data(op, node->source.decoder, err);
    if (!is_instance(task, node)) return WEIR_OK;

    bool is_sink = node->kind == WEIR_NODE_SINK, undoable = stage->undoable && !is_sink && weir_node_is_saved(node);
    if ((is_sink && !weir_vector_push(&stage->sinks, op)) || (undoable && !weir_vector_push(&stage->stateful, op)))
        return weir_out_of_memory(err);
    return weir_operator_restore(op, undoable, err);
}

static weir_status lay_out_stage(weir_task *task, uint32_t index, const uint8_t *owners, weir_error *err) {
    const weir_stage_plan *plan = &task->plan->stages[index];
    const weir_node *head = plan->head;
    const weir_operator_info *saved = head != NULL ? weir_node_saved(head, task->workspace.environment) : NULL;
    task->stages[index] = (weir_stage){
        .plan = plan,
        .index = index,
        .subtask = task->subtask,
        .workspace = &task->workspace,
        .all = task->operators,
        .head = head != NULL ? &task->operators[head->index] : NULL,
        .owners = owners,
        .key_groups = task->workspace.environment->key_groups,
        .runs = weir_arena_zeroed(&task->memory, (size_t)plan->exchange_count * task->plan->parallelism + 1,
                                  sizeof(weir_entries)),
        .undoable = plan->rejects_exchange >= 0,
        .has_rows = runs_here(task, head) && weir_node_has_keyed_state(head),
        .refuses_late = head != NULL && weir_node_uses_event_time(head) && !head->options.accept_late,
        .advancing = saved != NULL && saved->advancing && head->info.event_timers,
        .pace = 1,
    };
    return task->stages[index].runs != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status build(weir_task *task, weir_error *err) {
    const weir_job *job = task->job;
    uint32_t groups = task->workspace.environment->key_groups;
    uint8_t *owners = weir_arena_alloc(&task->memory, groups);
    task->operators = weir_arena_zeroed(&task->memory, job->node_count, sizeof *task->operators);
    task->stages = weir_arena_zeroed(&task->memory, task->plan->stage_count, sizeof *task->stages);
    if (owners == NULL || task->operators == NULL || task->stages == NULL) return weir_out_of_memory(err);
    for (uint32_t group = 0; group < groups; group++)
        owners[group] = (uint8_t)weir_group_owner(group, groups, task->plan->parallelism);

    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < task->plan->stage_count; i++)
        status = lay_out_stage(task, i, owners, err);
    for (uint32_t i = 0; status == WEIR_OK && i < job->node_count; i++) status = add_operator(task, job->nodes[i], err);
    for (uint32_t i = 0; status == WEIR_OK && i < task->plan->stage_count; i++)
        status = weir_stage_wire(&task->stages[i], err);
    return status;
}

weir_status weir_task_new(const weir_environment *environment, uint32_t subtask, weir_store_options store,
                          weir_deferrals *deferrals, weir_task **out, weir_error *err) {
    *out = NULL;
    weir_task *task = calloc(1, sizeof *task);
    if (task == NULL) return weir_out_of_memory(err);
    task->workspace.environment = environment;
    task->workspace.deferrals = deferrals;
    task->plan = environment->plan;
    task->job = environment->plan->job;
    task->subtask = subtask;
    store.subtask = subtask;
    store.stores = environment->hosted != NULL ? 1 : task->plan->parallelism;
    store.key_groups = environment->key_groups;
    store.range = weir_groups_of(subtask, environment->key_groups, task->plan->parallelism);
    weir_status status = weir_store_new(&store, &task->workspace.store, err);
    if (status == WEIR_OK) status = build(task, err);
    if (status != WEIR_OK) {
        weir_task_free(task);
        return status;
    }
    *out = task;
    return WEIR_OK;
}

static weir_status commit(weir_task *task, uint64_t id, bool only_restored, weir_error *err) {
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < task->job->node_count; i++) {
        weir_operator *op = &task->operators[i];
        if (op->restored || !only_restored) status = weir_operator_notify(op, op->node->sink.commit, id, err);
    }
    return status;
}

weir_status weir_task_open(weir_task *task, weir_error *err) {
    for (uint32_t i = 0; i < task->job->node_count; i++) {
        weir_status status =
            is_instance(task, task->job->nodes[i]) ? weir_operator_open(&task->operators[i], err) : WEIR_OK;
        if (status != WEIR_OK) return status;
    }
    return commit(task, task->workspace.environment->restored_checkpoint, true, err);
}

static void drain_deferred(const weir_task *task) {
    const weir_executor *executor = &task->workspace.deferrals->executor;
    executor->drain(executor->context);
}

weir_status weir_task_close(weir_task *task, weir_error *err) {
    drain_deferred(task);
    weir_status status = weir_deferrals_check(task->workspace.deferrals, err);
    for (uint32_t i = 0; i < task->job->node_count; i++) {
        weir_operator *op = &task->operators[i];
        if (op->node->source.close_decoder != NULL) op->node->source.close_decoder(&op->call.context);
        weir_error later;
        weir_status closed = weir_operator_close(op, status == WEIR_OK ? err : &later);
        if (status == WEIR_OK) status = closed;
    }
    drain_deferred(task);
    return status == WEIR_OK ? weir_deferrals_check(task->workspace.deferrals, err) : status;
}

void weir_task_conclude(weir_task *task, bool completed) {
    if (task->store_is_writing) weir_store_snapshot_end(task->workspace.store, completed);
    task->store_is_writing = false;
    weir_manifest_free(task->share);
    task->share = NULL;
}

void weir_task_free(weir_task *task) {
    if (task == NULL) return;
    weir_task_conclude(task, false);
    for (uint32_t i = 0; task->operators != NULL && i < task->job->node_count; i++)
        weir_operator_destroy(&task->operators[i]);
    for (uint32_t i = 0; task->stages != NULL && i < task->plan->stage_count; i++) {
        weir_stage *stage = &task->stages[i];
        free(stage->members.items);
        free(stage->stateful.items);
        free(stage->sinks.items);
        weir_arena_destroy(&stage->memory);
    }
    weir_store_free(task->workspace.store);
    weir_arena_destroy(&task->workspace.scratch);
    weir_buf_destroy(&task->workspace.bytes);
    weir_arena_destroy(&task->memory);
    free(task);
}

/* Rounds */

static int64_t steady_us(const weir_task *task) {
    return WEIR_MEASURES ? weir_clock_steady_us(&task->workspace.environment->clock) : 0;
}

weir_status weir_task_decode(weir_task *task, weir_chunk *chunk, weir_error *err) {
    const weir_node *source = task->job->sources[chunk->source];
    int64_t started_us = steady_us(task);
    weir_status status = weir_chunk_decode(chunk, &task->operators[source->index], err);
    task->operators[source->index].busy_us += (uint64_t)(steady_us(task) - started_us);
    return status;
}

static void set_receiving(weir_stage *stage, bool receiving) {
    for (size_t i = 0; i < stage->members.count; i++) stage->members.items[i]->receiving = receiving;
}

static void stop_round_at(weir_round *round, uint32_t position) {
    uint32_t end = atomic_load(&round->end);
    while (position < end && !atomic_compare_exchange_weak(&round->end, &end, position)) {
    }
}

static weir_status run_stage(weir_task *task, uint32_t index, weir_round *round, uint32_t *failed_at, weir_error *err) {
    weir_stage *stage = &task->stages[index];
    stage->runs_started++;
    stage->round = round;
    stage->lane = &round->lanes[task->subtask];
    stage->cause = NULL;
    stage->position = stage->ordinal = 0;
    task->running = stage;
    set_receiving(stage, true);
    weir_status status = index == 0 ? weir_stage_run_first(stage, err) : weir_stage_run(stage, err);
    set_receiving(stage, false);
    task->running = NULL;
    if (status == WEIR_OK) return weir_stage_flush(stage, err);
    if (status == WEIR_BAD_RECORD) {
        weir_error later;
        *failed_at = stage->position;
        stop_round_at(round, stage->position);
        weir_stage_flush(stage, &later);
    }
    return status;
}

weir_status weir_task_run(weir_task *task, uint32_t index, weir_round *round, uint32_t *failed_at, weir_error *err) {
    int64_t started_us = steady_us(task);
    weir_status status = run_stage(task, index, round, failed_at, err);
    task->last_run_us = steady_us(task) - started_us;
    task->stages[index].head->busy_us += (uint64_t)task->last_run_us;
    return status;
}

weir_stage_status weir_task_stage_status(weir_task *task, uint32_t index) {
    weir_stage *stage = &task->stages[index];
    weir_stage_status status = {.watermark = stage->head->call.watermark,
                                .advancing = stage->advancing,
                                .timers_left = stage->timers_left,
                                .horizon = {WEIR_TIME_MAX, UINT64_MAX}};
    if (stage->head->node->info.event_timers)
        status.horizon = weir_states_timer_horizon(stage->head->call.states, weir_slice_timers(stage));
    return status;
}

weir_time weir_task_next_timer(const weir_task *task) {
    weir_time next = WEIR_TIME_MAX;
    for (uint32_t i = 1; i < task->plan->stage_count; i++) {
        const weir_operator *head = task->stages[i].head;
        if (task->stages[i].has_rows && head->node->info.processing_timers)
            next = weir_int64_min(next, weir_states_next_timer(head->call.states, WEIR_PROCESSING_TIME));
    }
    return next;
}

static weir_time next_expiry(const weir_call *call) {
    weir_time in_event_time = weir_states_next_expiry(call->states, WEIR_EVENT_TIME);
    if (in_event_time != WEIR_TIME_MAX && in_event_time <= call->expiry_watermark) return WEIR_TIME_MIN;
    return weir_states_next_expiry(call->states, WEIR_PROCESSING_TIME);
}

/* Returns when to look again. */
static weir_time watch_room(weir_task *task) {
    const weir_environment *environment = task->workspace.environment;
    if (!environment->keeps_room) return WEIR_TIME_MAX;
    uint64_t keys = 0;
    for (uint32_t i = 1; i < task->plan->stage_count; i++)
        if (task->stages[i].has_rows) keys += weir_states_key_count(task->stages[i].head->call.states);
    int64_t now_us = weir_clock_steady_us(&environment->clock);
    bool has_dipped = keys < task->peak_keys / 4 * 3,
         keeps = has_dipped && now_us - task->near_peak_us < ROOM_KEPT_MS * 1000;
    if (!has_dipped) task->near_peak_us = now_us;
    if (keys > task->peak_keys || (has_dipped && !keeps && keys > task->last_keys)) task->peak_keys = keys;
    task->last_keys = keys;
    weir_store_keep_room(task->workspace.store, keeps);
    return keeps ? weir_time_add(weir_clock_now(&environment->clock), ROOM_KEPT_MS / 4) : WEIR_TIME_MAX;
}

weir_status weir_task_tidy(weir_task *task, weir_time *again_at, weir_error *err) {
    weir_status status = WEIR_OK;
    *again_at = WEIR_TIME_MAX;
    for (uint32_t i = 1; status == WEIR_OK && i < task->plan->stage_count; i++) {
        if (!task->stages[i].has_rows) continue;
        weir_call *call = weir_call_of(weir_operator_context(task->stages[i].head));
        /* Expiry keeps up with any rate of new keys. */
        uint64_t records = task->stages[i].head->records_in;
        size_t budget = EXPIRY_SLICE_ROWS + 2 * (records - task->stages[i].records_at_expiry);
        task->stages[i].records_at_expiry = records;
        if (next_expiry(call) <= call->now) status = weir_states_expire(call->states, budget, err);
        *again_at = weir_int64_min(*again_at, next_expiry(call));
    }
    bool more = false;
    *again_at = weir_int64_min(*again_at, watch_room(task));
    if (status == WEIR_OK) status = weir_store_tidy(task->workspace.store, &more, err);
    weir_duration interval = weir_store_tidy_interval(task->workspace.store);
    if (interval != 0)
        *again_at =
            weir_int64_min(*again_at, weir_time_add(weir_clock_now(&task->workspace.environment->clock), interval));
    if (more) *again_at = WEIR_TIME_MIN;
    return status;
}

/* Snapshots */

static weir_status save_operators(weir_task *task, weir_error *err) {
    for (uint32_t i = 0; i < task->job->node_count; i++) {
        weir_operator *op = &task->operators[i];
        if (!is_instance(task, op->node) || !weir_node_is_saved(op->node)) continue;
        weir_operator_context(op); /* A savepoint leaves out what has expired by now. */
        if (task->barrier.request.is_savepoint && weir_node_has_keyed_state(op->node) &&
            weir_states_purge(op->call.states, err) != WEIR_OK)
            return err->status;
        weir_operator_info *info = weir_operator_save(op, task->share, err);
        if (info == NULL) return err->status;
        const weir_stage *stage = &task->stages[op->node->stage];
        if (stage->head != op || !weir_node_uses_event_time(op->node)) continue;
        info->watermark = op->call.watermark;
        info->advancing = stage->advancing;
    }
    return WEIR_OK;
}

weir_status weir_barrier_manifest(const weir_environment *environment, const weir_barrier *barrier, weir_manifest **out,
                                  weir_error *err) {
    weir_status status = weir_manifest_new(out, err);
    if (status != WEIR_OK) return status;
    weir_manifest *manifest = *out;
    manifest->id = barrier->request.id;
    manifest->is_savepoint = barrier->request.is_savepoint;
    manifest->created = weir_clock_now(&environment->clock);
    manifest->job_name = environment->plan->job->definition->name;
    manifest->lineage = environment->lineage;
    manifest->key_groups = environment->key_groups;
    manifest->parallelism = environment->plan->parallelism;
    return WEIR_OK;
}

weir_status weir_task_barrier(weir_task *task, const weir_barrier *barrier, weir_error *err) {
    task->barrier = *barrier;
    task->workspace.checkpoint_is_last = barrier->is_last || barrier->request.is_savepoint;
    weir_status status = weir_manifest_new(&task->share, err);
    for (uint32_t i = 0; status == WEIR_OK && !barrier->repeats && i < task->job->node_count; i++)
        status = weir_operator_notify(&task->operators[i], task->job->nodes[i]->sink.prepare, barrier->request.id, err);
    if (status != WEIR_OK) return status;
    weir_deferrals_mark(task->workspace.deferrals);
    task->store_is_done = barrier->request.storage == NULL;
    if (task->store_is_done) return WEIR_OK;
    status = save_operators(task, err);
    if (status == WEIR_OK) status = weir_store_snapshot_begin(task->workspace.store, &barrier->request, err);
    task->store_is_writing = status == WEIR_OK;
    return status;
}

weir_status weir_task_snapshot_step(weir_task *task, weir_progress *progress, const weir_manifest **share,
                                    weir_error *err) {
    if (!task->store_is_done) {
        task->snapshot_error.status =
            weir_store_snapshot_step(task->workspace.store, task->share, progress, &task->snapshot_error);
        task->store_is_done = task->snapshot_error.status != WEIR_OK || *progress == WEIR_PROGRESS_DONE;
        if (!task->store_is_done) return WEIR_OK;
    }
    /* Even a failed snapshot waits for the mark, as there can be only one. */
    *progress = weir_deferrals_passed(task->workspace.deferrals) ? WEIR_PROGRESS_DONE : WEIR_PROGRESS_WAITING;
    *share = task->share;
    if (*progress != WEIR_PROGRESS_DONE) return WEIR_OK;
    if (task->snapshot_error.status == WEIR_OK) return weir_deferrals_check(task->workspace.deferrals, err);
    *err = task->snapshot_error;
    task->snapshot_error.status = WEIR_OK;
    return err->status;
}

const weir_manifest *weir_task_share(const weir_task *task) {
    return task->share;
}

weir_status weir_task_commit(weir_task *task, uint64_t id, weir_error *err) {
    return commit(task, id, false, err);
}

/* Looking in */

weir_status weir_task_enter(weir_task *task, const weir_node *node, const weir_hashed_key *key, weir_context **out,
                            weir_error *err) {
    *out = weir_operator_context(&task->operators[node->index]);
    weir_call *call = weir_call_of(*out);
    if (key == NULL) return WEIR_OK;
    weir_row *row;
    weir_status status = weir_states_pin(call->states, key, sizeof *key, 1, &row, err);
    if (status != WEIR_OK) return status;
    weir_states_set_keyed(call->states, true);
    weir_states_enter(call, key, row);
    return WEIR_OK;
}

weir_status weir_task_leave(weir_task *task, weir_context *ctx, weir_error *err) {
    weir_call *call = weir_call_of(ctx);
    if (call->key != NULL) {
        weir_states_leave(call);
        weir_states_set_keyed(call->states, false);
        call->key = NULL;
    }
    weir_status status = weir_store_release(task->workspace.store, err);
    return status == WEIR_OK ? weir_operator_outcome(weir_operator_of(ctx), err) : status;
}

weir_task_stats weir_task_measure(const weir_task *task) {
    weir_task_stats stats = {.store = weir_store_measure(task->workspace.store)};
    for (uint32_t i = 0; i < task->job->node_count; i++) {
        const weir_operator *op = &task->operators[i];
        stats.backlog = WEIR_MAX(stats.backlog, op->backlog);
        if (op->node->kind == WEIR_NODE_SOURCE) stats.records_read += op->records_in;
        if (op->node->kind == WEIR_NODE_SINK && op->node != task->job->rejects) stats.records_written += op->records_in;
        if (runs_here(task, op->node) && weir_node_has_keyed_state(op->node))
            stats.keys += weir_states_key_count(op->call.states);
    }
    return stats;
}

weir_disk_stats weir_task_measure_disk(const weir_task *task) {
    return weir_store_measure_disk(task->workspace.store);
}

void weir_task_read(weir_task *task, weir_reading *readings) {
    for (uint32_t i = 0; i < task->job->node_count; i++) {
        weir_operator *op = &task->operators[i];
        if (op->node == NULL) { /* A host runs it elsewhere. */
            readings[i].instances = 0;
            continue;
        }
        const weir_stage *stage = &task->stages[op->node->stage];
        weir_operator_read(op, stage->runs_started, &readings[i]);
        readings[i].backpressured_us = stage->backpressured_us;
    }
}

void weir_task_note_backpressure(weir_task *task, uint32_t stage, int64_t taken_us) {
    for (uint32_t i = 0; i < stage; i++) task->stages[i].backpressured_us += (uint64_t)taken_us;
}

int64_t weir_task_last_run_us(const weir_task *task) {
    return task->last_run_us;
}

const weir_operator *weir_task_operator(const weir_task *task, const weir_node *node) {
    return &task->operators[node->index];
}

void weir_task_locate(weir_task *task, const weir_chunk *chunk, size_t number, weir_buf *place, weir_buf *text) {
    weir_chunk_locate(chunk, &task->operators[task->job->sources[chunk->source]->index], number, place, text);
    weir_arena_rewind(&task->workspace.scratch);
}

bool weir_task_describe_position(const weir_task *task, weir_buf *out) {
    const weir_stage *stage = task->running;
    if (stage == NULL || (stage->index == 0 ? stage->position == 0 : stage->cause == NULL)) return false;
    weir_buf text = {.failed = true}; /* It is not wanted, and so takes no memory. */
    if (stage->index != 0) weir_buf_printf(out, "operator '%s' at ", weir_node_name(stage->head->node));
    weir_stage_locate(stage, out, &text);
    return true;
}
