#include "snapshot/snapshot.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "snapshot/directory.h"
#include "snapshot/parts.h"

enum { SEARCHED_FILES_MAX = 10000, OPEN_ATTEMPTS = 20 };

weir_status weir_snapshot_new(weir_manifest *manifest, weir_storage *storage, bool owned, weir_snapshot **out,
                              weir_error *err) {
    const char *location = manifest->is_savepoint ? storage->location
                                                  : weir_arena_printf(&manifest->arena, "%s/chk-%" PRIu64,
                                                                      storage->location, manifest->id);
    *out = location != NULL ? malloc(sizeof **out) : NULL;
    if (*out == NULL) {
        weir_manifest_free(manifest);
        if (owned) weir_storage_free(storage);
        return weir_out_of_memory(err);
    }
    **out = (weir_snapshot){manifest, storage, location, owned, NULL};
    return WEIR_OK;
}

void weir_snapshot_free(weir_snapshot *snapshot) {
    if (snapshot == NULL) return;
    weir_manifest_free(snapshot->manifest);
    if (snapshot->owns_storage) weir_storage_free(snapshot->storage);
    free(snapshot);
}

/* Replaces the storage of one checkpoint by that of the directory around it, which holds its data. */
static weir_status step_out(weir_storage **storage, weir_settings settings, weir_error *err) {
    weir_storage *inner = *storage;
    *storage = NULL;
    char *path = inner->directory != NULL ? realpath(inner->directory, NULL) : strdup(inner->location);
    weir_status status = WEIR_IO;
    if (path == NULL) {
        weir_fail(err, status, "cannot resolve %s", inner->location);
    } else {
        char *slash = strrchr(path, '/');
        if (slash != NULL) slash[slash == path] = '\0';
        status = weir_storage_open(path, settings, storage, err);
    }
    free(path);
    weir_storage_free(inner);
    return status;
}

weir_status weir_snapshot_open_exactly(const char *location, weir_settings settings, weir_snapshot **out,
                                       weir_error *err) {
    *out = NULL;
    weir_storage *storage = NULL;
    weir_manifest *manifest = NULL;
    weir_status status = weir_storage_open(location, settings, &storage, err);
    struct stat file;
    if (status == WEIR_OK && storage->directory != NULL && stat(storage->directory, &file) == 0 &&
        !S_ISDIR(file.st_mode)) {
        status = WEIR_REFUSED;
        weir_fail(err, status,
                  "%s is a file, and a snapshot is a directory: the one that holds its manifest. Unpack an "
                  "archive first, or turn a dump into a savepoint with `weir state load`",
                  storage->location);
    }
    if (status == WEIR_OK) status = weir_manifest_read(storage, WEIR_MANIFEST_NAME, &manifest, err);
    if (status == WEIR_NOT_FOUND && storage != NULL) status = weir_parts_read(storage, &manifest, err);
    if (status == WEIR_OK && !manifest->is_savepoint) status = step_out(&storage, settings, err);
    if (status == WEIR_OK) return weir_snapshot_new(manifest, storage, true, out, err);
    weir_manifest_free(manifest);
    weir_storage_free(storage);
    return status;
}

typedef struct search {
    weir_arena *arena;
    const char *found;
    weir_time modified;
    size_t seen;
} search;

static weir_status consider(void *context, const weir_file_info *file, weir_error *err) {
    search *state = context;
    if (++state->seen > SEARCHED_FILES_MAX) return weir_fail(err, WEIR_EXISTS, "too many files to search");
    const char *last = strrchr(file->name, '/');
    if (last == NULL || strcmp(last + 1, WEIR_MANIFEST_NAME) != 0) return WEIR_OK;
    const char *folder = memrchr(file->name, '/', (size_t)(last - file->name));
    folder = folder != NULL ? folder + 1 : file->name;
    bool is_snapshot = strncmp(folder, "chk-", 4) == 0 || strncmp(folder, "savepoint-", 10) == 0;
    if (!is_snapshot || (state->found != NULL && file->modified < state->modified)) return WEIR_OK;
    state->modified = file->modified;
    state->found = weir_arena_text(state->arena, (weir_string){file->name, (size_t)(last - file->name)});
    return state->found != NULL ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_find_nested_snapshot(weir_storage *storage, weir_arena *arena, const char **found, weir_error *err) {
    search state = {.arena = arena};
    weir_status status = storage->ops->list(storage, "", consider, &state, err);
    *found = state.found;
    return state.seen > SEARCHED_FILES_MAX ? WEIR_OK : status;
}

static weir_status refuse_empty(weir_directory *directory, weir_error *err) {
    weir_storage *storage = directory->storage;
    if (directory->start.lineage != NULL)
        return weir_fail(err, WEIR_REFUSED, "%s holds no snapshot: job '%s' has not completed a checkpoint there",
                         storage->location, directory->start.job_name);
    weir_buf head = {0};
    bool is_flinks = storage->ops->read(storage, "_metadata", 0, 1, &head, err) == WEIR_OK;
    weir_buf_destroy(&head);
    if (is_flinks)
        return weir_fail(err, WEIR_REFUSED,
                         "%s is a snapshot of a Java job on Flink. Turn it into one of Weir's with "
                         "`weir state import-flink %s NEW_DIRECTORY JOB`",
                         storage->location, storage->location);
    const char *nested;
    weir_find_nested_snapshot(storage, &directory->arena, &nested, err);
    if (nested != NULL)
        return weir_fail(err, WEIR_REFUSED, "%s holds no snapshot itself. The newest below it is %s/%s",
                         storage->location, storage->location, nested);
    return weir_fail(err, WEIR_REFUSED,
                     "%s holds no snapshot. Name a savepoint, a checkpoint (DIR/chk-N) or a checkpoint directory",
                     storage->location);
}

static weir_status open_latest(const char *location, weir_settings settings, bool is_last_try, weir_snapshot **out,
                               weir_error *err) {
    weir_directory directory = {0};
    weir_status status = weir_storage_open(location, settings, &directory.storage, err);
    if (status == WEIR_OK) status = weir_directory_read(&directory, err);
    if (status == WEIR_OK && !is_last_try && directory.start.checkpointed && weir_directory_latest(&directory) == 0)
        status = WEIR_NOT_FOUND;
    if (status == WEIR_OK) status = weir_directory_head(&directory, settings, out, err);
    if (status == WEIR_OK && *out == NULL) status = refuse_empty(&directory, err);
    if (*out != NULL && (*out)->storage == directory.storage)
        (*out)->owns_storage = true;
    else
        weir_storage_free(directory.storage);
    weir_directory_destroy(&directory);
    return status;
}

weir_status weir_snapshot_open(const char *location, weir_settings settings, weir_snapshot **out, weir_error *err) {
    weir_status status = weir_snapshot_open_exactly(location, settings, out, err);
    /* A running job may replace its checkpoint while that is being listed or read. */
    for (int attempt = 0; status == WEIR_NOT_FOUND && attempt < OPEN_ATTEMPTS; attempt++)
        status = open_latest(location, settings, attempt + 1 == OPEN_ATTEMPTS, out, err);
    return status;
}

bool weir_snapshot_was_pruned(const weir_snapshot *snapshot) {
    if (snapshot == NULL || snapshot->manifest->is_savepoint) return false;
    weir_buf head = {0};
    weir_error ignored;
    weir_short_text name = weir_checkpoint_manifest_name(snapshot->manifest->id);
    weir_status status = snapshot->storage->ops->read(snapshot->storage, name.text, 0, 1, &head, &ignored);
    weir_buf_destroy(&head);
    return status == WEIR_NOT_FOUND;
}

typedef struct file_sizes {
    weir_name_set names;
    uint64_t *sizes; /* Plus one, or 0 for a file that is missing. */
} file_sizes;

static weir_status note_size(void *context, const weir_file_info *file, WEIR_UNUSED weir_error *err) {
    file_sizes *files = context;
    size_t number = weir_name_set_find(&files->names, file->name);
    if (number != WEIR_NO_NAME) files->sizes[number] = file->size + 1;
    return WEIR_OK;
}

static weir_status check_file(const weir_snapshot *snapshot, const char *name, uint64_t needed, const file_sizes *files,
                              weir_error *err) {
    uint64_t size = files->sizes[weir_name_set_find(&files->names, name)];
    if (size > needed) return WEIR_OK;
    return weir_fail(err, WEIR_CORRUPT, "%s needs %s/%s, which is %s", snapshot->location, snapshot->storage->location,
                     name, size == 0 ? "missing" : "cut short");
}

static weir_status check_table(const weir_snapshot *snapshot, const weir_table_info *table, const file_sizes *files,
                               weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < table->segments.count && status == WEIR_OK; i++) {
        const weir_segment *segment = &table->segments.items[i];
        status = check_file(snapshot, segment->file, segment->offset + segment->size, files, err);
    }
    for (size_t i = 0; i < table->sorted.count && status == WEIR_OK; i++)
        status = check_file(snapshot, table->sorted.items[i].file, table->sorted.items[i].size, files, err);
    return status;
}

weir_status weir_snapshot_check_files(const weir_snapshot *snapshot, weir_error *err) {
    const weir_manifest *manifest = snapshot->manifest;
    file_sizes files = {0};
    if (weir_manifest_files(manifest, &files.names))
        files.sizes = calloc(files.names.names.count + 1, sizeof(uint64_t));
    weir_status status = files.sizes == NULL
                             ? weir_out_of_memory(err)
                             : snapshot->storage->ops->list(snapshot->storage, manifest->is_savepoint ? "" : "data/",
                                                            note_size, &files, err);
    for (size_t i = 0; status == WEIR_OK && i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        for (size_t j = 0; status == WEIR_OK && j < info->tables.count; j++)
            status = check_table(snapshot, &info->tables.items[j], &files, err);
    }
    free(files.sizes);
    weir_name_set_destroy(&files.names);
    return status;
}
