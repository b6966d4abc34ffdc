/* layout.h: how an operator's states and timers lie in rows. It follows from the operator's description alone, so a
 * snapshot can be read without its job. The bytes are in docs/snapshot-state.md. */
#ifndef WEIR_STATE_LAYOUT_H
#define WEIR_STATE_LAYOUT_H

#include "snapshot/manifest.h"

enum {
    WEIR_PAGE_SIZE = 1024, /* A page passes this only for the sake of a large value. */
    WEIR_STATE_VALUE_MAX = 1 << 28,
};

typedef enum weir_container { WEIR_CELL, WEIR_LIST, WEIR_TREE } weir_container;

/* One slot of a row. A cell is an encoded value and then, with a TTL, its stamp; lists and trees hold cells. */
typedef struct weir_form {
    const char *name;
    const weir_state_info *info; /* NULL for timers. */
    weir_container container;
    uint32_t slot;
    uint32_t value_size; /* 0 if it varies. */
    uint32_t stamp_size;
    bool keyed;
} weir_form;

typedef struct weir_slots {
    weir_slot_info items[WEIR_SLOTS_MAX];
    uint32_t count;
} weir_slots;

typedef struct weir_layout {
    weir_form forms[WEIR_SLOTS_MAX]; /* The states in order, and then the timers. */
    uint32_t count;
    uint32_t timers[2]; /* By domain: the form of the earliest timer, or WEIR_SLOTS_MAX. The next holds the rest. */
    weir_slots keyed;
    weir_slots instance;
} weir_layout;

/* Borrows from `info`. */
weir_status weir_layout_init(weir_layout *layout, const weir_operator_info *info, weir_error *err);

/* The one slot of a table of pages. */
extern const weir_slot_info weir_page_slot;

#endif
