/* A job's own function builds new states from retired ones. */
#include "base/error.h"
#include "record/text.h"
#include "snapshot/compatibility.h"
#include "state/walk.h"

typedef struct migration {
    weir_states *states;
    weir_hook *migrate;
    uint32_t slots; /* Of the retired keyed states. */
} migration;

static bool has_retired_state(void *context) {
    const migration *job = context;
    return (((const weir_row *)job->states->call->context.row)->present & job->slots) != 0;
}

static weir_status blame(const weir_states *states, weir_error *err) {
    weir_call *call = states->call;
    const weir_type *type = states->info->key_type;
    void *key = call->key != NULL ? weir_arena_alloc(call->scratch, type->size) : NULL;
    weir_buf place = {0};
    weir_buf_printf(&place, "operator '%s'", states->info->uid);
    if (key != NULL && weir_key_decode(type, weir_key_bytes(&call->key->key), call->scratch, key)) {
        weir_buf_printf(&place, " for key ");
        weir_value_print(type, key, &place);
    }
    weir_status status = call->error->status == WEIR_BAD_RECORD ? WEIR_REFUSED : call->error->status;
    weir_fail(err, status, "the migration of %.*s failed, and the snapshot is unchanged: %s", (int)place.size,
              (const char *)place.data, call->error->message);
    weir_buf_destroy(&place);
    return status;
}

static weir_status migrate_one(void *context, weir_error *err) {
    const migration *job = context;
    weir_states *states = job->states;
    weir_context *ctx = &states->call->context;
    weir_part *const end = states->parts + states->info->state_count;
    bool holds_any = false;
    for (const weir_part *part = states->parts; part < end; part++)
        holds_any |= part->declared->retired && !weir_is_empty(ctx, part->declared);
    if (holds_any) job->migrate(ctx);
    for (weir_part *part = states->parts; part < end; part++)
        if (part->declared->retired) weir_part_clear(part);
    weir_status status = ctx->failed ? blame(states, err) : WEIR_OK;
    weir_arena_reset(states->call->scratch);
    return status;
}

weir_status weir_states_migrate(weir_states *states, const weir_operator_info *saved, weir_hook *migrate,
                                weir_error *err) {
    migration job = {.states = states, .migrate = migrate};
    bool needed = false, was_keyed = states->in_keyed_call;
    for (const weir_part *part = states->parts; part < states->parts + states->info->state_count; part++) {
        const weir_state_info *old = part->declared->retired ? weir_saved_state(saved, part->form.info) : NULL;
        if (old == NULL || old->retired) continue;
        needed = true;
        job.slots |= part->form.keyed ? part->bit : 0;
    }
    if (!needed) return WEIR_OK;
    states->migrating = true;
    states->call->broadcast_is_writable = job.slots == 0;
    weir_states_set_keyed(states, job.slots != 0);
    weir_status status =
        job.slots != 0 ? weir_walk_keys(states, has_retired_state, migrate_one, &job, err) : migrate_one(&job, err);
    weir_states_set_keyed(states, was_keyed);
    states->migrating = states->call->broadcast_is_writable = false;
    return status;
}
