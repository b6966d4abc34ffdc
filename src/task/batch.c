#include "task/batch.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static size_t depth_of(const weir_entry *entry) {
    size_t depth = 0;
    for (; entry->cause != NULL; entry = entry->cause) depth++;
    return depth;
}

/* Of two entries at one position. The difference nearest the source decides. */
static int compare_ancestry(const weir_entry *a, const weir_entry *b) {
    size_t a_depth = depth_of(a), b_depth = depth_of(b);
    int order = ORDER(a_depth, b_depth);
    for (; a_depth > b_depth; a_depth--) a = a->cause;
    for (; b_depth > a_depth; b_depth--) b = b->cause;
    for (; a != b; a = a->cause, b = b->cause) {
        if (a->ordinal != b->ordinal)
            order = ORDER(a->ordinal, b->ordinal);
        else if (a->record == NULL && a->timestamp != b->timestamp)
            order = ORDER(a->timestamp, b->timestamp);
        else if (a->record == NULL && a->key.hash != b->key.hash)
            order = ORDER(a->key.hash, b->key.hash);
    }
    return order;
}

static weir_entries merge_two(weir_entries left, weir_entries right, weir_entry *merged) {
    const weir_entry *a = left.items, *a_end = a + left.count, *b = right.items, *b_end = b + right.count;
    weir_entry *next = merged;
    while (a != a_end && b != b_end) {
        bool b_first = b->position < a->position;
        if (WEIR_UNLIKELY(b->position == a->position)) b_first = compare_ancestry(b, a) < 0;
        *next++ = *(b_first ? b : a);
        b += b_first;
        a += !b_first;
    }
    next = mempcpy(next, a, (size_t)(a_end - a) * sizeof *a);
    memcpy(next, b, (size_t)(b_end - b) * sizeof *b);
    return (weir_entries){merged, left.count + right.count};
}

bool weir_entries_merge(weir_entries *runs, size_t count, weir_arena *arena) {
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].count != 0) runs[filled++] = runs[i];
    if (filled == 0) runs[0] = (weir_entries){0};
    for (; filled > 1; filled = (filled + 1) / 2) {
        for (size_t i = 0; i + 1 < filled; i += 2) {
            weir_entry *merged = weir_arena_alloc(arena, (runs[i].count + runs[i + 1].count) * sizeof *merged);
            if (merged == NULL) return false;
            runs[i / 2] = merge_two(runs[i], runs[i + 1], merged);
        }
        if (filled % 2 != 0) runs[filled / 2] = runs[filled - 1];
    }
    return true;
}
