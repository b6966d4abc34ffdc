/* part.h: the inside of a weir_states. A part is one slot of an operator's rows: a state, or some of a key's timers.
 * Functions on a part work on the row of the current key. One that returns false has failed the call. */
#ifndef WEIR_STATE_PART_H
#define WEIR_STATE_PART_H

#include "record/codec.h"
#include "state/agenda.h"
#include "state/items.h"
#include "state/layout.h"

enum { WEIR_QUEUE_BATCH = 64 };

/* Finds the rows that have a timer, or something to expire, on one clock. See queue.h. */
typedef struct weir_queue {
    weir_agenda agenda;
    uint32_t mark_offset; /* 0 if the operator needs no such queue. */
    /* The rows of the timers that were previewed, the last first. They are pinned until the table's next release. */
    weir_row *soon[WEIR_QUEUE_BATCH];
    uint64_t soon_releases;
} weir_queue;

typedef struct weir_part {
    weir_form form;
    weir_states *states;
    const weir_state *declared; /* NULL for timers, and in tools. */
    uint8_t *const *row;
    bool *changed;
    weir_table *table;
    weir_table *pages;
    uint32_t offset;
    uint32_t bit;
    uint32_t page_offset;
    bool plain;
    bool has_strings;

    weir_duration ttl;
    const weir_time *stamp_clock;
    const weir_time *expiry_clock;
    weir_queue *expiry; /* NULL unless it is swept in the background. */
    bool refresh_on_read;
    bool return_expired;
    bool keep_expired;

    size_t first_room;  /* For a new list, once weir_list_keep_last has shown how long they grow. */
    uint64_t edits;     /* Tells cursors that their place may have moved. */
    uint64_t dropped;   /* Elements taken from the front of lists. */
    uint64_t expired;   /* Entries that their TTL has removed. */
    uint64_t saved_for; /* The record for which the undo log has its slot. */
} weir_part;

typedef struct weir_undo_step {
    weir_table *table;
    weir_row *row;
    weir_blob *blob;
    weir_blob before;
    uint32_t bit;
} weir_undo_step;

typedef struct weir_undo {
    bool recording;
    uint64_t record;
    uint8_t *row_before; /* Inline code writes fixed slots unseen, so the row is copied whole. */
    size_t row_size;
    WEIR_VECTOR(weir_undo_step) steps;
} weir_undo;

struct weir_states {
    weir_states_head head;
    weir_call *call;
    bool in_keyed_call;
    bool migrating;
    weir_part *by_hint[WEIR_DIRECT_SLOTS];
    weir_part *timers[2]; /* By domain: the earliest, or NULL. The next part holds the rest. */
    weir_queue timer_queues[2];
    weir_queue expiry_queues[2];
    weir_undo undo;
    weir_buf key_bytes;
    weir_buf value_bytes;
    weir_buf page_key;
    uint32_t blob_offsets[WEIR_SLOTS_MAX];
    uint32_t blob_count;
    uint64_t slot_keys[WEIR_SLOTS_MAX]; /* How many keys have each slot in use. */
    uint64_t keys_created;
    bool has_uncounted_keys; /* They were restored to disk, unread. */

    /* Operator state is the one row of a private table. */
    weir_store *instance_store;
    weir_table *instance_table;
    uint8_t *instance_row;
    size_t instance_pins;
    bool instance_changed;

    weir_store *store;
    const weir_operator_info *info;
    bool undoable;
    weir_layout layout;
    weir_part parts[WEIR_SLOTS_MAX];
    weir_error error;
};

/* Each fails the call and returns false. These are the engine's failures, so they replace a rejection. */
bool weir_states_failed(weir_states *states); /* With `states->error`. */
bool weir_states_out_of_memory(weir_states *states);
bool weir_part_damaged(weir_part *part);

/* For callers outside a job's function. */
static inline weir_status weir_states_status(weir_states *states, bool succeeded, weir_error *err) {
    if (WEIR_LIKELY(succeeded)) return WEIR_OK;
    *err = states->error;
    return err->status;
}

static inline bool weir_states_has_key(const weir_states *states) {
    return states->in_keyed_call && states->call->key != NULL;
}

/* Unpins the pages of operator state, and pins its row again. */
bool weir_instance_release(weir_states *states);
weir_status weir_instance_restore(weir_states *states, const weir_states_restore *restore, weir_error *err);

/* What a public call needs of a state. */
enum {
    WEIR_USE_CELL = 1 << WEIR_CELL,
    WEIR_USE_LIST = 1 << WEIR_LIST,
    WEIR_USE_TREE = 1 << WEIR_TREE,
    WEIR_USE_ANY = WEIR_USE_CELL | WEIR_USE_LIST | WEIR_USE_TREE,
    WEIR_USE_WRITE = 1 << 3,
};

weir_part *weir_part_search(weir_context *ctx, const weir_state *state, unsigned use);

/* NULL, and the call fails, if the state cannot be used like that here. */
static inline weir_part *weir_part_of(weir_context *ctx, const weir_state *state, unsigned use) {
    weir_states *states = weir_call_of(ctx)->states;
    weir_part *part = states != NULL ? states->by_hint[state->hint % WEIR_DIRECT_SLOTS] : NULL;
    if (WEIR_LIKELY(part != NULL && part->declared == state && (use >> part->form.container & 1) != 0 &&
                    weir_call_of(ctx)->key != NULL))
        return part;
    return weir_part_search(ctx, state, use);
}

static inline weir_row *weir_part_row(const weir_part *part) {
    return (weir_row *)*part->row;
}

static inline bool weir_part_present(const weir_part *part) {
    return (weir_part_row(part)->present & part->bit) != 0;
}

bool weir_part_clear(weir_part *part);
bool weir_part_write(weir_part *part, const weir_item *item);
weir_status weir_part_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err);

/* Values and stamps. */

bool weir_part_encode_slowly(weir_part *part, const void *value, weir_bytes *out);
bool weir_part_decode_slowly(weir_part *part, weir_bytes bytes, void *value);

/* `out` is valid until the next is encoded. */
static inline bool weir_part_encode(weir_part *part, const void *value, weir_bytes *out) {
    *out = (weir_bytes){value, part->form.value_size};
    return part->plain || weir_part_encode_slowly(part, value, out);
}

/* memcpy, with no call for the commonest sizes. */
static inline void weir_copy_value(void *to, weir_bytes from) {
    if (from.size >= 8 && from.size <= 16) {
        memcpy(to, from.data, 8);
        memcpy((uint8_t *)to + from.size - 8, from.data + from.size - 8, 8);
    } else if (from.size == 1) {
        *(uint8_t *)to = from.data[0];
    } else if (from.size != 0) {
        memcpy(to, from.data, from.size);
    }
}

/* Strings are copied to the call's scratch memory. `value` may be NULL. */
static inline bool weir_part_decode(weir_part *part, weir_bytes bytes, void *value) {
    if (value == NULL) return true;
    if (!part->plain) return weir_part_decode_slowly(part, bytes, value);
    weir_copy_value(value, bytes);
    return true;
}

static inline weir_item weir_cell_item(const weir_form *form, weir_bytes cell) {
    weir_item item = {.value = {cell.data, cell.size - form->stamp_size}, .stamp = WEIR_TIME_MAX};
    if (form->stamp_size != 0) item.stamp = (weir_time)weir_load_u64(cell.data + item.value.size);
    return item;
}

static inline void weir_cell_fill(const weir_form *form, uint8_t *cell, weir_bytes value, weir_time stamp) {
    weir_copy_value(cell, value);
    if (form->stamp_size != 0) memcpy(cell + value.size, &stamp, sizeof stamp);
}

/* For what is written now. A call with no event time takes the watermark, or else the wall clock, which errs late. */
static inline weir_time weir_part_stamp(const weir_part *part) {
    if (part->ttl == 0) return WEIR_TIME_MAX;
    if (WEIR_LIKELY(*part->stamp_clock > WEIR_TIME_MIN + 1)) return *part->stamp_clock;
    return *part->expiry_clock != WEIR_TIME_MIN ? *part->expiry_clock : part->states->call->now;
}

/* Stamps up to this one have expired. */
static inline weir_time weir_part_cutoff(const weir_part *part) {
    weir_time cutoff;
    return part->ttl == 0 || __builtin_sub_overflow(*part->expiry_clock, part->ttl, &cutoff) ? WEIR_TIME_MIN : cutoff;
}

#endif
