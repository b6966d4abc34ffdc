#include <stdio.h>

#include "base/error.h"
#include "snapshot/directory.h"
#include "storage/backends.h"

enum { NAME_DIGITS = 16 };

weir_status weir_savepoint_create(const char *directory, weir_settings settings, weir_storage **out, weir_error *err) {
    *out = NULL;
    char *location;
    const char *separator = *directory == '\0' || directory[strlen(directory) - 1] == '/' ? "" : "/";
    if (asprintf(&location, "%s%ssavepoint-%.*s", directory, separator, NAME_DIGITS, weir_token_new().text) < 0)
        return weir_out_of_memory(err);
    weir_status status = weir_storage_open(location, settings, out, err);
    free(location);
    return status;
}

weir_status weir_savepoint_publish(weir_storage *savepoint, weir_manifest *manifest, weir_error *err) {
    manifest->is_savepoint = true;
    return weir_manifest_write(savepoint, WEIR_MANIFEST_NAME, manifest, err);
}

/* The manifest goes first, so that what a crash leaves is not taken for a savepoint. */
static weir_status remove_files(weir_storage *savepoint, const weir_name_set *files, weir_error *err) {
    weir_status status = savepoint->ops->remove(savepoint, WEIR_MANIFEST_NAME, err);
    for (size_t i = 0; status == WEIR_OK && i < files->names.count; i++) {
        uint64_t id;
        if (weir_file_role_of(files->names.items[i], &id) == WEIR_FILE_DATA)
            status = savepoint->ops->remove(savepoint, files->names.items[i], err);
    }
    return status;
}

weir_status weir_savepoint_discard(weir_storage *savepoint, weir_error *err) {
    weir_name_set files = {0};
    weir_status status = weir_list_names(savepoint, "data/", &files, err);
    if (status == WEIR_OK) status = remove_files(savepoint, &files, err);
    weir_name_set_destroy(&files);
    return status;
}

weir_status weir_savepoint_dispose(const char *location, weir_settings settings, weir_error *err) {
    weir_snapshot *snapshot;
    weir_name_set files = {0};
    weir_status status = weir_snapshot_open_exactly(location, settings, &snapshot, err);
    if (status == WEIR_NOT_FOUND || (status == WEIR_OK && !snapshot->manifest->is_savepoint))
        status = weir_fail(err, WEIR_REFUSED, "%s is not a savepoint, so nothing was removed", location);
    else if (status == WEIR_OK)
        status = weir_manifest_files(snapshot->manifest, &files) ? remove_files(snapshot->storage, &files, err)
                                                                 : weir_out_of_memory(err);
    weir_name_set_destroy(&files);
    weir_snapshot_free(snapshot);
    return status;
}
