/* Operator state is saved whole: for each such state in order, a count and then its items. */
#include "base/error.h"
#include "base/hash.h"
#include "record/evolution.h"
#include "snapshot/compatibility.h"
#include "state/list.h"
#include "state/map.h"

enum { INSTANCE_FORMAT = 1 };

bool weir_instance_release(weir_states *states) {
    weir_bytes name = weir_string_bytes(weir_text(""));
    weir_hashed_key key = {weir_key_pack(name), weir_hash(name)};
    weir_row *row = (weir_row *)states->instance_row;
    if (states->instance_changed) weir_table_changed(states->instance_table, row);
    if (weir_store_release(states->instance_store, &states->error) != WEIR_OK ||
        weir_table_pin(states->instance_table, &key, &row, &states->error) != WEIR_OK)
        return weir_states_failed(states);
    states->instance_row = (uint8_t *)row;
    states->instance_pins = 0;
    states->instance_changed = false;
    for (uint32_t i = 0; i < states->layout.count; i++) states->parts[i].edits += !states->parts[i].form.keyed;
    return true;
}

static weir_status save_item(void *context, const weir_item *item, weir_error *err) {
    weir_buf *out = context;
    weir_put_sized(out, item->key);
    weir_put_sized(out, item->value);
    return out->failed ? weir_out_of_memory(err) : WEIR_OK;
}

weir_status weir_states_save_instance(weir_states *states, weir_buf *out, weir_error *err) {
    if (states->instance_table == NULL) return WEIR_OK;
    weir_status status = WEIR_OK;
    weir_put_u8(out, INSTANCE_FORMAT);
    for (weir_part *part = states->parts; status == WEIR_OK && part < states->parts + states->layout.count; part++) {
        if (part->form.keyed) continue;
        uint64_t count;
        if (!(part->form.container == WEIR_LIST ? weir_list_count(part, &count) : weir_map_count(part, &count)))
            return weir_states_status(states, false, err);
        weir_put_varint(out, count);
        status = weir_part_read(part, save_item, out, err);
    }
    if (status == WEIR_OK && out->failed) return weir_out_of_memory(err);
    return status != WEIR_OK ? status : weir_states_status(states, weir_instance_release(states), err);
}

/* The items that one instance saved for one state. */
typedef struct saved_items {
    weir_reader reader;
    uint64_t count;
} saved_items;

static weir_item take_item(weir_reader *reader) {
    weir_item item = {.key = weir_take_sized(reader)};
    item.value = weir_take_sized(reader);
    return item;
}

static saved_items items_of(const weir_operator_info *saved, const weir_state_info *wanted, weir_bytes bytes) {
    saved_items items = {weir_reader_of(bytes), 0};
    if (weir_take_u8(&items.reader) != INSTANCE_FORMAT) items.reader.failed = true;
    for (const weir_state_info *state = saved->states; state <= wanted; state++) {
        if (weir_state_is_keyed(state->kind)) continue;
        for (; items.count > 0 && !items.reader.failed; items.count--) take_item(&items.reader);
        items.count = weir_take_varint(&items.reader);
    }
    return items;
}

weir_status weir_saved_items_each(const weir_operator_info *saved, const weir_state_info *state,
                                  weir_item_visitor *visit, void *context, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < saved->instances.count && status == WEIR_OK; i++) {
        saved_items items = items_of(saved, state, saved->instances.items[i].bytes);
        for (; items.count > 0 && !items.reader.failed && status == WEIR_OK; items.count--) {
            weir_item item = take_item(&items.reader);
            if (!items.reader.failed) status = visit(context, &item, err);
        }
        if (items.reader.failed) status = weir_fail(err, WEIR_CORRUPT, "the saved state '%s' is damaged", state->name);
    }
    return status;
}

/* Adds those from place `first` up to `end`. `plan` may be NULL. */
static bool add_items(weir_part *part, saved_items items, const weir_evolution *plan, uint64_t first, uint64_t end) {
    weir_buf *evolved = &part->states->value_bytes;
    for (uint64_t i = 0; i < WEIR_MIN(items.count, end) && !items.reader.failed; i++) {
        weir_item item = take_item(&items.reader);
        if (i < first || items.reader.failed) continue;
        if (plan != NULL) {
            weir_reader value = weir_reader_of(item.value);
            evolved->size = 0;
            weir_evolve(plan, &value, evolved);
            if (evolved->failed) return weir_states_out_of_memory(part->states);
            if (value.failed) return weir_part_damaged(part);
            item.value = weir_buf_bytes(evolved);
        }
        if (!weir_part_write(part, &item)) return false;
    }
    return !items.reader.failed || weir_part_damaged(part);
}

/* All lists are joined and cut into runs, of which the first are one longer than the others. */
static uint64_t start_of_share(uint64_t total, uint32_t subtask, uint32_t parallelism) {
    return total / parallelism * subtask + WEIR_MIN(subtask, total % parallelism);
}

static bool restore_part(weir_part *part, const weir_states_restore *restore, const weir_state_info *old,
                         const weir_evolution *plan) {
    const weir_operator_info *saved = restore->saved;
    const weir_instance_info *instances = saved->instances.items;
    size_t count = saved->instances.count;
    weir_state_kind kind = part->form.info->kind;
    if (kind == WEIR_STATE_BROADCAST || (kind == WEIR_STATE_SPLIT_LIST && count == restore->parallelism))
        return add_items(part, items_of(saved, old, instances[restore->subtask % count].bytes), plan, 0, UINT64_MAX);

    uint64_t first = 0, end = 0;
    for (size_t i = 0; i < count; i++) end += items_of(saved, old, instances[i].bytes).count;
    if (kind == WEIR_STATE_SPLIT_LIST) {
        first = start_of_share(end, restore->subtask, restore->parallelism);
        end = start_of_share(end, restore->subtask + 1, restore->parallelism);
    }
    for (size_t i = 0; i < count; i++) {
        saved_items items = items_of(saved, old, instances[i].bytes);
        if (!add_items(part, items, plan, first, end)) return false;
        first -= WEIR_MIN(first, items.count);
        end -= WEIR_MIN(end, items.count);
    }
    return true;
}

weir_status weir_instance_restore(weir_states *states, const weir_states_restore *restore, weir_error *err) {
    if (states->instance_table == NULL || restore->saved->instances.count == 0) return WEIR_OK;
    weir_arena plans = {0};
    bool restored = true;
    for (weir_part *part = states->parts; restored && part < states->parts + states->info->state_count; part++) {
        const weir_state_info *old = part->form.keyed ? NULL : weir_saved_state(restore->saved, part->form.info);
        if (old == NULL) continue;
        const weir_evolution *plan = weir_evolution_plan(old->type, part->form.info->type, &plans);
        restored = plan != NULL ? restore_part(part, restore, old, plan) : weir_states_out_of_memory(states);
    }
    weir_arena_destroy(&plans);
    return weir_states_status(states, restored && weir_instance_release(states), err);
}

weir_status weir_states_load_instance(weir_states *states, weir_bytes bytes, weir_error *err) {
    bool loaded = true;
    for (weir_part *part = states->parts; loaded && part < states->parts + states->info->state_count; part++)
        if (!part->form.keyed)
            loaded = weir_part_clear(part) &&
                     add_items(part, items_of(states->info, part->form.info, bytes), NULL, 0, UINT64_MAX);
    return weir_states_status(states, loaded && (states->instance_table == NULL || weir_instance_release(states)), err);
}
