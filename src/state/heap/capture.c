#include "state/heap/capture.h"

#include "base/error.h"
#include "snapshot/blocks.h"

void weir_blocks_free(weir_block *list) {
    for (weir_block *next; list != NULL; list = next) {
        next = list->next;
        weir_buf_destroy(&list->bytes);
        free(list);
    }
}

static bool is_full(const weir_block *block) {
    return block != NULL && block->bytes.size >= WEIR_BLOCK_SIZE;
}

static inline weir_block *block_with_room(weir_block **list) {
    if (*list != NULL && !is_full(*list)) return *list;
    weir_block *block = calloc(1, sizeof *block);
    if (block == NULL) return NULL;
    block->next = *list;
    return *list = block;
}

bool weir_blocks_add(weir_block **list, const weir_saved_row *row, const weir_slot_info *slots) {
    weir_block *block = block_with_room(list);
    if (block == NULL) return false;
    weir_row_encode(row, slots, &block->bytes);
    block->rows++;
    return !block->bytes.failed;
}

bool weir_capture_removal(weir_table *table, weir_row *row) {
    weir_group *group = &table->groups[weir_strip_of(table, row->id)->group];
    weir_saved_row tombstone;
    weir_row_view(table, row, &tombstone);
    group->removals++;
    return weir_blocks_add(&group->tombstones, &tombstone, table->spec.slots);
}

static void enter_group(weir_table *table, uint32_t number) {
    table->capture_group = number;
    table->capturing = number < table->store->group_count;
    bool adds = table->capturing && !table->groups[number].whole;
    table->next_tombstones = adds ? table->groups[number].captured_tombstones : NULL;
}

static void start(weir_table *table, bool for_savepoint) {
    for (uint32_t number = table->strip_count - 1; number > 0; number--) {
        weir_strip *strip = &table->strips[number];
        weir_group *group = &table->groups[strip->group];
        if (!for_savepoint) {
            strip->captured = table->head.dirty[number];
            table->head.dirty[number] = 0;
        }
        strip->pending = group->whole ? strip->used : strip->captured;
        if (strip->pending == 0) continue;
        if (!for_savepoint) strip->saved |= strip->pending;
        strip->next_pending = group->first_pending;
        group->first_pending = number;
    }
    table->store->capture_error.status = WEIR_OK;
    enter_group(table, 0);
}

void weir_capture_changes(weir_table *table) {
    for (weir_group *group = table->groups; group < table->groups + table->store->group_count; group++) {
        group->captured_tombstones = group->tombstones;
        group->captured_removals = group->removals;
        group->tombstones = NULL;
        group->removals = 0;
    }
    start(table, false);
}

void weir_capture_for_savepoint(weir_table *table) {
    for (uint32_t i = 0; i < table->store->group_count; i++) table->groups[i].whole = true;
    start(table, true);
}

static inline void copy_row(weir_table *table, weir_group *group, weir_row *row) {
    weir_store *store = table->store;
    weir_saved_row saved;
    weir_row_view(table, row, &saved);
    weir_block *block = block_with_room(&group->copied);
    if (block != NULL) {
        size_t before = block->bytes.size;
        weir_row_encode(&saved, table->spec.slots, &block->bytes);
        block->rows++;
        store->copied_bytes += block->bytes.size - before;
    }
    if (block == NULL || block->bytes.failed) weir_out_of_memory(&store->capture_error);
}

void weir_capture_row(weir_table *table, weir_row *row) {
    weir_strip *strip = weir_strip_of(table, row->id);
    strip->pending &= ~weir_row_bit(row->id);
    copy_row(table, &table->groups[strip->group], row);
}

static void prefetch_pending(const weir_table *table, uint32_t number) {
    for (uint64_t left = table->strips[number].pending; left != 0; left &= left - 1) {
        const uint8_t *row = (const uint8_t *)weir_first_row(table, number, left);
        __builtin_prefetch(row);
        __builtin_prefetch(row + table->row_size - 1);
    }
    __builtin_prefetch(&table->strips[table->strips[number].next_pending]);
}

static void fill_block(weir_table *table, weir_group *group) {
    while (group->first_pending != 0) {
        weir_strip *strip = &table->strips[group->first_pending];
        prefetch_pending(table, strip->next_pending);
        for (; strip->pending != 0; strip->pending &= strip->pending - 1) {
            if (is_full(group->copied)) return;
            copy_row(table, group, weir_first_row(table, group->first_pending, strip->pending));
        }
        group->first_pending = strip->next_pending;
    }
}

/* The group keeps its own, in case they are not stored. */
static weir_status copy_tombstones(weir_table *table, weir_block **out, weir_error *err) {
    const weir_block *tombstones = table->next_tombstones;
    table->next_tombstones = tombstones->next;
    if (block_with_room(out) == NULL) return weir_out_of_memory(err);
    weir_buf_append(&(*out)->bytes, tombstones->bytes.data, tombstones->bytes.size);
    (*out)->rows = tombstones->rows;
    if (!(*out)->bytes.failed) return WEIR_OK;
    weir_blocks_free(*out);
    *out = NULL;
    return weir_out_of_memory(err);
}

weir_status weir_capture_next(weir_table *table, weir_block **block, uint32_t *group_number, weir_error *err) {
    weir_store *store = table->store;
    for (*block = NULL; table->capturing; enter_group(table, table->capture_group + 1)) {
        weir_group *group = &table->groups[table->capture_group];
        *group_number = store->options.range.first + table->capture_group;
        if (table->next_tombstones != NULL) return copy_tombstones(table, block, err);
        fill_block(table, group);
        if (store->capture_error.status != WEIR_OK) {
            *err = store->capture_error;
            return err->status;
        }
        if (group->copied == NULL) continue;
        *block = group->copied;
        group->copied = (*block)->next;
        (*block)->next = NULL;
        store->copied_bytes -= (*block)->bytes.size;
        break;
    }
    return WEIR_OK;
}

static void end_group(weir_store *store, weir_group *group, bool stored) {
    for (const weir_block *block = group->copied; block != NULL; block = block->next)
        store->copied_bytes -= block->bytes.size;
    weir_blocks_free(group->copied);
    if (stored) {
        weir_blocks_free(group->captured_tombstones);
    } else {
        weir_block **end = &group->tombstones;
        while (*end != NULL) end = &(*end)->next;
        *end = group->captured_tombstones;
        group->removals += group->captured_removals;
    }
    group->copied = group->captured_tombstones = NULL;
    group->captured_removals = group->first_pending = 0;
    group->whole = false;
}

void weir_capture_end(weir_table *table, bool stored) {
    for (uint32_t number = 1; number < table->strip_count; number++) {
        weir_strip *strip = &table->strips[number];
        if (!stored) table->head.dirty[number] |= strip->captured;
        strip->captured = strip->pending = 0;
    }
    for (uint32_t i = 0; i < table->store->group_count; i++) end_group(table->store, &table->groups[i], stored);
    table->capturing = false;
}
