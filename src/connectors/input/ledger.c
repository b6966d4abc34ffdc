#include "connectors/input/ledger.h"

#include <unistd.h>

#include "connectors/convention.h"

WEIR_UNION_LIST_STATE(saved_files, "files", weir_file_mark);
WEIR_UNION_LIST_STATE(saved_input, "location", string);

void weir_known_file_let_go(weir_known_file *file) {
    if (file->fd >= 0) close(file->fd);
    file->fd = -1;
}

static void free_file(weir_known_file *file) {
    weir_known_file_let_go(file);
    free((char *)file->mark.name.data);
    free(file);
}

void weir_ledger_destroy(weir_ledger *ledger) {
    for (size_t i = 0; i < ledger->files.count; i++) free_file(ledger->files.items[i]);
    free(ledger->files.items);
    free(ledger->buckets);
}

weir_known_file *weir_ledger_add(weir_ledger *ledger, const weir_file_mark *mark) {
    weir_known_file *file = malloc(sizeof *file);
    char *name = strndup(mark->name.data, mark->name.size);
    if (file == NULL || name == NULL || !weir_vector_push(&ledger->files, file)) {
        free(file);
        free(name);
        return NULL;
    }
    *file = (weir_known_file){.mark = *mark, .fd = -1};
    file->mark.name = weir_text(name);
    return file;
}

bool weir_known_file_rename(weir_known_file *file, const char *name) {
    char *copy = strdup(name);
    if (copy == NULL) return false;
    free((char *)file->mark.name.data);
    file->mark.name = weir_text(copy);
    return true;
}

static weir_known_file **bucket_of(const weir_ledger *ledger, uint64_t first) {
    return &ledger->buckets[(first >> 1) % ledger->bucket_count];
}

void weir_ledger_index(weir_ledger *ledger, weir_known_file *file) {
    if (file->mark.first == 0) return;
    weir_known_file **bucket = bucket_of(ledger, (uint64_t)file->mark.first);
    file->same_bucket = *bucket;
    *bucket = file;
}

weir_known_file *weir_ledger_next_alike(const weir_ledger *ledger, uint64_t first, const weir_known_file *previous) {
    weir_known_file *file = previous != NULL ? previous->same_bucket : *bucket_of(ledger, first);
    while (file != NULL && (uint64_t)file->mark.first != first) file = file->same_bucket;
    return file;
}

bool weir_ledger_tidy(weir_ledger *ledger) {
    weir_known_file **buckets = calloc(ledger->files.count + 1, sizeof(weir_known_file *));
    if (buckets == NULL) return false;
    free(ledger->buckets);
    ledger->buckets = buckets;
    ledger->bucket_count = ledger->files.count + 1;

    size_t gone = 0;
    for (size_t i = 0; i < ledger->files.count; i++)
        gone += ledger->files.items[i]->mark.gone && ledger->files.items[i]->mark.first != 0;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->files.count; i++) {
        weir_known_file *file = ledger->files.items[i];
        if (file->mark.gone && (file->mark.first == 0 || gone-- > WEIR_GONE_FILES_MAX)) {
            free_file(file);
            continue;
        }
        ledger->files.items[kept++] = file;
        weir_ledger_index(ledger, file);
    }
    ledger->files.count = kept;
    return true;
}

void weir_ledger_declare(weir_source *source) {
    source->state[0] = saved_files;
    source->state[1] = saved_input;
    source->state[2] = weir_convention_state();
}

bool weir_ledger_load(weir_ledger *ledger, weir_context *ctx, const char *identity) {
    bool loaded = true;
    ledger->share = weir_subtask(ctx);
    ledger->shares = weir_parallelism(ctx);
    ledger->dirty = true;
    size_t lists = weir_list_size(ctx, saved_input);
    weir_list_each(ctx, saved_files, mark) {
        /* Every instance lines up a new file, and only its first record tells whose it is. A scan finds it again. */
        if (mark.first == 0 ? lists > 1 || ledger->shares > 1 : !weir_ledger_covers(ledger, (uint64_t)mark.first))
            continue;
        loaded = loaded && weir_ledger_add(ledger, &mark) != NULL;
    }
    if (!loaded || !weir_ledger_tidy(ledger)) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");

    bool is_new = true;
    weir_list_each(ctx, saved_input, saved) is_new = !weir_string_is(saved, identity);
    weir_clear(ctx, saved_input);
    weir_list_add(ctx, saved_input, weir_text(identity));
    return is_new;
}

void weir_ledger_save(weir_ledger *ledger, weir_context *ctx) {
    if (!ledger->dirty) return;
    ledger->dirty = false;
    weir_clear(ctx, saved_files);
    for (size_t i = 0; i < ledger->files.count; i++) {
        const weir_known_file *file = ledger->files.items[i];
        if (file->twin) continue;
        weir_file_mark mark = file->mark;
        if (file->unverified) mark.stamp = 0; /* The next run compares it. */
        weir_list_add(ctx, saved_files, mark);
    }
}
