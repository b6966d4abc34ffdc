#include "snapshot/directory.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "snapshot/envelope.h"

static const weir_envelope start_envelope = {"WEIRSTRT", 1};

enum { CHECKPOINTED = 1, REWOUND = 2, REWINDING = 4 };
enum { NUMBER_DIGITS_MAX = 18, RANDOM_DIGITS_MIN = 8 };

/* Passes over `prefix` and a number with no leading zero. NULL if they are not there. */
static const char *after_number(const char *text, const char *prefix, uint64_t *number) {
    if (text == NULL || strncmp(text, prefix, strlen(prefix)) != 0) return NULL;
    text += strlen(prefix);
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > NUMBER_DIGITS_MAX || (digits > 1 && *text == '0')) return NULL;
    *number = strtoull(text, NULL, 10);
    return text + digits;
}

weir_file_role weir_file_role_of(const char *name, uint64_t *number) {
    const char *rest = after_number(name, "start-", number);
    if (rest != NULL && *rest == '\0') return WEIR_FILE_START;
    rest = after_number(name, "chk-", number);
    if (rest != NULL && strcmp(rest, "/" WEIR_MANIFEST_NAME) == 0) return WEIR_FILE_MANIFEST;
    uint64_t subtask;
    rest = after_number(after_number(name, "data/", number), "-", &subtask);
    if (rest == NULL || *rest++ != '-') return WEIR_FILE_FOREIGN;
    size_t digits = strspn(rest, "0123456789abcdef");
    return digits >= RANDOM_DIGITS_MIN && rest[digits] == '\0' ? WEIR_FILE_DATA : WEIR_FILE_FOREIGN;
}

weir_short_text weir_checkpoint_manifest_name(uint64_t id) {
    weir_short_text name;
    snprintf(name.text, sizeof name.text, "chk-%" PRIu64 "/" WEIR_MANIFEST_NAME, id);
    return name;
}

static weir_short_text start_name(uint64_t serial) {
    weir_short_text name;
    snprintf(name.text, sizeof name.text, "start-%" PRIu64, serial);
    return name;
}

static weir_status add_name(void *names, const weir_file_info *file, weir_error *err) {
    return weir_name_set_add(names, file->name) != WEIR_NO_NAME ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_list_names(weir_storage *storage, const char *prefix, weir_name_set *names, weir_error *err) {
    return storage->ops->list(storage, prefix, add_name, names, err);
}

weir_status weir_manifest_read(weir_storage *storage, const char *name, weir_manifest **out, weir_error *err) {
    *out = NULL;
    weir_buf bytes = {0};
    weir_status status = weir_storage_get(storage, name, &bytes, err);
    if (status == WEIR_OK) {
        status = weir_manifest_decode(weir_buf_bytes(&bytes), out, err);
        if (status == WEIR_OK && ((*out)->job_name == NULL || (*out)->lineage == NULL || (*out)->branch == NULL)) {
            weir_manifest_free(*out);
            *out = NULL;
            status = WEIR_CORRUPT;
            weir_fail(err, status, "it does not say whose it is");
        }
        if (status != WEIR_OK)
            weir_error_prefix(err, "%s/%s %s", storage->location, name,
                              status == WEIR_CORRUPT ? "is damaged" : "cannot be read");
    }
    weir_buf_destroy(&bytes);
    return status;
}

static weir_status put_and_destroy(weir_storage *storage, const char *name, weir_buf *bytes, weir_error *err) {
    weir_status status =
        bytes->failed ? weir_out_of_memory(err) : weir_storage_put(storage, name, weir_buf_bytes(bytes), err);
    weir_buf_destroy(bytes);
    return status;
}

weir_status weir_manifest_write(weir_storage *storage, const char *name, weir_manifest *manifest, weir_error *err) {
    weir_buf bytes = {0};
    weir_manifest_encode(manifest, &bytes);
    manifest->stored_size = bytes.size;
    return put_and_destroy(storage, name, &bytes, err);
}

weir_status weir_directory_write_start(weir_directory *directory, weir_error *err) {
    const weir_start_record *start = &directory->start;
    weir_buf out = {0};
    weir_envelope_begin(&start_envelope, &out);
    weir_put_text(&out, start->job_name);
    weir_put_text(&out, start->lineage);
    weir_put_text(&out, start->branch);
    weir_put_text(&out, start->replaced_lineage);
    weir_put_u64(&out, start->first_id);
    weir_put_u64(&out, start->next_id);
    weir_put_u8(
        &out, (uint8_t)(start->checkpointed * CHECKPOINTED | start->rewound * REWOUND | start->rewinding * REWINDING));
    weir_put_text(&out, start->origin.location);
    weir_put_text(&out, start->origin.requested);
    weir_put_text(&out, start->origin.branch);
    weir_put_u64(&out, start->origin.id);
    weir_put_u64(&out, (uint64_t)start->origin.created);
    weir_envelope_end(0, &out);
    /* A put that fails may still have taken effect, so its serial is spent. */
    return put_and_destroy(directory->storage, start_name(++directory->serial).text, &out, err);
}

static weir_status decode_start(weir_bytes bytes, weir_arena *arena, weir_start_record *out, weir_error *err) {
    weir_reader in;
    weir_status status = weir_envelope_open(&start_envelope, bytes, &in, err);
    if (status != WEIR_OK) return status;
    weir_start_record start = {0};
    start.job_name = weir_take_text(&in, arena);
    start.lineage = weir_take_text(&in, arena);
    start.branch = weir_take_text(&in, arena);
    start.replaced_lineage = weir_take_text(&in, arena);
    start.first_id = weir_take_u64(&in);
    start.next_id = weir_take_u64(&in);
    uint8_t flags = weir_take_u8(&in);
    start.checkpointed = (flags & CHECKPOINTED) != 0;
    start.rewound = (flags & REWOUND) != 0;
    start.rewinding = (flags & REWINDING) != 0;
    start.origin.location = weir_take_text(&in, arena);
    start.origin.requested = weir_take_text(&in, arena);
    start.origin.branch = weir_take_text(&in, arena);
    start.origin.id = weir_take_u64(&in);
    start.origin.created = (weir_time)weir_take_u64(&in);
    bool has_origin = start.origin.requested != NULL && start.origin.branch != NULL;
    if (in.failed || start.job_name == NULL || start.lineage == NULL || start.branch == NULL ||
        (start.origin.location != NULL && !has_origin))
        return weir_fail(err, WEIR_CORRUPT, "its contents are malformed");
    *out = start;
    return WEIR_OK;
}

static weir_status note_file(void *context, const weir_file_info *file, weir_error *err) {
    weir_directory *directory = context;
    uint64_t number;
    weir_file_role role = weir_file_role_of(file->name, &number);
    if (role == WEIR_FILE_START) directory->serial = WEIR_MAX(directory->serial, number);
    if (role != WEIR_FILE_MANIFEST) return WEIR_OK;
    return weir_vector_push(&directory->checkpoints, number) ? WEIR_OK : weir_out_of_memory(err);
}

static int compare_ids(const void *a, const void *b) {
    uint64_t left = weir_load_u64(a), right = weir_load_u64(b);
    return (left > right) - (left < right);
}

weir_status weir_directory_read(weir_directory *directory, weir_error *err) {
    weir_storage *storage = directory->storage;
    weir_status status = storage->ops->list(storage, "chk-", note_file, directory, err);
    if (status == WEIR_OK) status = storage->ops->list(storage, "start-", note_file, directory, err);
    if (directory->checkpoints.count != 0)
        qsort(directory->checkpoints.items, directory->checkpoints.count, sizeof(uint64_t), compare_ids);
    if (status != WEIR_OK || directory->serial == 0) return status;

    weir_short_text name = start_name(directory->serial);
    weir_buf bytes = {0};
    status = weir_storage_get(storage, name.text, &bytes, err);
    if (status == WEIR_OK) {
        status = decode_start(weir_buf_bytes(&bytes), &directory->arena, &directory->start, err);
        if (status == WEIR_CORRUPT)
            weir_fail(err, status, "%s/%s is damaged: %s. Remove that file to go on from the latest checkpoint there",
                      storage->location, name.text, err->message);
        else if (status != WEIR_OK)
            weir_error_prefix(err, "%s/%s cannot be read", storage->location, name.text);
    }
    weir_buf_destroy(&bytes);
    return status;
}

void weir_directory_destroy(weir_directory *directory) {
    free(directory->checkpoints.items);
    weir_arena_destroy(&directory->arena);
}

static uint64_t highest_checkpoint(const weir_directory *directory) {
    size_t count = directory->checkpoints.count;
    return count != 0 ? directory->checkpoints.items[count - 1] : 0;
}

uint64_t weir_directory_latest(const weir_directory *directory) {
    uint64_t id = highest_checkpoint(directory);
    return id >= directory->start.first_id ? id : 0;
}

uint64_t weir_directory_next_id(const weir_directory *directory) {
    return WEIR_MAX(highest_checkpoint(directory) + 1, directory->start.next_id);
}

weir_status weir_directory_manifest(const weir_directory *directory, uint64_t id, weir_manifest **out,
                                    weir_error *err) {
    return weir_manifest_read(directory->storage, weir_checkpoint_manifest_name(id).text, out, err);
}

static weir_status open_checkpoint(const weir_directory *directory, uint64_t id, weir_snapshot **out, weir_error *err) {
    weir_manifest *manifest;
    weir_status status = weir_directory_manifest(directory, id, &manifest, err);
    if (status == WEIR_OK && (manifest->id != id || manifest->is_savepoint)) {
        weir_manifest_free(manifest);
        weir_fail(err, WEIR_CORRUPT, "%s/%s is that of another snapshot", directory->storage->location,
                  weir_checkpoint_manifest_name(id).text);
        return WEIR_CORRUPT;
    }
    if (status == WEIR_OK) status = weir_snapshot_new(manifest, directory->storage, false, out, err);
    if (status == WEIR_OK) status = weir_snapshot_check_files(*out, err);
    if (status == WEIR_CORRUPT && *out != NULL && weir_snapshot_was_pruned(*out)) {
        status = WEIR_NOT_FOUND;
        weir_fail(err, WEIR_NOT_FOUND, "%s has just been replaced by a later checkpoint", (*out)->location);
    }
    if (status != WEIR_OK) {
        weir_snapshot_free(*out);
        *out = NULL;
    }
    return status;
}

static weir_status suggest_older(const weir_directory *directory, weir_error *err) {
    const char *location = directory->storage->location;
    for (size_t i = directory->checkpoints.count - 1; i-- > 0;) {
        weir_snapshot *older = NULL;
        weir_error ignored;
        uint64_t id = directory->checkpoints.items[i];
        if (id < directory->start.first_id || open_checkpoint(directory, id, &older, &ignored) != WEIR_OK) continue;
        weir_fail(err, WEIR_CORRUPT, "%s. Checkpoint %" PRIu64 " is whole; to go back to it, run: weir rewind %s %s",
                  err->message, id, location, older->location);
        weir_snapshot_free(older);
        return WEIR_CORRUPT;
    }
    return weir_fail(err, WEIR_CORRUPT,
                     "%s. No older checkpoint is whole. Put the file back from a backup, go back to a savepoint with "
                     "`weir rewind %s SAVEPOINT`, or start from nothing with --fresh",
                     err->message, location);
}

static weir_status open_origin(const weir_directory *directory, weir_settings settings, weir_snapshot **out,
                               weir_error *err) {
    const weir_origin *origin = &directory->start.origin;
    weir_status status = weir_snapshot_open_exactly(origin->location, settings, out, err);
    if (status == WEIR_OK && weir_is_origin(origin, (*out)->manifest)) return WEIR_OK;
    if (status != WEIR_OK && status != WEIR_NOT_FOUND) return status;
    weir_snapshot_free(*out);
    *out = NULL;
    return weir_fail(err, WEIR_REFUSED,
                     "the job of %s starts from %s and has no checkpoint since, but that snapshot is no longer there. "
                     "Name its new place with -s, or choose another with `weir rewind`",
                     directory->storage->location, origin->location);
}

weir_status weir_directory_head(const weir_directory *directory, weir_settings settings, weir_snapshot **out,
                                weir_error *err) {
    *out = NULL;
    uint64_t latest = weir_directory_latest(directory);
    if (latest != 0) {
        weir_status status = open_checkpoint(directory, latest, out, err);
        return status == WEIR_CORRUPT ? suggest_older(directory, err) : status;
    }
    const char *location = directory->storage->location;
    if (directory->start.checkpointed)
        return weir_fail(err, WEIR_CORRUPT,
                         "%s had checkpoints, and their chk-* directories are gone. Put them back from a backup, go "
                         "back to a savepoint with `weir rewind %s SAVEPOINT`, or start from nothing with --fresh",
                         location, location);
    return directory->start.origin.location != NULL ? open_origin(directory, settings, out, err) : WEIR_OK;
}
