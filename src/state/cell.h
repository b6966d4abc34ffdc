/* cell.h: a part that holds one value, in its slot or, if its size varies, in a blob. */
#ifndef WEIR_STATE_CELL_H
#define WEIR_STATE_CELL_H

#include "state/page.h"

/* Of a cell that is present. */
static inline weir_item weir_cell_get(const weir_part *part) {
    const weir_form *form = &part->form;
    if (form->value_size != 0)
        return weir_cell_item(form, (weir_bytes){*part->row + part->offset, form->value_size + form->stamp_size});
    const weir_blob *blob = weir_root(part).blob;
    return weir_cell_item(form, (weir_bytes){blob->data, blob->size});
}

/* A stamp never moves back. */
bool weir_cell_set(weir_part *part, weir_bytes value, weir_time stamp);
bool weir_cell_clear(weir_part *part);
/* Of a cell that is present. Sets `*oldest` if it stays. */
bool weir_cell_expire(weir_part *part, weir_time cutoff, weir_time *oldest);

#endif
