#include "support/state_rig.h"

#include <stdio.h>

#include "base/hash.h"
#include "snapshot/sorted/local_dir.h"
#include "state/part.h"
#include "support/check.h"

static void set_clocks(const state_rig *rig, weir_call *call) {
    call->now = rig->now;
    call->watermark = call->expiry_watermark = rig->watermark;
    call->timestamp = rig->timestamp;
}

static void describe(state_rig *rig) {
    uint32_t count = 0;
    for (const weir_state *state; (state = rig->states[count]) != NULL; count++)
        rig->described[count] = (weir_state_info){.name = state->name,
                                                  .formerly = state->formerly,
                                                  .kind = state->kind,
                                                  .type = state->type,
                                                  .key_type = state->key_type,
                                                  .ttl = state->ttl,
                                                  .ttl_clock = state->ttl_clock};
    rig->info = (weir_operator_info){.uid = "op",
                                     .key = "name",
                                     .key_type = WEIR_TYPE(string),
                                     .event_timers = true,
                                     .processing_timers = true,
                                     .states = rig->described,
                                     .state_count = count};
}

void rig_open(state_rig *rig, uint32_t count) {
    weir_error *err = &rig->error;
    if (rig->storage == NULL) assert_ok(weir_memory_storage_new(&rig->storage, err), err);
    if (rig->backend == WEIR_BACKEND_ROCKSDB) assert_ok(weir_local_dir_open(NULL, NULL, NULL, &rig->local, err), err);
    describe(rig);
    rig->count = count;
    for (uint32_t i = 0; i < count; i++) {
        rig_instance *one = &rig->instances[i];
        *one = (rig_instance){.call = {.scratch = &rig->scratch, .error = err, .broadcast_is_writable = true}};
        set_clocks(rig, &one->call);
        weir_store_options options = {.backend = rig->backend,
                                      .subtask = i,
                                      .key_groups = RIG_KEY_GROUPS,
                                      .range = weir_groups_of(i, RIG_KEY_GROUPS, count),
                                      .tracks_changes = true,
                                      .executor = weir_inline_executor(),
                                      .memory_bytes = rig->backend == WEIR_BACKEND_ROCKSDB ? 256 << 20 : 0,
                                      .stores = count,
                                      .local = rig->local,
                                      .cache_bytes = rig->cache_bytes != 0 ? rig->cache_bytes : 16 << 10};
        assert_ok(weir_store_new(&options, &one->store, err), err);
        weir_states_spec spec = {&rig->info, rig->states, rig->undoable};
        assert_ok(weir_states_new(one->store, &spec, &one->call, &one->states, err), err);
        const weir_manifest *saved = rig->saved.manifest;
        if (saved == NULL) continue;
        weir_states_restore restore = {&rig->saved, weir_manifest_find(saved, "op"), !saved->is_savepoint, i, count};
        assert_ok(weir_states_load(one->states, &restore, err), err);
    }
}

void rig_crash(state_rig *rig) {
    for (; rig->count > 0; rig->count--) {
        weir_states_free(rig->instances[rig->count - 1].states);
        weir_store_free(rig->instances[rig->count - 1].store);
    }
    weir_local_dir_free(rig->local, false);
    rig->local = NULL;
}

void rig_destroy(state_rig *rig) {
    rig_crash(rig);
    weir_manifest_free(rig->saved.manifest);
    weir_storage_free(rig->storage);
    weir_arena_destroy(&rig->scratch);
}

static weir_context *start_call(state_rig *rig, rig_instance *one, weir_row *row) {
    rig->entered = one;
    set_clocks(rig, &one->call);
    weir_states_enter(&one->call, &rig->key, row);
    if (rig->undoable) weir_states_begin(one->states);
    return &one->call.context;
}

weir_context *rig_enter(state_rig *rig, const char *key) {
    snprintf(rig->key_text, sizeof rig->key_text, "%s", key);
    weir_bytes bytes = weir_string_bytes(weir_text(rig->key_text));
    rig->key = (weir_hashed_key){weir_key_pack(bytes), weir_hash(bytes)};
    uint32_t group = weir_key_group(rig->key.hash, RIG_KEY_GROUPS);
    rig_instance *one = &rig->instances[weir_group_owner(group, RIG_KEY_GROUPS, rig->count)];
    weir_row *row;
    assert_ok(weir_states_pin(one->states, &rig->key, sizeof rig->key, 1, &row, &rig->error), &rig->error);
    return start_call(rig, one, row);
}

static void end_call(state_rig *rig) {
    weir_states_leave(&rig->entered->call);
    assert_ok(weir_store_release(rig->entered->store, &rig->error), &rig->error);
    weir_arena_reset(&rig->scratch);
}

void rig_leave(state_rig *rig) {
    if (weir_failed(&rig->entered->call.context)) fail_msg("%s", rig->error.message);
    if (rig->undoable) weir_states_keep(rig->entered->states);
    end_call(rig);
}

void rig_reject(state_rig *rig) {
    if (rig->undoable) weir_states_undo(rig->entered->states);
    rig->entered->call.context.failed = false;
    end_call(rig);
}

weir_context *rig_fire(state_rig *rig, uint32_t instance, weir_time_domain domain, weir_time limit, weir_time *due) {
    rig_instance *one = &rig->instances[instance];
    if (weir_states_next_timer(one->states, domain) > limit) return NULL;
    weir_due_timer timer;
    weir_timer_rank rank = {limit, UINT64_MAX};
    assert_ok(weir_states_pop_timer(one->states, domain, rank, &timer, &rig->error), &rig->error);
    if (timer.row == NULL) {
        assert_ok(weir_store_release(one->store, &rig->error), &rig->error);
        return NULL;
    }
    *due = timer.time;
    rig->key = timer.key;
    return start_call(rig, one, timer.row);
}

void rig_expire(state_rig *rig, size_t budget) {
    for (rig_instance *one = rig->instances; one < rig->instances + rig->count; one++) {
        set_clocks(rig, &one->call);
        if (weir_states_next_expiry(one->states, WEIR_PROCESSING_TIME) <= rig->now ||
            weir_states_next_expiry(one->states, WEIR_EVENT_TIME) <= rig->watermark)
            assert_ok(weir_states_expire(one->states, budget, &rig->error), &rig->error);
    }
}

static uint64_t save_instance(state_rig *rig, uint32_t subtask, weir_manifest *manifest) {
    weir_error *err = &rig->error;
    rig_instance *one = &rig->instances[subtask];
    weir_buf bytes = {0};
    assert_ok(weir_states_save_instance(one->states, &bytes, err), err);
    weir_instance_info instance = {subtask, {weir_arena_copy(&manifest->arena, bytes.data, bytes.size), bytes.size}};
    weir_operator_info *info = weir_manifest_add(manifest, &rig->info);
    if (bytes.size != 0) assert_true(weir_vector_push(&info->instances, instance));
    weir_buf_destroy(&bytes);

    weir_snapshot_request request = {
        .id = manifest->id, .storage = rig->storage, .is_savepoint = manifest->is_savepoint};
    assert_ok(weir_store_snapshot_begin(one->store, &request, err), err);
    for (weir_progress progress = WEIR_PROGRESS_MORE; progress != WEIR_PROGRESS_DONE;)
        assert_ok(weir_store_snapshot_step(one->store, manifest, &progress, err), err);
    weir_store_snapshot_end(one->store, true);
    return weir_store_measure(one->store).snapshot_bytes;
}

uint64_t rig_snapshot(state_rig *rig, bool is_savepoint) {
    weir_manifest *manifest;
    assert_ok(weir_manifest_new(&manifest, &rig->error), &rig->error);
    manifest->id = ++rig->last_id;
    manifest->is_savepoint = is_savepoint;
    manifest->key_groups = RIG_KEY_GROUPS;
    manifest->parallelism = rig->count;
    if (is_savepoint) rig_expire(rig, SIZE_MAX);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < rig->count; i++) bytes += save_instance(rig, i, manifest);
    weir_manifest_free(rig->saved.manifest);
    rig->saved = (weir_snapshot){.manifest = manifest, .storage = rig->storage, .location = "the test's snapshot"};
    return bytes;
}

uint64_t rig_keys(const state_rig *rig) {
    uint64_t keys = 0;
    for (uint32_t i = 0; i < rig->count; i++) keys += weir_states_key_count(rig->instances[i].states);
    return keys;
}

uint64_t rig_pages(const state_rig *rig) {
    uint64_t pages = 0;
    for (uint32_t i = 0; i < rig->count; i++) {
        const weir_states *states = rig->instances[i].states;
        for (const weir_part *part = states->parts; part < states->parts + states->layout.count; part++)
            if (part->form.keyed && part->pages != NULL) pages += weir_table_count(part->pages);
    }
    return pages;
}

uint64_t rig_appointments(const state_rig *rig) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < rig->count * 2; i++) {
        const weir_states *states = rig->instances[i / 2].states;
        count += states->timer_queues[i % 2].agenda.count + states->expiry_queues[i % 2].agenda.count;
    }
    return count;
}
