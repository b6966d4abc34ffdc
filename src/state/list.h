/* list.h: a part that holds a list: a queue of pages, whose unfinished last one follows a header in the root. */
#ifndef WEIR_STATE_LIST_H
#define WEIR_STATE_LIST_H

#include "state/page.h"

typedef struct weir_list_header {
    uint64_t count;
    uint32_t first_page; /* These wrap around. */
    uint32_t end_page;
    /* The rest is there only with a TTL. Event time can be out of order, so stamps need not rise. */
    weir_time head;    /* At most the first element's stamp. */
    weir_time highest; /* At least every stamp. */
    uint64_t disorder; /* No stamp is further than this below one before it. */
} weir_list_header;

static inline size_t weir_list_header_size(const weir_form *form) {
    return form->stamp_size != 0 ? sizeof(weir_list_header) : offsetof(weir_list_header, head);
}

/* An element is a cell, after its size if that varies. */
static inline weir_bytes weir_list_take_cell(const weir_form *form, weir_reader *reader) {
    return form->value_size != 0 ? weir_take(reader, form->value_size + form->stamp_size) : weir_take_sized(reader);
}

bool weir_list_append(weir_part *part, weir_bytes value, weir_time stamp);
/* How many elements a job would read. */
bool weir_list_count(weir_part *part, uint64_t *count);
bool weir_list_next(weir_part *part, weir_cursor *cursor, void *value);

/* The rest is for lists that are present. */

bool weir_list_clear(weir_part *part);
weir_status weir_list_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err);
/* Removes the first elements with stamps up to `cutoff`. An expired one behind a live one waits for it, unseen. Sets
 * `*oldest` if any are left. */
bool weir_list_expire(weir_part *part, weir_time cutoff, size_t *budget, weir_time *oldest);
/* Whether there may be such a one. It reads the row alone. */
bool weir_list_may_hide(const weir_part *part);
weir_time weir_list_oldest(const weir_part *part);

#endif
