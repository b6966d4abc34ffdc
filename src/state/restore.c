/* Loading rows that an earlier version of the job saved. Each page is converted on its own, so this streams. */
#include "base/error.h"
#include "record/evolution.h"
#include "snapshot/compatibility.h"
#include "state/list.h"
#include "state/node.h"
#include "state/queue.h"

/* How one part's saved bytes become its own. */
typedef struct conversion {
    weir_part *part;
    const weir_form *from;      /* NULL if the part is new. */
    const weir_evolution *plan; /* NULL if values keep their bytes. */
    bool restamp;               /* Its TTL is new, or on another clock, so it starts now. */
    weir_buf bytes;
} conversion;

typedef struct restoring {
    weir_states *states;
    weir_layout saved;
    conversion parts[WEIR_SLOTS_MAX];
    weir_arena plans;
} restoring;

static bool keeps_bytes(const conversion *change) {
    return change->plan == NULL && !change->restamp && change->from->stamp_size == change->part->form.stamp_size;
}

static weir_time new_stamp(const conversion *change) {
    const weir_part *part = change->part;
    return *part->expiry_clock != WEIR_TIME_MIN ? *part->expiry_clock : part->states->call->now;
}

/* `plan` is NULL for the page numbers in a tree. */
static bool convert_cell(const conversion *change, const weir_evolution *plan, weir_bytes cell, weir_buf *out) {
    if (cell.size < change->from->stamp_size) return false;
    weir_item item = weir_cell_item(change->from, cell);
    weir_reader value = weir_reader_of(item.value);
    if (plan != NULL)
        weir_evolve(plan, &value, out);
    else
        weir_buf_append(out, item.value.data, item.value.size);
    if (change->part->ttl != 0) weir_put_u64(out, (uint64_t)(change->restamp ? new_stamp(change) : item.stamp));
    return !value.failed;
}

static bool convert_list(conversion *change, weir_bytes page, bool is_root) {
    const weir_form *to = &change->part->form;
    weir_reader reader = weir_reader_of(page);
    if (is_root) {
        weir_list_header header = {0};
        weir_copy_value(&header, weir_take(&reader, weir_list_header_size(change->from)));
        if (change->restamp) {
            header.head = header.highest = new_stamp(change);
            header.disorder = 0;
        }
        weir_buf_append(&change->bytes, &header, weir_list_header_size(to));
    }
    weir_buf *cell = &change->part->states->value_bytes;
    while (reader.left != 0) {
        cell->size = 0;
        if (!convert_cell(change, change->plan, weir_list_take_cell(change->from, &reader), cell)) return false;
        if (to->value_size == 0) weir_put_varint(&change->bytes, cell->size);
        weir_buf_append(&change->bytes, cell->data, cell->size);
    }
    change->bytes.failed |= cell->failed;
    return !reader.failed;
}

static bool convert_node(conversion *change, weir_bytes page) {
    weir_node header;
    weir_reader reader = weir_reader_of(page);
    weir_copy_value(&header, weir_take(&reader, sizeof header));
    if (reader.failed) return false;
    weir_reader ends = weir_reader_of(weir_take(&reader, header.count * sizeof(uint32_t)));
    weir_buf *out = &change->bytes;
    weir_buf_append(out, page.data, page.size - reader.left);
    size_t entries = out->size;
    for (uint32_t i = 0, start = 0; i < header.count && !out->failed; i++) {
        uint32_t end = weir_take_u32(&ends);
        weir_reader entry = weir_reader_of(weir_take(&reader, end - start));
        start = end;
        weir_put_sized(out, weir_take_sized(&entry));
        if (reader.failed || entry.failed ||
            !convert_cell(change, header.level == 0 ? change->plan : NULL, (weir_bytes){entry.next, entry.left}, out))
            return false;
        end = (uint32_t)(out->size - entries);
        if (!out->failed) memcpy(out->data + sizeof header + i * sizeof end, &end, sizeof end);
    }
    return true;
}

static bool convert(conversion *change, weir_bytes *bytes, bool is_root) {
    if (keeps_bytes(change)) return true;
    change->bytes.size = 0;
    weir_container container = change->from->container;
    bool sound = container == WEIR_CELL   ? convert_cell(change, change->plan, *bytes, &change->bytes)
                 : container == WEIR_LIST ? convert_list(change, *bytes, is_root)
                                          : convert_node(change, *bytes);
    *bytes = weir_buf_bytes(&change->bytes);
    if (change->bytes.failed) return weir_states_out_of_memory(change->part->states);
    return sound || weir_part_damaged(change->part);
}

static weir_status convert_page(void *context, weir_saved_row *row, weir_error *err) {
    conversion *change = context;
    return weir_states_status(change->part->states, row->present == 0 || convert(change, &row->slots[0], false), err);
}

static weir_status convert_row(void *context, weir_saved_row *row, weir_error *err) {
    restoring *all = context;
    weir_bytes saved[WEIR_SLOTS_MAX];
    uint32_t present = row->present;
    memcpy(saved, row->slots, all->saved.keyed.count * sizeof saved[0]);
    row->present = 0;
    for (conversion *change = all->parts; change < all->parts + all->states->layout.count; change++) {
        if (change->from == NULL || (present >> change->from->slot & 1) == 0) continue;
        weir_bytes *slot = &row->slots[change->part->form.slot];
        *slot = saved[change->from->slot];
        row->present |= change->part->bit;
        if (!convert(change, slot, true)) return weir_states_status(all->states, false, err);
    }
    return WEIR_OK;
}

static const weir_form *saved_form(const restoring *all, const weir_operator_info *saved, const weir_form *form) {
    const weir_state_info *old = form->info != NULL ? weir_saved_state(saved, form->info) : NULL;
    if (form->info != NULL) return old != NULL ? &all->saved.forms[old - saved->states] : NULL;
    for (uint32_t i = saved->state_count; i < all->saved.count; i++)
        if (strcmp(all->saved.forms[i].name, form->name) == 0) return &all->saved.forms[i];
    return NULL;
}

static weir_status plan_part(restoring *all, const weir_operator_info *saved, conversion *change, weir_error *err) {
    const weir_state_info *info = change->part->form.info;
    change->from = change->part->form.keyed ? saved_form(all, saved, &change->part->form) : NULL;
    if (change->from == NULL || info == NULL) return WEIR_OK;
    const weir_state_info *old = change->from->info;
    change->restamp = info->ttl != 0 && (old->ttl == 0 || old->ttl_clock != info->ttl_clock);
    change->plan = weir_evolution_plan(old->type, info->type, &all->plans);
    if (change->plan == NULL) return weir_out_of_memory(err);
    if (weir_evolution_keeps_bytes(change->plan)) change->plan = NULL;
    return WEIR_OK;
}

/* weir_check_restore explains these to the user. This is the last line of defence. */
static weir_status check_states(const weir_states *states, const weir_operator_info *saved, weir_error *err) {
    for (const weir_state_info *info = states->info->states; info < states->info->states + states->info->state_count;
         info++) {
        const weir_state_info *old = weir_saved_state(saved, info);
        if (old == NULL) continue;
        if (old->kind != info->kind || !weir_evolution_check(old->type, info->type, NULL, NULL) ||
            (info->key_type != NULL && !weir_keys_agree(old->key_type, info->key_type)))
            return weir_fail(err, WEIR_REFUSED, "state '%s' of operator '%s' was saved with another kind or type",
                             info->name, states->info->uid);
    }
    return WEIR_OK;
}

static bool has_slots(const weir_table_info *table, const weir_slot_info *slots, uint32_t count) {
    bool same = table->slot_count == count;
    for (uint32_t i = 0; same && i < count; i++) same = table->slots[i].size == slots[i].size;
    return same;
}

static weir_status load_table(weir_table *table, weir_table_restore load, const weir_slot_info *slots, uint32_t count,
                              weir_error *err) {
    if (load.saved == NULL) return WEIR_OK;
    if (!has_slots(load.saved, slots, count))
        return weir_fail(err, WEIR_CORRUPT, "the rows in %s do not fit the states that it describes",
                         load.snapshot->location);
    return weir_table_load(table, &load, err);
}

static weir_status load_keyed(restoring *all, const weir_states_restore *restore, weir_error *err) {
    weir_states *states = all->states;
    weir_status status = weir_layout_init(&all->saved, restore->saved, err);
    bool same = all->saved.keyed.count == states->layout.keyed.count;
    for (uint32_t i = 0; status == WEIR_OK && i < states->layout.count; i++) {
        conversion *change = &all->parts[i];
        weir_part *part = change->part = &states->parts[i];
        status = plan_part(all, restore->saved, change, err);
        if (status != WEIR_OK || !part->form.keyed) continue;
        bool kept = change->from != NULL && keeps_bytes(change) && strcmp(change->from->name, part->form.name) == 0;
        same &= kept && change->from->slot == part->form.slot;
        if (change->from == NULL || part->pages == NULL) continue;
        weir_table_restore pages = {restore->snapshot, weir_operator_table(restore->saved, change->from->name),
                                    restore->resumed && kept, change, kept ? NULL : convert_page};
        status = load_table(part->pages, pages, &weir_page_slot, 1, err);
    }
    weir_table_restore rows = {restore->snapshot, weir_operator_table(restore->saved, ""), restore->resumed && same,
                               all, same ? NULL : convert_row};
    if (status == WEIR_OK)
        status = load_table(states->head.table, rows, all->saved.keyed.items, all->saved.keyed.count, err);
    return status != WEIR_OK ? status : weir_queues_rebuild(states, err);
}

weir_status weir_states_load(weir_states *states, const weir_states_restore *restore, weir_error *err) {
    weir_status status = check_states(states, restore->saved, err);
    if (status == WEIR_OK) status = weir_instance_restore(states, restore, err);
    if (status != WEIR_OK || states->head.table == NULL) return status;
    restoring *all = calloc(1, sizeof *all);
    if (all == NULL) return weir_out_of_memory(err);
    all->states = states;
    status = load_keyed(all, restore, err);
    for (uint32_t i = 0; i < states->layout.count; i++) weir_buf_destroy(&all->parts[i].bytes);
    weir_arena_destroy(&all->plans);
    free(all);
    return status;
}
