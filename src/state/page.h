/* page.h: the runs of bytes that a part keeps for the current key: its root, in the key's row, and numbered pages,
 * which are rows of its own table. Every change goes through here, so checkpoints and the undo log see it. */
#ifndef WEIR_STATE_PAGE_H
#define WEIR_STATE_PAGE_H

#include "state/part.h"

/* Valid while its row is pinned. A page with no bytes does not exist. */
typedef struct weir_page {
    weir_row *row;
    weir_blob *blob;
} weir_page;

static inline weir_page weir_root(const weir_part *part) {
    return (weir_page){weir_part_row(part), (weir_blob *)(*part->row + part->offset)};
}

/* A page that may not exist yet, and one that must. */
bool weir_page_pin(weir_part *part, uint64_t number, weir_page *page);
bool weir_page_open(weir_part *part, uint64_t number, weir_page *page);

/* For a page that a walk has passed and will not use again. Other cursors on it see an edit, and find their place anew.
 */
static inline void weir_page_let_go(weir_part *part, weir_page page) {
    part->edits += weir_table_let_go(part->pages, page.row);
}

/* Adds the page to the undo log, unless it is there. */
bool weir_undo_save(weir_part *part, weir_page page);

static inline bool weir_page_is_root(const weir_part *part, weir_page page) {
    return page.row == weir_part_row(part);
}

/* Comes before a change of bytes in place. */
static inline bool weir_page_edit(weir_part *part, weir_page page) {
    if (weir_page_is_root(part, page))
        *part->changed = true;
    else
        weir_table_changed(part->pages, page.row);
    return !part->states->undo.recording || weir_undo_save(part, page);
}

bool weir_page_grow(weir_part *part, weir_page page, size_t size);

/* Edits it and sets its size, which is not 0. The bytes may move, and those up to the lesser size are kept. */
static inline bool weir_page_resize(weir_part *part, weir_page page, size_t size) {
    if (!weir_page_edit(part, page)) return false;
    if (WEIR_UNLIKELY(size > page.blob->capacity) && !weir_page_grow(part, page, size)) return false;
    page.blob->size = (uint32_t)size;
    return true;
}

void weir_page_shrink(weir_part *part, weir_page page);

/* Shortens a page that is being edited, and gives memory back if most of it is unused. */
static inline void weir_page_truncate(weir_part *part, weir_page page, size_t size) {
    page.blob->size = (uint32_t)size;
    if (WEIR_UNLIKELY(page.blob->capacity > size * 4 + 128)) weir_page_shrink(part, page);
}

/* `bytes` are not the page's own. */
bool weir_page_assign(weir_part *part, weir_page page, weir_bytes bytes);
bool weir_page_drop(weir_part *part, weir_page page);

#endif
