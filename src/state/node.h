/* node.h: one page of a tree: a header, the end of each entry, and the entries in the order of their keys.
 * An entry is a sized key and a cell. Above the leaves, the cell is a page number, with a stamp that none below it is
 * older than, and the first key counts as the lowest possible. */
#ifndef WEIR_STATE_NODE_H
#define WEIR_STATE_NODE_H

#include "state/page.h"

typedef struct weir_node {
    uint16_t count;
    uint16_t level;     /* 0 for a leaf. */
    uint32_t last_page; /* In the root: the number that was last given out. */
    uint64_t total;     /* In the root: the entries of all leaves. */
    uint32_t ends[];    /* From the start of the entries. */
} weir_node;

static inline weir_node *weir_node_of(weir_page page) {
    return (weir_node *)page.blob->data;
}

static inline uint8_t *weir_node_entries(const weir_node *node) {
    return (uint8_t *)(node->ends + node->count);
}

static inline uint32_t weir_node_start(const weir_node *node, uint32_t index) {
    return index == 0 ? 0 : node->ends[index - 1];
}

static inline weir_bytes weir_node_key(const weir_node *node, uint32_t index) {
    const uint8_t *entry = weir_node_entries(node) + weir_node_start(node, index);
    if (WEIR_LIKELY(*entry < 0x80)) return (weir_bytes){entry + 1, *entry};
    weir_reader reader = {entry, node->ends[index] - weir_node_start(node, index), false};
    return weir_take_sized(&reader);
}

static inline weir_item weir_node_item(const weir_form *form, const weir_node *node, uint32_t index) {
    weir_bytes key = weir_node_key(node, index);
    const uint8_t *cell = key.data + key.size, *end = weir_node_entries(node) + node->ends[index];
    weir_item item = weir_cell_item(form, (weir_bytes){cell, (size_t)(end - cell)});
    item.key = key;
    return item;
}

/* The next two are for parts with a TTL. */
static inline weir_time weir_node_stamp(const weir_node *node, uint32_t index) {
    return (weir_time)weir_load_u64(weir_node_entries(node) + node->ends[index] - sizeof(weir_time));
}

static inline bool weir_node_set_stamp(weir_part *part, weir_page page, uint32_t index, weir_time stamp) {
    if (!weir_page_edit(part, page)) return false;
    weir_node *node = weir_node_of(page);
    memcpy(weir_node_entries(node) + node->ends[index] - sizeof stamp, &stamp, sizeof stamp);
    return true;
}

static inline int weir_node_compare(weir_bytes a, weir_bytes b) {
    if (a.size >= 8 && b.size >= 8) {
        uint64_t left = __builtin_bswap64(weir_load_u64(a.data)), right = __builtin_bswap64(weir_load_u64(b.data));
        if (left != right || (a.size == 8 && b.size == 8)) return (left > right) - (left < right);
    }
    return weir_bytes_compare(a, b);
}

/* How many entries have a key below `key`, or up to it if `inclusive`. Its steps do not branch on the result. */
static inline uint32_t weir_node_rank(const weir_node *node, weir_bytes key, bool inclusive) {
    uint32_t below = node->level != 0, left = node->count - below;
    if (left == 0) return below;
    for (uint32_t half; left > 1; left -= half) {
        half = left / 2;
        below += half & -(uint32_t)(weir_node_compare(weir_node_key(node, below + half - 1), key) < (int)inclusive);
    }
    return below + (weir_node_compare(weir_node_key(node, below), key) < (int)inclusive);
}

weir_time weir_node_oldest(const weir_form *form, const weir_node *node);
/* Makes `page` a node with no entries. */
bool weir_node_start_empty(weir_part *part, weir_page page, const weir_node *like);
/* The item's bytes are not the node's own. */
bool weir_node_insert(weir_part *part, weir_page page, uint32_t index, const weir_item *item);
bool weir_node_remove(weir_part *part, weir_page page, uint32_t index, uint32_t count);

#endif
