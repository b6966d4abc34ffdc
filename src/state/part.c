/* What all kinds of state share. */
#include "state/part.h"

#include "base/error.h"
#include "record/type.h"
#include "state/cell.h"
#include "state/list.h"
#include "state/map.h"
#include "state/tree.h"

enum { INSTANCE_PINS_MAX = 4096 };

bool weir_states_failed(weir_states *states) {
    if (states->call->error != NULL) *states->call->error = states->error;
    states->call->context.failed = true;
    return false;
}

bool weir_states_out_of_memory(weir_states *states) {
    weir_out_of_memory(&states->error);
    return weir_states_failed(states);
}

bool weir_part_damaged(weir_part *part) {
    weir_fail(&part->states->error, WEIR_CORRUPT,
              "state '%s' of operator '%s' is damaged; restore from an earlier checkpoint or a savepoint",
              part->form.name, part->states->info->uid);
    return weir_states_failed(part->states);
}

static weir_part *misused(weir_context *ctx, const weir_state *state, const char *problem) {
    weir_fail_job(ctx, WEIR_USAGE, "%s:%d: state '%s' %s", state->site.file, state->site.line, state->name, problem);
    return NULL;
}

weir_part *weir_part_search(weir_context *ctx, const weir_state *state, unsigned use) {
    weir_call *call = weir_call_of(ctx);
    weir_states *states = call->states;
    weir_part *part = NULL;
    for (uint32_t i = 0; states != NULL && part == NULL && i < states->info->state_count; i++)
        if (states->parts[i].declared == state) part = &states->parts[i];
    if (part == NULL) return misused(ctx, state, "is used by an operator that does not list it; add it to .state");
    if ((use >> part->form.container & 1) == 0) return misused(ctx, state, "is used with a call for another kind");
    if (state->retired && !states->migrating) return misused(ctx, state, "is retired, so only .migrate may use it");
    if (part->form.keyed && !weir_states_has_key(states))
        return misused(ctx, state,
                       "belongs to a key, and open, close and broadcast records have none; use operator state there");
    if (state->kind == WEIR_STATE_BROADCAST && (use & WEIR_USE_WRITE) != 0 && !call->broadcast_is_writable)
        return misused(ctx, state,
                       "must stay the same in every instance; change it only in the broadcast stream's function");
    if (states->instance_pins > INSTANCE_PINS_MAX && states->undo.steps.count == 0 && !weir_instance_release(states))
        return NULL;
    return part;
}

bool weir_part_encode_slowly(weir_part *part, const void *value, weir_bytes *out) {
    weir_buf *bytes = &part->states->value_bytes;
    bytes->size = 0;
    weir_value_encode(part->form.info->type, value, bytes);
    *out = weir_buf_bytes(bytes);
    if (bytes->failed) return weir_states_out_of_memory(part->states);
    if (bytes->size <= WEIR_STATE_VALUE_MAX) return true;
    weir_reject(&part->states->call->context,
                "a value of %zu bytes for state '%s' is over the limit of 256 MiB; keep it as a list or map of pieces",
                bytes->size, part->form.name);
    weir_buf_destroy(bytes);
    return false;
}

bool weir_part_decode_slowly(weir_part *part, weir_bytes bytes, void *value) {
    if (part->has_strings) {
        bytes.data = weir_arena_copy(part->states->call->scratch, bytes.data, bytes.size);
        if (bytes.data == NULL) return weir_states_out_of_memory(part->states);
    }
    weir_reader reader = weir_reader_of(bytes);
    weir_value_decode(part->form.info->type, &reader, value);
    return !reader.failed || weir_part_damaged(part);
}

bool weir_part_clear(weir_part *part) {
    if (!weir_part_present(part)) return true;
    if (part->form.container == WEIR_CELL) return weir_cell_clear(part);
    return part->form.container == WEIR_LIST ? weir_list_clear(part) : weir_tree_clear(part);
}

bool weir_part_write(weir_part *part, const weir_item *item) {
    if (part->form.value_size != 0 && item->value.size != part->form.value_size) return weir_part_damaged(part);
    weir_item stamped = {item->key, item->value, WEIR_MAX(item->stamp, WEIR_TIME_MIN + 1)};
    if (part->form.container == WEIR_CELL) return weir_cell_set(part, stamped.value, stamped.stamp);
    if (part->form.container == WEIR_LIST) return weir_list_append(part, stamped.value, stamped.stamp);
    return weir_tree_put(part, &stamped);
}

weir_status weir_part_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err) {
    if (!weir_part_present(part)) return WEIR_OK;
    if (part->form.container == WEIR_LIST) return weir_list_read(part, visit, context, err);
    if (part->form.container == WEIR_TREE) return weir_tree_read(part, visit, context, err);
    weir_item item = weir_cell_get(part);
    return visit(context, &item, err);
}

weir_status weir_states_read(weir_states *states, uint32_t state, weir_item_visitor *visit, void *context,
                             weir_error *err) {
    return weir_part_read(&states->parts[state], visit, context, err);
}

weir_status weir_states_holds(weir_states *states, uint32_t state, weir_bytes key, bool *held, weir_error *err) {
    weir_part *part = &states->parts[state];
    *held = weir_part_present(part);
    if (!*held || part->form.container != WEIR_TREE) return WEIR_OK;
    weir_spot spot = {0};
    bool searched = weir_tree_find(part, key, &spot);
    *held = spot.page.row != NULL;
    return weir_states_status(states, searched, err);
}

weir_status weir_states_write(weir_states *states, uint32_t state, const weir_item *item, weir_error *err) {
    if (states->info->states[state].retired)
        return weir_fail(err, WEIR_BAD_RECORD, "state '%s' is retired, and holds nothing",
                         states->parts[state].form.name);
    if (item->key.size > WEIR_KEY_SIZE_MAX || item->value.size > WEIR_STATE_VALUE_MAX)
        return weir_fail(err, WEIR_BAD_RECORD, "state '%s' takes map keys up to 64 KiB and values up to 256 MiB",
                         states->parts[state].form.name);
    return weir_states_status(states, weir_part_write(&states->parts[state], item), err);
}

void weir_clear(weir_context *ctx, const weir_state *state) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_ANY | WEIR_USE_WRITE);
    if (part != NULL) weir_part_clear(part);
}

static weir_states *keyed_states(weir_context *ctx, const char *called) {
    weir_states *states = weir_call_of(ctx)->states;
    if (WEIR_LIKELY(states != NULL && weir_states_has_key(states))) return states;
    weir_fail_job(ctx, WEIR_USAGE,
                  "%s needs a key, and this call has none; use it in a function that follows "
                  "weir_key_by, and not in open, close or on a broadcast stream",
                  called);
    return NULL;
}

void weir_clear_all(weir_context *ctx) {
    weir_states *states = keyed_states(ctx, "weir_clear_all");
    for (uint32_t i = 0; states != NULL && i < states->layout.count; i++)
        if (states->parts[i].form.keyed && !weir_part_clear(&states->parts[i])) return;
}

bool weir_is_empty(weir_context *ctx, const weir_state *state) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_ANY);
    if (part == NULL || !weir_part_present(part)) return true;
    if (part->ttl == 0 || part->return_expired) return false;
    weir_time cutoff = weir_part_cutoff(part);
    if (part->form.container == WEIR_CELL) return weir_cell_get(part).stamp <= cutoff;
    uint64_t count = 0;
    bool counted = part->form.container == WEIR_LIST ? weir_list_count(part, &count) : weir_map_count(part, &count);
    return !counted || count == 0;
}

bool weir_state_next(weir_context *ctx, const weir_state *state, weir_cursor *cursor, void *key, void *value) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_LIST | WEIR_USE_TREE);
    if (part == NULL) return false;
    return part->form.container == WEIR_LIST ? weir_list_next(part, cursor, value)
                                             : weir_map_next(part, cursor, key, value);
}

/* Fields are matched by their place, since a key of several fields has no names of its own. */
static bool reads_as(const weir_type *key, const weir_type *asked) {
    bool integers = key->kind == WEIR_KIND_INT32 || key->kind == WEIR_KIND_INT64 || key->kind == WEIR_KIND_TIME;
    if (integers && (asked->kind == WEIR_KIND_INT64 || asked->kind == WEIR_KIND_TIME)) return true;
    if (key->kind != asked->kind || key->field_count != asked->field_count) return false;
    for (size_t i = 0; i < key->field_count; i++)
        if (!reads_as(key->fields[i].type, asked->fields[i].type)) return false;
    return key->kind != WEIR_KIND_OPTIONAL || reads_as(key->inner, asked->inner);
}

void *weir_key_read(weir_context *ctx, const weir_type *type, void *key) {
    weir_call *call = weir_call_of(ctx);
    /* An operator with no keyed state has a key, but no row. */
    weir_states *states = call->key != NULL ? call->states : keyed_states(ctx, "weir_key");
    if (states == NULL) return key;
    const weir_type *key_type = states->info->key_type;
    if (type != key_type && !reads_as(key_type, type)) {
        const char *actual = weir_type_describe(key_type, call->scratch),
                   *asked = weir_type_describe(type, call->scratch);
        weir_fail_job(ctx, WEIR_USAGE, "weir_key asks for %s, but the key is %s", asked != NULL ? asked : "one type",
                      actual != NULL ? actual : "of another");
    } else if (type->kind == WEIR_KIND_STRING) {
        *(weir_string *)key = weir_bytes_string(weir_key_bytes(&call->key->key));
    } else if (!weir_key_decode(type, weir_key_bytes(&call->key->key), call->scratch, key)) {
        weir_fail_job(ctx, WEIR_CORRUPT, "the current key is damaged, or there is no memory to read it");
    }
    return key;
}
