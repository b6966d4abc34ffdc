#include "connectors/input/queue.h"

#include "base/bytes.h"
#include "connectors/input/generations.h"

/* Within one name: what was begun, then the generations, then the file that has the name now. */
static int rank(const weir_newcomer *newcomer) {
    const weir_file_mark *mark = &newcomer->file->mark;
    return mark->offset != 0 ? 0 : strcmp(mark->name.data, newcomer->sorts_as) != 0 ? 1 : 2;
}

static int by_reading_order(const void *first, const void *second) {
    const weir_newcomer *a = first;
    const weir_newcomer *b = second;
    int order = strcmp(a->sorts_as, b->sorts_as);
    if (order == 0) order = rank(a) - rank(b);
    if (order == 0)
        order = (a->file->quiet_since > b->file->quiet_since) - (a->file->quiet_since < b->file->quiet_since);
    return order != 0 ? order : strcmp(b->file->mark.name.data, a->file->mark.name.data);
}

static int by_turn(const void *a, const void *b) {
    int64_t left = (*(weir_known_file *const *)a)->mark.turn;
    int64_t right = (*(weir_known_file *const *)b)->mark.turn;
    return (left > right) - (left < right);
}

static const char *rotated_base(const weir_name_set *rotated, const char *name) {
    if (rotated->names.count == 0) return NULL;
    weir_path base;
    (void)weir_base_of(name, &base);
    size_t number = weir_name_set_find(rotated, base.text);
    return number != WEIR_NO_NAME ? rotated->names.items[number] : NULL;
}

bool weir_line_up(const weir_ledger *ledger, weir_newcomers *newcomers, const weir_name_set *rotated,
                  weir_known_files *queue) {
    const weir_known_files *files = &ledger->files;
    int64_t turn = 0;
    for (size_t i = 0; i < files->count; i++) {
        weir_known_file *file = files->items[i];
        turn = WEIR_MAX(turn, file->mark.turn);
        if (file->mark.turn != 0 && rotated_base(rotated, file->mark.name.data) != NULL &&
            !weir_vector_push(newcomers, (weir_newcomer){file, file->mark.name.data}))
            return false;
    }
    for (size_t i = 0; i < newcomers->count; i++) {
        const char *base = rotated_base(rotated, newcomers->items[i].sorts_as);
        if (base != NULL) newcomers->items[i].sorts_as = base;
    }
    if (newcomers->count > 1) qsort(newcomers->items, newcomers->count, sizeof(weir_newcomer), by_reading_order);
    for (size_t i = 0; i < newcomers->count; i++) newcomers->items[i].file->mark.turn = ++turn;

    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->mark.turn != 0 && !weir_vector_push(queue, files->items[i])) return false;
    if (queue->count > 1) qsort(queue->items, queue->count, sizeof(weir_known_file *), by_turn);
    return true;
}
