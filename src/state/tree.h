/* tree.h: a part that holds an ordered map of bytes: a B-tree whose root is in the key's row.
 * A page goes when it is empty, so the cost of a tree follows its entries, however many it once had. */
#ifndef WEIR_STATE_TREE_H
#define WEIR_STATE_TREE_H

#include "state/node.h"

/* An entry of a leaf, valid while the part's `edits` stay the same. With no `page.row`, none was found. */
typedef struct weir_spot {
    weir_page page;
    uint32_t index;
} weir_spot;

static inline weir_item weir_spot_item(const weir_part *part, weir_spot spot) {
    return weir_node_item(&part->form, weir_node_of(spot.page), spot.index);
}

typedef struct weir_bound {
    weir_bytes key;
    bool backward;
    bool inclusive;
    bool open; /* No key: start at the very end. */
} weir_bound;

bool weir_tree_find(weir_part *part, weir_bytes key, weir_spot *spot);
/* The nearest entry beyond the bound. */
bool weir_tree_seek(weir_part *part, const weir_bound *bound, weir_spot *spot);
/* An entry's stamp never moves back. */
bool weir_tree_put(weir_part *part, const weir_item *item);
/* `key` may be the entry's own. */
bool weir_tree_remove(weir_part *part, weir_bytes key);

/* The rest is for trees that are present. */

bool weir_tree_clear(weir_part *part);
weir_status weir_tree_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err);
/* Removes the entries with stamps up to `cutoff`, from about `*budget` leaves. Sets `*oldest` if any are left. */
bool weir_tree_expire(weir_part *part, weir_time cutoff, size_t *budget, weir_time *oldest);
weir_time weir_tree_oldest(const weir_part *part); /* At most every stamp. */

#endif
