#include "base/error.h"
#include "snapshot/start.h"

typedef struct rewinder {
    weir_output_rewinder *rewind_output;
    void *context;
    weir_name_set done; /* Identities of sinks. */
} rewinder;

static weir_status rewind_sinks(rewinder *self, const weir_manifest *manifest, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < manifest->operators.count; i++) {
        const weir_operator_info *sink = &manifest->operators.items[i];
        const char *name = sink->identity != NULL ? sink->identity : sink->uid;
        if (!sink->is_sink || weir_name_set_find(&self->done, name) != WEIR_NO_NAME) continue;
        if (weir_name_set_add(&self->done, name) == WEIR_NO_NAME) return weir_out_of_memory(err);
        status = self->rewind_output(self->context, sink, err);
    }
    return status;
}

static weir_status rewind_outputs(rewinder *self, const weir_directory *directory, const weir_manifest *target,
                                  weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = directory->checkpoints.count; status == WEIR_OK && i-- > 0;) {
        if (directory->checkpoints.items[i] <= target->id) break;
        weir_manifest *later;
        status = weir_directory_manifest(directory, directory->checkpoints.items[i], &later, err);
        if (status == WEIR_OK)
            status = rewind_sinks(self, later, err);
        else if (status == WEIR_CORRUPT)
            status = WEIR_OK; /* That may be the reason for the rewind. */
        weir_manifest_free(later);
    }
    return status == WEIR_OK ? rewind_sinks(self, target, err) : status;
}

static weir_status check_target(const weir_directory *directory, const weir_snapshot *target, weir_error *err) {
    const char *location = directory->storage->location;
    if (directory->start.branch == NULL)
        return weir_fail(err, WEIR_REFUSED, "%s is not the checkpoint directory of any job", location);
    if (!weir_branch_includes(directory->start.branch, target->manifest))
        return weir_fail(err, WEIR_REFUSED,
                         "%s is not in the past of the job of %s: it is another job's, or from a stretch that a rewind "
                         "took back. To start from it, run with -s, a new --checkpoint-dir and a new --output",
                         target->location, location);
    return weir_snapshot_check_files(target, err);
}

weir_status weir_archive_rewind(weir_storage *storage, const weir_snapshot *target, weir_output_rewinder *rewind_output,
                                void *context, weir_error *err) {
    weir_directory directory = {.storage = storage};
    rewinder self = {.rewind_output = rewind_output, .context = context};
    /* Claiming would create a directory whose name was mistyped, so look first. */
    weir_status status = weir_directory_read(&directory, err);
    if (status == WEIR_OK) status = check_target(&directory, target, err);
    weir_directory_destroy(&directory);
    directory = (weir_directory){.storage = storage};

    if (status == WEIR_OK) status = storage->ops->claim(storage, err);
    if (status == WEIR_OK) status = weir_directory_read(&directory, err);
    if (status == WEIR_OK) status = check_target(&directory, target, err);
    if (status == WEIR_OK) status = weir_branch_from(&directory, target, target->location, err);
    directory.start.rewound = directory.start.rewinding = true;
    if (status == WEIR_OK) status = weir_directory_write_start(&directory, err);
    if (status == WEIR_OK) status = rewind_outputs(&self, &directory, target->manifest, err);
    directory.start.rewinding = false;
    if (status == WEIR_OK) status = weir_directory_write_start(&directory, err);
    weir_name_set_destroy(&self.done);
    weir_directory_destroy(&directory);
    return status;
}
