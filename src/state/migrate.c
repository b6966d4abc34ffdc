/* A job's own function builds new states from retired ones. */
#include "base/error.h"
#include "base/hash.h"
#include "record/text.h"
#include "snapshot/compatibility.h"
#include "state/part.h"

typedef struct migration {
    weir_states *states;
    weir_hook *migrate;
    uint32_t slots; /* Of the retired keyed states. */
    weir_buf keys;  /* Each is sized. Rows cannot be changed while the table is walked. */
} migration;

static weir_status note_key(void *context, weir_row *row, weir_error *err) {
    migration *job = context;
    if ((row->present & job->slots) != 0) weir_put_sized(&job->keys, weir_key_bytes(&row->key));
    return job->keys.failed ? weir_out_of_memory(err) : WEIR_OK;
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

static weir_status migrate_one(const migration *job, weir_error *err) {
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

static weir_status migrate_keys(migration *job, weir_error *err) {
    weir_states *states = job->states;
    weir_status status = weir_table_each(states->head.table, note_key, job, err);
    for (weir_reader rest = weir_reader_of(weir_buf_bytes(&job->keys)); status == WEIR_OK && rest.left != 0;) {
        weir_hashed_key keys[WEIR_PIN_MAX];
        weir_row *rows[WEIR_PIN_MAX];
        size_t count = 0;
        for (; count < WEIR_PIN_MAX && rest.left != 0; count++) {
            weir_bytes bytes = weir_take_sized(&rest);
            keys[count] = (weir_hashed_key){weir_key_pack(bytes), weir_hash(bytes)};
        }
        status = weir_states_pin(states, keys, sizeof keys[0], count, rows, err);
        for (size_t i = 0; status == WEIR_OK && i < count; i++) {
            weir_states_enter(states->call, &keys[i], rows[i]);
            status = migrate_one(job, err);
            weir_states_leave(states->call);
        }
        states->call->key = NULL;
        if (status == WEIR_OK) status = weir_store_release(states->store, err);
    }
    weir_buf_destroy(&job->keys);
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
    weir_status status = job.slots != 0 ? migrate_keys(&job, err) : migrate_one(&job, err);
    weir_states_set_keyed(states, was_keyed);
    states->migrating = states->call->broadcast_is_writable = false;
    return status;
}
