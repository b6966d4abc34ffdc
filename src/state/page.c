#include "state/page.h"

#include "base/hash.h"

static weir_table *table_of(const weir_part *part, weir_page page) {
    return weir_page_is_root(part, page) ? part->table : part->pages;
}

static uint32_t bit_of(const weir_part *part, weir_page page) {
    return weir_page_is_root(part, page) ? part->bit : 1;
}

bool weir_page_pin(weir_part *part, uint64_t number, weir_page *page) {
    weir_states *states = part->states;
    weir_bytes owner = weir_key_bytes(&weir_part_row(part)->key);
    states->page_key.size = 0;
    uint8_t *bytes = weir_buf_reserve(&states->page_key, owner.size + sizeof number);
    if (bytes == NULL) return weir_states_out_of_memory(states);
    weir_copy_value(bytes, owner);
    memcpy(bytes + owner.size, &number, sizeof number);

    weir_hashed_key key = {weir_key_pack((weir_bytes){bytes, owner.size + sizeof number}),
                           weir_page_hash(part->form.keyed ? states->call->key->hash : weir_hash(owner), number)};
    states->instance_pins += !part->form.keyed;
    if (weir_table_pin(part->pages, &key, &page->row, &states->error) != WEIR_OK) return weir_states_failed(states);
    page->blob = (weir_blob *)((uint8_t *)page->row + part->page_offset);
    return true;
}

bool weir_page_open(weir_part *part, uint64_t number, weir_page *page) {
    return weir_page_pin(part, number, page) && (page->blob->size != 0 || weir_part_damaged(part));
}

bool weir_page_grow(weir_part *part, weir_page page, size_t size) {
    if (size > UINT32_MAX || !weir_blob_reserve(table_of(part, page), page.blob, size))
        return weir_states_out_of_memory(part->states);
    page.row->present |= bit_of(part, page);
    return true;
}

static bool copy_blob(weir_table *table, const weir_blob *from, weir_blob *to) {
    *to = (weir_blob){0};
    if (from->size == 0) return true;
    if (!weir_blob_reserve(table, to, from->size)) return false;
    memcpy(to->data, from->data, from->size);
    to->size = from->size;
    return true;
}

void weir_page_shrink(weir_part *part, weir_page page) {
    weir_blob smaller;
    if (!copy_blob(table_of(part, page), page.blob, &smaller)) return;
    weir_blob_clear(table_of(part, page), page.blob);
    *page.blob = smaller;
}

bool weir_page_assign(weir_part *part, weir_page page, weir_bytes bytes) {
    if (!weir_page_resize(part, page, bytes.size)) return false;
    memcpy(page.blob->data, bytes.data, bytes.size);
    weir_page_truncate(part, page, bytes.size);
    return true;
}

bool weir_page_drop(weir_part *part, weir_page page) {
    if (!weir_page_edit(part, page)) return false;
    weir_blob_clear(table_of(part, page), page.blob);
    *page.blob = (weir_blob){0};
    page.row->present &= ~bit_of(part, page);
    if (!weir_page_is_root(part, page)) weir_table_changed(part->pages, page.row);
    return true;
}

bool weir_undo_save(weir_part *part, weir_page page) {
    weir_undo *undo = &part->states->undo;
    uint64_t *saved_for = weir_page_is_root(part, page)
                              ? &part->saved_for
                              : (uint64_t *)((uint8_t *)page.row + weir_table_offset(part->pages, 1));
    if (*saved_for == undo->record) return true;
    weir_undo_step step = {table_of(part, page), page.row, page.blob, {0}, bit_of(part, page)};
    if (!weir_vector_reserve(&undo->steps, 1) || !copy_blob(step.table, page.blob, &step.before))
        return weir_states_out_of_memory(part->states);
    undo->steps.items[undo->steps.count++] = step;
    *saved_for = undo->record;
    return true;
}
