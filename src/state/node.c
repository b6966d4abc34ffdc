#include "state/node.h"

weir_time weir_node_oldest(const weir_form *form, const weir_node *node) {
    weir_time oldest = WEIR_TIME_MAX;
    for (uint32_t i = 0; form->stamp_size != 0 && i < node->count; i++)
        oldest = WEIR_MIN(oldest, weir_node_stamp(node, i));
    return oldest;
}

bool weir_node_start_empty(weir_part *part, weir_page page, const weir_node *like) {
    weir_node header = {.level = like->level, .last_page = like->last_page, .total = like->total};
    return weir_page_assign(part, page, (weir_bytes){(const uint8_t *)&header, sizeof header});
}

bool weir_node_insert(weir_part *part, weir_page page, uint32_t index, const weir_item *item) {
    uint8_t prefix[WEIR_VARINT_MAX];
    size_t prefix_size = (size_t)(weir_store_varint(prefix, item->key.size) - prefix);
    uint32_t size = (uint32_t)(prefix_size + item->key.size + item->value.size + part->form.stamp_size);
    size_t old_size = page.blob->size;
    if (!weir_page_resize(part, page, old_size + sizeof(uint32_t) + size)) return false;

    weir_node *node = weir_node_of(page);
    uint32_t start = weir_node_start(node, index);
    uint8_t *entries = weir_node_entries(node), *after = entries + start, *to = after + sizeof(uint32_t);
    memmove(to + size, after, old_size - (size_t)(after - page.blob->data));
    memmove(entries + sizeof(uint32_t), entries, start);
    for (uint32_t i = node->count++; i > index; i--) node->ends[i] = node->ends[i - 1] + size;
    node->ends[index] = start + size;

    weir_copy_value(to, (weir_bytes){prefix, prefix_size});
    weir_copy_value(to + prefix_size, item->key);
    weir_cell_fill(&part->form, to + prefix_size + item->key.size, item->value, item->stamp);
    part->edits++;
    return true;
}

bool weir_node_remove(weir_part *part, weir_page page, uint32_t index, uint32_t count) {
    if (!weir_page_edit(part, page)) return false;
    weir_node *node = weir_node_of(page);
    const uint8_t *entries = weir_node_entries(node);
    uint32_t start = weir_node_start(node, index), end = node->ends[index + count - 1];
    uint32_t after = node->ends[node->count - 1] - end;
    node->count = (uint16_t)(node->count - count);
    for (uint32_t i = index; i < node->count; i++) node->ends[i] = node->ends[i + count] - (end - start);
    uint8_t *moved = weir_node_entries(node);
    memmove(moved, entries, start);
    memmove(moved + start, entries + end, after);
    weir_page_truncate(part, page, (size_t)(moved - page.blob->data) + start + after);
    part->edits++;
    return true;
}
