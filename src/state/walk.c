#include "state/walk.h"

#include "base/error.h"
#include "base/hash.h"

typedef struct search {
    weir_call *call;
    weir_key_test *wanted;
    void *context;
    weir_buf keys; /* Each is sized. Rows cannot be changed while the table is walked. */
} search;

static weir_status note_key(void *context, weir_row *row, weir_error *err) {
    search *found = context;
    found->call->context.row = (uint8_t *)row;
    if (found->wanted(found->context)) weir_put_sized(&found->keys, weir_key_bytes(&row->key));
    return found->keys.failed ? weir_out_of_memory(err) : WEIR_OK;
}

weir_status weir_walk_keys(weir_states *states, weir_key_test *wanted, weir_key_change *change, void *context,
                           weir_error *err) {
    search found = {.call = states->call, .wanted = wanted, .context = context};
    weir_status status = weir_table_each(states->head.table, note_key, &found, err);
    for (weir_reader rest = weir_reader_of(weir_buf_bytes(&found.keys)); status == WEIR_OK && rest.left != 0;) {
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
            status = change(context, err);
            weir_states_leave(states->call);
        }
        states->call->key = NULL;
        if (status == WEIR_OK) status = weir_store_release(states->store, err);
    }
    weir_buf_destroy(&found.keys);
    return status;
}

typedef struct census {
    uint32_t slots;
    uint64_t keys;
} census;

static weir_status count_key(void *context, weir_row *row, WEIR_UNUSED weir_error *err) {
    census *so_far = context;
    so_far->keys += (row->present & so_far->slots) != 0;
    return WEIR_OK;
}

weir_status weir_states_count_waiting(weir_states *states, const weir_state *state, uint64_t *keys, weir_error *err) {
    census all = {0};
    if (weir_states_next_timer(states, WEIR_PROCESSING_TIME) != WEIR_TIME_MAX)
        all.slots = states->timers[WEIR_PROCESSING_TIME]->bit;
    for (const weir_part *part = states->parts; part < states->parts + states->info->state_count; part++)
        if (part->declared == state) all.slots |= part->bit;
    weir_status status = all.slots != 0 ? weir_table_each(states->head.table, count_key, &all, err) : WEIR_OK;
    *keys += all.keys;
    return status;
}
