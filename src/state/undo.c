/* Taking back one record. Queues need no undoing: an appointment too many does no harm. */
#include "state/part.h"

void weir_states_begin(weir_states *states) {
    weir_undo *undo = &states->undo;
    undo->recording = true;
    undo->record++;
    if (weir_states_has_key(states)) memcpy(undo->row_before, states->call->context.row, undo->row_size);
}

void weir_states_keep(weir_states *states) {
    weir_undo *undo = &states->undo;
    for (size_t i = 0; i < undo->steps.count; i++)
        weir_blob_clear(undo->steps.items[i].table, &undo->steps.items[i].before);
    undo->steps.count = 0;
    undo->recording = false;
}

static void restore_fixed_slots(weir_states *states) {
    uint32_t present = ((const weir_row *)states->undo.row_before)->present;
    for (weir_part *part = states->parts; part < states->parts + states->layout.count; part++) {
        uint32_t size = part->form.keyed ? states->layout.keyed.items[part->form.slot].size : 0;
        if (size == 0) continue;
        weir_row *row = weir_part_row(part);
        memcpy(*part->row + part->offset, states->undo.row_before + part->offset, size);
        row->present = (row->present & ~part->bit) | (present & part->bit);
    }
}

void weir_states_undo(weir_states *states) {
    weir_undo *undo = &states->undo;
    if (undo->recording && weir_states_has_key(states)) restore_fixed_slots(states);
    for (size_t i = 0; i < undo->steps.count; i++) {
        const weir_undo_step *step = &undo->steps.items[i];
        weir_blob_clear(step->table, step->blob);
        *step->blob = step->before;
        step->row->present = (step->row->present & ~step->bit) | (step->before.size != 0 ? step->bit : 0);
        weir_table_changed(step->table, step->row);
    }
    undo->steps.count = 0;
    undo->recording = false;
}
