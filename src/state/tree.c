#include "state/tree.h"

#include "state/queue.h"

static inline bool open_child(weir_part *part, weir_page parent, uint32_t index, weir_page *child) {
    const weir_node *node = weir_node_of(parent);
    if (!weir_page_open(part, weir_load_u64(weir_node_item(&part->form, node, index).value.data), child)) return false;
    return weir_node_of(*child)->level + 1 == node->level || weir_part_damaged(part);
}

static inline uint32_t child_for(const weir_node *node, weir_bytes key) {
    return weir_node_rank(node, key, true) - 1;
}

/* Whether a leaf has `key`, and where it is or belongs. */
static inline bool locate(const weir_node *leaf, weir_bytes key, uint32_t *index) {
    *index = weir_node_rank(leaf, key, false);
    return *index < leaf->count && weir_node_compare(weir_node_key(leaf, *index), key) == 0;
}

bool weir_tree_find(weir_part *part, weir_bytes key, weir_spot *spot) {
    spot->page.row = NULL;
    weir_page page = weir_root(part);
    if (page.blob->size == 0) return true;
    while (weir_node_of(page)->level != 0)
        if (!open_child(part, page, child_for(weir_node_of(page), key), &page)) return false;
    if (locate(weir_node_of(page), key, &spot->index)) spot->page = page;
    return true;
}

/* Going down from index 0 wraps around, which ends a loop as going past the count does. */
static bool seek(weir_part *part, weir_page page, const weir_bound *bound, weir_spot *spot) {
    const weir_node *node = weir_node_of(page);
    uint32_t index;
    if (bound->open)
        index = bound->backward ? node->count - 1U : 0;
    else if (node->level != 0)
        index = child_for(node, bound->key);
    else
        index = weir_node_rank(node, bound->key, bound->inclusive == bound->backward) - bound->backward;
    if (node->level == 0) {
        if (index < node->count) *spot = (weir_spot){page, index};
        return true;
    }
    for (weir_page child; index < node->count && spot->page.row == NULL; index += bound->backward ? -1U : 1U)
        if (!open_child(part, page, index, &child) || !seek(part, child, bound, spot)) return false;
    return true;
}

bool weir_tree_seek(weir_part *part, const weir_bound *bound, weir_spot *spot) {
    spot->page.row = NULL;
    return !weir_part_present(part) || seek(part, weir_root(part), bound, spot);
}

static inline bool is_overfull(weir_page page) {
    const weir_node *node = weir_node_of(page);
    return page.blob->size > WEIR_PAGE_SIZE && node->count >= (node->level == 0 ? 2 : 4);
}

/* A new page with the bytes of `original`. Numbers wrap around, so some may still be in use. */
static bool copy_page(weir_part *part, weir_page original, weir_page *copy, uint64_t *number) {
    weir_page root = weir_root(part);
    if (!weir_page_edit(part, root)) return false;
    do {
        *number = ++weir_node_of(root)->last_page;
        if (!weir_page_pin(part, *number, copy)) return false;
    } while (copy->blob->size != 0);
    if (!weir_page_assign(part, *copy, (weir_bytes){original.blob->data, original.blob->size})) return false;
    weir_node_of(*copy)->last_page = 0;
    weir_node_of(*copy)->total = 0;
    return true;
}

static bool link_child(weir_part *part, weir_page parent, uint32_t index, weir_page child, uint64_t number) {
    const weir_node *node = weir_node_of(child);
    weir_item link = {index == 0 ? (weir_bytes){0} : weir_node_key(node, 0),
                      {(const uint8_t *)&number, sizeof number},
                      weir_node_oldest(&part->form, node)};
    return weir_node_insert(part, parent, index, &link);
}

static uint32_t middle_of(const weir_node *node) {
    uint32_t least = node->level == 0 ? 1 : 2, middle = least;
    while (middle < node->count - least && node->ends[middle - 1] < node->ends[node->count - 1] / 2) middle++;
    return middle;
}

/* Keys that only rise, such as times, leave full leaves behind them. */
static bool split(weir_part *part, weir_page parent, uint32_t index, weir_page left, bool rising) {
    const weir_node *node = weir_node_of(left);
    uint32_t count = node->count, kept = rising && node->level == 0 ? count - 1 : middle_of(node);
    weir_page right;
    uint64_t number;
    return copy_page(part, left, &right, &number) && weir_node_remove(part, right, 0, kept) &&
           weir_node_remove(part, left, kept, count - kept) && link_child(part, parent, index + 1, right, number);
}

static bool split_root(weir_part *part, bool rising) {
    weir_page root = weir_root(part), child;
    uint64_t number;
    if (!copy_page(part, root, &child, &number)) return false;
    weir_node header = *weir_node_of(root);
    header.level++;
    return weir_node_start_empty(part, root, &header) && link_child(part, root, 0, child, number) &&
           split(part, root, 0, child, rising);
}

typedef struct putting {
    weir_item item;
    bool added;
    bool rising; /* The key is above all others. */
} putting;

static bool put_in_leaf(weir_part *part, weir_page leaf, putting *put) {
    weir_node *node = weir_node_of(leaf);
    uint32_t index;
    put->added = !locate(node, put->item.key, &index);
    put->rising &= index == node->count;
    if (!put->added) {
        weir_item old = weir_node_item(&part->form, node, index);
        put->item.stamp = WEIR_MAX(put->item.stamp, old.stamp);
        if (old.value.size == put->item.value.size) {
            if (!weir_page_edit(part, leaf)) return false;
            weir_cell_fill(&part->form, (uint8_t *)old.value.data, put->item.value, put->item.stamp);
            return true;
        }
        if (!weir_node_remove(part, leaf, index, 1)) return false;
    }
    return weir_node_insert(part, leaf, index, &put->item);
}

static bool put_below(weir_part *part, weir_page page, putting *put) {
    const weir_node *node = weir_node_of(page);
    if (node->level == 0) return put_in_leaf(part, page, put);
    uint32_t index = child_for(node, put->item.key);
    put->rising &= index + 1 == node->count;
    weir_page child;
    if (!open_child(part, page, index, &child) || !put_below(part, child, put)) return false;
    if (part->form.stamp_size != 0 && put->item.stamp < weir_node_stamp(node, index) &&
        !weir_node_set_stamp(part, page, index, put->item.stamp))
        return false;
    return !is_overfull(child) || split(part, page, index, child, put->rising);
}

bool weir_tree_put(weir_part *part, const weir_item *item) {
    weir_page root = weir_root(part);
    putting put = {*item, false, true};
    if (root.blob->size == 0 && !weir_node_start_empty(part, root, &(weir_node){0})) return false;
    if (!put_below(part, root, &put)) return false;
    if (put.added) {
        if (!weir_page_edit(part, root)) return false;
        weir_node_of(root)->total++;
    }
    return (!is_overfull(root) || split_root(part, put.rising)) && weir_queue_stamp(part, put.item.stamp);
}

/* Counts a removal. A root with one child takes that child's place. */
static bool settle_root(weir_part *part, uint64_t removed) {
    weir_page root = weir_root(part), child;
    if (removed == 0) return true;
    if (weir_node_of(root)->count == 0) return weir_page_drop(part, root);
    if (!weir_page_edit(part, root)) return false;
    weir_node_of(root)->total -= removed;
    while (weir_node_of(root)->level != 0 && weir_node_of(root)->count == 1) {
        weir_node old = *weir_node_of(root);
        if (!open_child(part, root, 0, &child) ||
            !weir_page_assign(part, root, (weir_bytes){child.blob->data, child.blob->size}) ||
            !weir_page_drop(part, child))
            return false;
        weir_node_of(root)->total = old.total;
        weir_node_of(root)->last_page = old.last_page;
    }
    return true;
}

static bool drop_child(weir_part *part, weir_page parent, uint32_t index, weir_page child) {
    return weir_page_drop(part, child) && weir_node_remove(part, parent, index, 1);
}

static bool remove_below(weir_part *part, weir_page page, weir_bytes key, uint64_t *removed) {
    const weir_node *node = weir_node_of(page);
    uint32_t index;
    if (node->level == 0) {
        *removed = locate(node, key, &index);
        return *removed == 0 || weir_node_remove(part, page, index, 1);
    }
    index = child_for(node, key);
    weir_page child;
    return open_child(part, page, index, &child) && remove_below(part, child, key, removed) &&
           (weir_node_of(child)->count != 0 || drop_child(part, page, index, child));
}

bool weir_tree_remove(weir_part *part, weir_bytes key) {
    uint64_t removed = 0;
    return !weir_part_present(part) ||
           (remove_below(part, weir_root(part), key, &removed) && settle_root(part, removed));
}

static bool expire_leaf(weir_part *part, weir_page leaf, weir_time cutoff, uint64_t *removed) {
    for (uint32_t end = weir_node_of(leaf)->count; end > 0;) {
        uint32_t start = end;
        while (start > 0 && weir_node_stamp(weir_node_of(leaf), start - 1) <= cutoff) start--;
        if (start != end && !weir_node_remove(part, leaf, start, end - start)) return false;
        *removed += end - start;
        end = start - (start > 0);
    }
    return true;
}

/* Bounds are not raised when an entry is renewed or removed, but here, so each visit is paid for by such a write. */
static bool expire_below(weir_part *part, weir_page page, weir_time cutoff, size_t *budget, uint64_t *removed) {
    if (weir_node_of(page)->level == 0) {
        *budget -= *budget > 0 && !weir_page_is_root(part, page);
        return expire_leaf(part, page, cutoff, removed);
    }
    for (uint32_t index = weir_node_of(page)->count; index-- > 0 && *budget > 0;) {
        if (weir_node_stamp(weir_node_of(page), index) > cutoff) continue;
        weir_page child;
        if (!open_child(part, page, index, &child) || !expire_below(part, child, cutoff, budget, removed)) return false;
        const weir_node *node = weir_node_of(child);
        if (node->count == 0 ? !drop_child(part, page, index, child)
                             : !weir_node_set_stamp(part, page, index, weir_node_oldest(&part->form, node)))
            return false;
    }
    return true;
}

weir_time weir_tree_oldest(const weir_part *part) {
    return weir_node_oldest(&part->form, weir_node_of(weir_root(part)));
}

bool weir_tree_expire(weir_part *part, weir_time cutoff, size_t *budget, weir_time *oldest) {
    uint64_t removed = 0;
    if (!expire_below(part, weir_root(part), cutoff, budget, &removed) || !settle_root(part, removed)) return false;
    part->expired += removed;
    if (weir_part_present(part)) *oldest = weir_tree_oldest(part);
    return true;
}

static bool clear_below(weir_part *part, weir_page page) {
    const weir_node *node = weir_node_of(page);
    weir_page child;
    for (uint32_t i = 0; node->level != 0 && i < node->count; i++)
        if (!open_child(part, page, i, &child) || !clear_below(part, child)) return false;
    return weir_page_drop(part, page);
}

bool weir_tree_clear(weir_part *part) {
    part->edits++;
    return clear_below(part, weir_root(part));
}

static weir_status read_below(weir_part *part, weir_page page, weir_item_visitor *visit, void *context,
                              weir_error *err) {
    const weir_node *node = weir_node_of(page);
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < node->count; i++) {
        weir_page child;
        weir_item item = weir_node_item(&part->form, node, i);
        if (node->level == 0)
            status = visit(context, &item, err);
        else if (open_child(part, page, i, &child))
            status = read_below(part, child, visit, context, err);
        else
            status = weir_states_status(part->states, false, err);
    }
    return status;
}

weir_status weir_tree_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err) {
    return read_below(part, weir_root(part), visit, context, err);
}
