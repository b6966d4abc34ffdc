/* Making an operator's parts, and their tables. */
#include "base/error.h"
#include "record/type.h"
#include "state/queue.h"

enum { CACHE_LINE = 64, PREFETCHED_MAX = 512 };

static void describe_ttl(weir_part *part) {
    weir_call *call = part->states->call;
    const weir_state_info *info = part->form.info;
    bool by_event = info->ttl_clock == WEIR_EVENT_TIME;
    part->ttl = info->ttl;
    part->stamp_clock = by_event ? &call->timestamp : &call->now;
    part->expiry_clock = by_event ? &call->expiry_watermark : &call->now;
    if (part->declared == NULL) return;
    part->refresh_on_read = part->declared->refresh_on_read;
    part->return_expired = part->declared->return_expired;
    part->keep_expired = part->declared->keep_expired;
    if (!part->keep_expired) part->expiry = &part->states->expiry_queues[by_event];
}

static void describe_parts(weir_states *states, const weir_states_spec *spec) {
    for (uint32_t i = 0; i < states->layout.count; i++) {
        const weir_form *form = &states->layout.forms[i];
        weir_part *part = &states->parts[i];
        *part = (weir_part){.form = *form,
                            .states = states,
                            .row = form->keyed ? &states->call->context.row : &states->instance_row,
                            .changed = form->keyed ? &states->call->context.changed : &states->instance_changed,
                            .bit = 1U << form->slot};
        if (form->info == NULL) continue;
        part->declared = spec->states != NULL ? spec->states[i] : NULL;
        part->plain = weir_type_is_plain(form->info->type);
        part->has_strings = weir_type_has_strings(form->info->type);
        if (form->info->ttl != 0) describe_ttl(part);
    }
    for (int domain = 0; domain < 2; domain++) {
        uint32_t first = states->layout.timers[domain];
        states->timers[domain] = first < WEIR_SLOTS_MAX ? &states->parts[first] : NULL;
        states->head.next_timer[domain] = WEIR_TIME_MAX;
    }
}

static weir_status make_tables(weir_states *states, weir_store *store, bool keyed, uint32_t transient_size,
                               weir_table **table, weir_error *err) {
    const weir_slots *slots = keyed ? &states->layout.keyed : &states->layout.instance;
    const char *uid = states->info->uid != NULL ? states->info->uid : "";
    weir_status status = weir_table_new(
        store, &(weir_table_spec){uid, "", slots->items, slots->count, transient_size, false}, table, err);
    for (weir_part *part = states->parts; status == WEIR_OK && part < states->parts + states->layout.count; part++) {
        if (part->form.keyed != keyed) continue;
        part->table = *table;
        part->offset = weir_table_offset(*table, part->form.slot);
        if (keyed && slots->items[part->form.slot].size == 0) states->blob_offsets[states->blob_count++] = part->offset;
        if (part->form.container == WEIR_CELL) continue;
        uint32_t undo_mark = states->undoable ? sizeof(uint64_t) : 0;
        weir_table_spec pages = {uid, part->form.name, &weir_page_slot, 1, undo_mark, true};
        status = weir_table_new(store, &pages, &part->pages, err);
        if (status == WEIR_OK) part->page_offset = weir_table_offset(part->pages, 0);
    }
    return status;
}

static weir_status make_keyed(weir_states *states, bool queued, weir_error *err) {
    weir_queue *queues[4];
    uint32_t count = 0;
    for (int domain = 0; queued && domain < 2; domain++) {
        bool expires = false;
        for (uint32_t i = 0; i < states->layout.count; i++)
            expires |= states->parts[i].expiry == &states->expiry_queues[domain];
        if (expires) queues[count++] = &states->expiry_queues[domain];
        if (states->timers[domain] != NULL) queues[count++] = &states->timer_queues[domain];
    }
    weir_status status = make_tables(states, states->store, true, count * sizeof(uint64_t), &states->head.table, err);
    if (status != WEIR_OK) return status;
    uint32_t transient = weir_table_offset(states->head.table, states->layout.keyed.count);
    for (uint32_t i = 0; i < count; i++) {
        queues[i]->mark_offset = transient + i * sizeof(uint64_t);
        queues[i]->agenda.overflow = weir_store_overflow(states->store);
    }
    if (!states->undoable) return WEIR_OK;
    states->undo.row_size = transient;
    states->undo.row_before = malloc(transient);
    return states->undo.row_before != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status make_instance(weir_states *states, weir_error *err) {
    weir_store_options options = {.backend = WEIR_BACKEND_HEAP, .key_groups = 1, .range = {0, 1}};
    weir_status status = weir_store_new(&options, &states->instance_store, err);
    if (status == WEIR_OK) status = make_tables(states, states->instance_store, false, 0, &states->instance_table, err);
    return status != WEIR_OK ? status : weir_states_status(states, weir_instance_release(states), err);
}

weir_status weir_states_new(weir_store *store, const weir_states_spec *spec, weir_call *call, weir_states **out,
                            weir_error *err) {
    *out = NULL;
    weir_states *states = calloc(1, sizeof *states);
    if (states == NULL) return weir_out_of_memory(err);
    states->call = call;
    states->store = store;
    states->info = spec->info;
    states->undoable = spec->undoable;
    weir_status status = weir_layout_init(&states->layout, spec->info, err);
    if (status == WEIR_OK) describe_parts(states, spec);
    bool is_tool = spec->states == NULL && spec->info->state_count != 0;
    if (status == WEIR_OK && spec->info->key_type != NULL && store != NULL) status = make_keyed(states, !is_tool, err);
    if (status == WEIR_OK && states->layout.instance.count != 0) status = make_instance(states, err);
    if (status != WEIR_OK) {
        weir_states_free(states);
        return status;
    }
    call->states = states;
    weir_states_set_keyed(states, true);
    *out = states;
    return WEIR_OK;
}

void weir_states_free(weir_states *states) {
    if (states == NULL) return;
    weir_states_keep(states);
    free(states->undo.steps.items);
    free(states->undo.row_before);
    for (int domain = 0; domain < 2; domain++) {
        weir_agenda_destroy(&states->timer_queues[domain].agenda);
        weir_agenda_destroy(&states->expiry_queues[domain].agenda);
    }
    weir_buf_destroy(&states->key_bytes);
    weir_buf_destroy(&states->value_bytes);
    weir_buf_destroy(&states->page_key);
    weir_store_free(states->instance_store);
    free(states);
}

void weir_states_set_keyed(weir_states *states, bool keyed) {
    weir_context *ctx = &states->call->context;
    states->in_keyed_call = keyed = keyed && states->head.table != NULL;
    for (weir_part *part = states->parts; part < states->parts + states->info->state_count; part++) {
        if (part->declared == NULL || !part->form.keyed || part->declared->retired) continue;
        const weir_state *state = keyed ? part->declared : NULL;
        unsigned hint = part->declared->hint % WEIR_DIRECT_SLOTS;
        states->by_hint[hint] = keyed ? part : NULL;
        weir_state_kind kind = part->declared->kind;
        if (!part->plain || (kind != WEIR_STATE_VALUE && kind != WEIR_STATE_REDUCING)) continue;
        if (part->ttl == 0)
            ctx->direct[hint] = (struct weir_direct_slot){state, part->offset, part->bit};
        else if (!part->refresh_on_read)
            ctx->stamped[hint] =
                (struct weir_stamped_slot){state, part->stamp_clock, part->expiry_clock, part->offset, part->bit};
    }
}

static void prefetch_blobs(const weir_states *states, weir_row *const *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (uint32_t slot = 0; slot < states->blob_count; slot++) {
            const weir_blob *blob = (const weir_blob *)((const uint8_t *)rows[i] + states->blob_offsets[slot]);
            if (blob->size == 0) continue;
            uint32_t size = WEIR_MIN(blob->size, (uint32_t)PREFETCHED_MAX);
            for (uint32_t at = 0; at < size; at += CACHE_LINE) __builtin_prefetch(blob->data + at);
            __builtin_prefetch(blob->data + blob->size);
        }
    }
}

weir_status weir_states_pin(weir_states *states, const weir_hashed_key *keys, size_t stride, size_t count,
                            weir_row **rows, weir_error *err) {
    weir_status status = weir_table_pin_all(states->head.table, keys, stride, count, rows, err);
    if (status == WEIR_OK && states->blob_count != 0) prefetch_blobs(states, rows, count);
    return status;
}

uint64_t weir_states_key_count(const weir_states *states) {
    return states->head.table != NULL ? weir_table_count(states->head.table) : 0;
}

weir_table *weir_states_table(const weir_states *states) {
    return states->head.table;
}
