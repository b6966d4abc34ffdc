#include "snapshot/archive.h"

#include <assert.h>

#include "base/error.h"
#include "snapshot/start.h"

typedef struct retained_checkpoint {
    uint64_t id;
    weir_name_set files;
} retained_checkpoint;

struct weir_archive {
    weir_directory directory; /* Its start record is kept up to date, and its list of checkpoints is not. */
    weir_snapshot *snapshot;
    WEIR_VECTOR(retained_checkpoint) retained; /* The oldest first. */
    uint32_t retained_max;
    uint64_t code_hash;
    uint64_t stored_serial; /* Of the latest start record that is known to be durable. */
    bool record_changed;
};

static weir_status retain(weir_archive *archive, const weir_manifest *manifest, weir_error *err) {
    retained_checkpoint checkpoint = {.id = manifest->id};
    if (weir_manifest_files(manifest, &checkpoint.files) && weir_vector_push(&archive->retained, checkpoint))
        return WEIR_OK;
    weir_name_set_destroy(&checkpoint.files);
    return weir_out_of_memory(err);
}

static weir_status retain_stored(weir_archive *archive, const weir_logger *logger, weir_error *err) {
    const weir_id_list *ids = &archive->directory.checkpoints;
    weir_status status = WEIR_OK;
    for (size_t i = ids->count - WEIR_MIN(ids->count, archive->retained_max); status == WEIR_OK && i + 1 < ids->count;
         i++) {
        if (ids->items[i] < archive->directory.start.first_id) continue;
        weir_manifest *manifest;
        status = weir_directory_manifest(&archive->directory, ids->items[i], &manifest, err);
        if (status == WEIR_OK) {
            status = retain(archive, manifest, err);
        } else if (status == WEIR_CORRUPT) {
            weir_say(logger, "%s. A later checkpoint is whole, so this one will be removed", err->message);
            status = WEIR_OK;
        }
        weir_manifest_free(manifest);
    }
    return status == WEIR_OK ? retain(archive, archive->snapshot->manifest, err) : status;
}

static weir_status read_directory(weir_archive *archive, const weir_start_request *request, weir_error *err) {
    weir_status status = request->storage->ops->claim(request->storage, err);
    if (status == WEIR_OK) status = weir_directory_read(&archive->directory, err);
    archive->stored_serial = archive->directory.serial;
    return status == WEIR_CORRUPT && request->fresh ? WEIR_OK : status;
}

/* Where a claim fences the running job rather than failing, a start that would be refused must not make one. */
static weir_status try_without_claim(const weir_start_request *request, weir_error *err) {
    if (request->storage == NULL || request->storage->directory != NULL) return WEIR_OK;
    weir_start_request silent = *request;
    silent.logger = (weir_logger){0};
    weir_directory directory = {.storage = request->storage};
    weir_start_choice choice = {0};
    weir_status status = weir_directory_read(&directory, err);
    if (status == WEIR_OK) status = weir_choose_start(&silent, &directory, &choice, err);
    weir_snapshot_free(choice.snapshot);
    weir_directory_destroy(&directory);
    /* Files may seem lost only because the running job has just pruned them. */
    return status == WEIR_CORRUPT || status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

weir_status weir_archive_open(const weir_start_request *request, weir_archive **out, weir_start *start,
                              weir_error *err) {
    weir_archive *archive = calloc(1, sizeof *archive);
    *out = NULL;
    if (archive == NULL) return weir_out_of_memory(err);
    archive->directory.storage = request->storage;
    archive->retained_max = WEIR_MAX(request->retained, 1);
    archive->code_hash = request->code_hash;
    weir_start_choice choice = {0};
    weir_status status = try_without_claim(request, err);
    if (status == WEIR_OK && request->storage != NULL) status = read_directory(archive, request, err);
    if (status == WEIR_OK) status = weir_choose_start(request, &archive->directory, &choice, err);
    archive->snapshot = choice.snapshot;
    archive->record_changed = choice.record_changed;
    if (status == WEIR_OK && choice.resumed) status = retain_stored(archive, &request->logger, err);
    if (status != WEIR_OK) {
        weir_archive_free(archive);
        return status;
    }
    const weir_start_record *record = &archive->directory.start;
    *start = (weir_start){
        .snapshot = choice.snapshot,
        .resumed = choice.resumed,
        .lineage = record->lineage,
        .replaced_lineage = choice.resumed ? NULL : record->replaced_lineage,
        .rewound = !choice.resumed && record->rewound,
        .next_id = weir_directory_next_id(&archive->directory),
    };
    *out = archive;
    return WEIR_OK;
}

void weir_archive_free(weir_archive *archive) {
    if (archive == NULL) return;
    for (size_t i = 0; i < archive->retained.count; i++) weir_name_set_destroy(&archive->retained.items[i].files);
    free(archive->retained.items);
    weir_snapshot_free(archive->snapshot);
    weir_directory_destroy(&archive->directory);
    free(archive);
}

static weir_status store_record(weir_archive *archive, weir_error *err) {
    if (archive->directory.storage == NULL || !archive->record_changed) return WEIR_OK;
    weir_status status = weir_directory_write_start(&archive->directory, err);
    if (status != WEIR_OK) return status;
    archive->record_changed = false;
    archive->stored_serial = archive->directory.serial;
    return WEIR_OK;
}

weir_status weir_archive_begin(weir_archive *archive, weir_error *err) {
    return weir_archive_prune(archive, err);
}

static void sign(const weir_archive *archive, weir_manifest *manifest) {
    const weir_start_record *record = &archive->directory.start;
    manifest->job_name = record->job_name;
    manifest->lineage = record->lineage;
    manifest->branch = record->branch;
    manifest->code_hash = archive->code_hash;
}

weir_status weir_archive_publish(weir_archive *archive, weir_manifest *manifest, weir_error *err) {
    assert(archive->directory.storage != NULL && manifest->id >= archive->directory.start.first_id);
    sign(archive, manifest);
    /* First, since nothing may fail once the manifest is stored. */
    weir_status status = retain(archive, manifest, err);
    if (status != WEIR_OK) return status;
    status = weir_manifest_write(archive->directory.storage, weir_checkpoint_manifest_name(manifest->id).text, manifest,
                                 err);
    if (status != WEIR_OK) weir_name_set_destroy(&archive->retained.items[--archive->retained.count].files);
    return status;
}

weir_status weir_archive_publish_savepoint(weir_archive *archive, weir_storage *savepoint, weir_manifest *manifest,
                                           weir_error *err) {
    sign(archive, manifest);
    weir_start_record *record = &archive->directory.start;
    if (record->next_id <= manifest->id) {
        record->next_id = manifest->id + 1;
        archive->record_changed = true;
    }
    weir_status status = store_record(archive, err);
    return status == WEIR_OK ? weir_savepoint_publish(savepoint, manifest, err) : status;
}

static bool is_needed(const weir_archive *archive, const char *name) {
    const weir_start_record *record = &archive->directory.start;
    uint64_t number;
    weir_file_role role = weir_file_role_of(name, &number);
    if (role == WEIR_FILE_FOREIGN) return true;
    if (role == WEIR_FILE_START) return number >= archive->stored_serial;
    /* The origin may be one of the replaced checkpoints, and they are the way back until the branch has its own. */
    if (archive->retained.count == 0) return record->origin.location != NULL && number < record->first_id;
    for (size_t i = 0; i < archive->retained.count; i++) {
        const retained_checkpoint *checkpoint = &archive->retained.items[i];
        if (role == WEIR_FILE_MANIFEST ? checkpoint->id == number
                                       : weir_name_set_find(&checkpoint->files, name) != WEIR_NO_NAME)
            return true;
    }
    return false;
}

static weir_status remove_unneeded(weir_archive *archive, const char *prefix, weir_error *err) {
    weir_storage *storage = archive->directory.storage;
    weir_name_set names = {0};
    weir_status status = weir_list_names(storage, prefix, &names, err);
    for (size_t i = 0; status == WEIR_OK && i < names.names.count; i++)
        if (!is_needed(archive, names.names.items[i]))
            status = storage->ops->remove(storage, names.names.items[i], err);
    weir_name_set_destroy(&names);
    return status;
}

weir_status weir_archive_prune(weir_archive *archive, weir_error *err) {
    if (archive->directory.storage == NULL) return WEIR_OK;
    while (archive->retained.count > archive->retained_max) {
        retained_checkpoint *items = archive->retained.items;
        weir_name_set_destroy(&items[0].files);
        memmove(items, items + 1, --archive->retained.count * sizeof *items);
    }
    weir_start_record *record = &archive->directory.start;
    if (archive->retained.count != 0 && !record->checkpointed) record->checkpointed = archive->record_changed = true;
    weir_status status = store_record(archive, err);
    /* Manifests go before their data. That includes one whose publishing failed, and took effect all the same. */
    if (status == WEIR_OK) status = remove_unneeded(archive, "chk-", err);
    if (status == WEIR_OK) status = remove_unneeded(archive, "data/", err);
    if (status == WEIR_OK) status = remove_unneeded(archive, "start-", err);
    return status;
}
