#include "snapshot/start.h"

#include <inttypes.h>

#include "base/error.h"
#include "storage/backends.h"

enum { BRANCH_DIGITS = 12 };

bool weir_branch_includes(const char *branch, const weir_manifest *manifest) {
    size_t size = strlen(manifest->branch);
    if (strncmp(branch, manifest->branch, size) != 0) return false;
    return branch[size] == '\0' || (branch[size] == '@' && manifest->id <= strtoull(branch + size + 1, NULL, 10));
}

static weir_status set_origin(weir_directory *directory, const weir_snapshot *snapshot, const char *requested,
                              weir_error *err) {
    const weir_manifest *manifest = snapshot->manifest;
    weir_origin *origin = &directory->start.origin;
    *origin = (weir_origin){snapshot->location, requested, manifest->branch, manifest->id, manifest->created};
    weir_arena *arena = &directory->arena;
    bool owned = weir_arena_own(arena, &origin->location) && weir_arena_own(arena, &origin->requested) &&
                 weir_arena_own(arena, &origin->branch);
    return owned ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_branch_from(weir_directory *directory, const weir_snapshot *snapshot, const char *requested,
                             weir_error *err) {
    const weir_manifest *manifest = snapshot->manifest;
    weir_arena *arena = &directory->arena;
    uint64_t first_id = WEIR_MAX(weir_directory_next_id(directory), manifest->id + 1);
    weir_start_record *start = &directory->start;
    *start = (weir_start_record){
        .job_name = manifest->job_name,
        .lineage = manifest->lineage,
        .branch = weir_arena_printf(arena, "%s@%" PRIu64 "/%.*s", manifest->branch, manifest->id, BRANCH_DIGITS,
                                    weir_token_new().text),
        .first_id = first_id,
        .next_id = first_id,
    };
    if (start->branch == NULL || !weir_arena_own(arena, &start->job_name) || !weir_arena_own(arena, &start->lineage))
        return weir_out_of_memory(err);
    return set_origin(directory, snapshot, requested, err);
}

typedef struct chooser {
    const weir_start_request *request;
    weir_directory *directory;
    weir_start_choice *choice;
    weir_error *err;
    const char *location; /* Of the directory. */
    bool named;           /* -s chose the snapshot. */
} chooser;

static bool has_history(const weir_directory *directory) {
    return weir_directory_latest(directory) != 0 || directory->start.checkpointed ||
           directory->start.origin.location != NULL;
}

static weir_status begin_lineage(chooser *self, const char *replaced_lineage) {
    weir_directory *directory = self->directory;
    uint64_t first_id = weir_directory_next_id(directory);
    directory->start = (weir_start_record){
        .lineage = weir_arena_printf(&directory->arena, "%s", weir_token_new().text),
        .branch = weir_arena_printf(&directory->arena, "%.*s", BRANCH_DIGITS, weir_token_new().text),
        .replaced_lineage = replaced_lineage,
        .first_id = first_id,
        .next_id = first_id,
    };
    self->choice->record_changed = true;
    return directory->start.lineage != NULL && directory->start.branch != NULL ? WEIR_OK
                                                                               : weir_out_of_memory(self->err);
}

static weir_status check_job_name(chooser *self) {
    const char *owner = self->directory->start.job_name, *name = self->request->declared->job_name;
    if (owner == NULL || strcmp(owner, name) == 0) return WEIR_OK;
    weir_fail(self->err, WEIR_REFUSED,
              "%s is the checkpoint directory of job '%s', and this is job '%s'. Give each job its own", self->location,
              owner, name);
    if (!has_history(self->directory)) return WEIR_REFUSED;
    return weir_fail(self->err, WEIR_REFUSED, "%s. If it is the same job under a new name, run it with -s %s%s",
                     self->err->message, self->location, self->request->fresh ? " in place of --fresh" : "");
}

/* Checkpoints that were copied without their start record say the same things themselves. */
static weir_status recover_record(chooser *self) {
    weir_directory *directory = self->directory;
    weir_start_record *start = &directory->start;
    for (size_t i = directory->checkpoints.count; start->lineage == NULL && i-- > 0;) {
        weir_manifest *manifest;
        weir_status status = weir_directory_manifest(directory, directory->checkpoints.items[i], &manifest, self->err);
        if (status == WEIR_CORRUPT) continue;
        if (status != WEIR_OK) return status;
        *start = (weir_start_record){
            .job_name = manifest->job_name, .lineage = manifest->lineage, .branch = manifest->branch};
        bool owned = weir_arena_own(&directory->arena, &start->job_name) &&
                     weir_arena_own(&directory->arena, &start->lineage) &&
                     weir_arena_own(&directory->arena, &start->branch);
        weir_manifest_free(manifest);
        if (!owned) return weir_out_of_memory(self->err);
        self->choice->record_changed = true;
    }
    return WEIR_OK;
}

/* A directory that no job has used may hold other files, but none that suggest a slip in its path. */
static weir_status check_unused(chooser *self) {
    weir_storage *storage = self->directory->storage;
    weir_name_set names = {0};
    weir_status status = weir_list_names(storage, WEIR_MANIFEST_NAME, &names, self->err);
    if (status == WEIR_OK) status = weir_list_names(storage, "data/", &names, self->err);
    for (size_t i = 0; status == WEIR_OK && i < names.names.count; i++) {
        uint64_t id;
        if (strcmp(names.names.items[i], WEIR_MANIFEST_NAME) == 0)
            status = weir_fail(self->err, WEIR_REFUSED,
                               "%s is one snapshot, not a checkpoint directory. To start from it, run with -s %s and "
                               "another --checkpoint-dir",
                               self->location, self->location);
        else if (!self->request->fresh && weir_file_role_of(names.names.items[i], &id) == WEIR_FILE_DATA)
            status = weir_fail(self->err, WEIR_REFUSED,
                               "%s holds the data of checkpoints, but none of their manifests. Put back its chk-* "
                               "directories, use another directory, or start from nothing with --fresh",
                               self->location);
    }
    weir_name_set_destroy(&names);
    if (status != WEIR_OK || self->request->fresh || self->request->from != NULL) return status;
    const char *nested;
    status = weir_find_nested_snapshot(storage, &self->directory->arena, &nested, self->err);
    if (status != WEIR_OK || nested == NULL) return status;
    return weir_fail(self->err, WEIR_REFUSED,
                     "%s has no checkpoint of its own, but holds the snapshot %s/%s. To go on from that, name its "
                     "checkpoint directory, or pass it to -s. To start from nothing here, add --fresh",
                     self->location, self->location, nested);
}

static weir_status start_fresh(chooser *self) {
    const weir_directory *directory = self->directory;
    weir_status status = check_job_name(self);
    if (status != WEIR_OK) return status;
    /* With nothing committed since the last fresh start, that one is still to be finished. */
    if (directory->start.lineage != NULL && !has_history(directory)) return WEIR_OK;
    if (has_history(directory))
        weir_say(&self->request->logger, "starting from nothing: --fresh replaces the checkpoints in %s",
                 self->location);
    return begin_lineage(self, directory->start.lineage);
}

static weir_status open_head(chooser *self) {
    self->choice->resumed = weir_directory_latest(self->directory) != 0;
    return weir_directory_head(self->directory, self->request->settings, &self->choice->snapshot, self->err);
}

static weir_status carry_on(chooser *self) {
    weir_status status = check_job_name(self);
    if (status == WEIR_OK) status = open_head(self);
    if (status != WEIR_OK || self->directory->start.lineage != NULL) return status;
    return begin_lineage(self, NULL);
}

/* Takes `*snapshot`. */
static weir_status start_at(chooser *self, weir_snapshot **snapshot, const char *requested) {
    weir_start_record before = self->directory->start;
    bool had_history = has_history(self->directory);
    weir_snapshot_free(self->choice->snapshot);
    *self->choice = (weir_start_choice){.snapshot = *snapshot, .record_changed = true};
    *snapshot = NULL;
    self->named = true;
    weir_status status = weir_branch_from(self->directory, self->choice->snapshot, requested, self->err);
    weir_start_record *start = &self->directory->start;
    if (status != WEIR_OK || before.lineage == NULL) return status;
    /* A job that never checkpointed here committed nothing, but may have staged some output. */
    const char *leftover = before.replaced_lineage != NULL ? before.replaced_lineage : before.lineage;
    if (!had_history && strcmp(leftover, start->lineage) != 0) start->replaced_lineage = leftover;
    start->rewound = before.rewound && !before.checkpointed;
    return WEIR_OK;
}

static weir_status refuse_going_back(chooser *self, const weir_snapshot *wanted) {
    const weir_start_record *start = &self->directory->start;
    if (start->branch != NULL && weir_branch_includes(start->branch, wanted->manifest))
        return weir_fail(self->err, WEIR_REFUSED,
                         "the job of %s has gone on since %s, so starting from that would repeat its output. To carry "
                         "on from where it is, leave out -s. To go back, first run: weir rewind %s %s",
                         self->location, wanted->location, self->location, wanted->location);
    return weir_fail(self->err, WEIR_REFUSED,
                     "%s is not from the job whose state is in %s, and starting from it would lose that state. Use a "
                     "new --checkpoint-dir, or leave out -s to carry on",
                     wanted->location, self->location);
}

/* No checkpoint has completed since the directory was pointed at its origin. */
static weir_status replace_origin(chooser *self, weir_snapshot **wanted, const char *requested) {
    const weir_start_record *start = &self->directory->start;
    const weir_manifest *manifest = (*wanted)->manifest;
    bool same_point = strcmp(manifest->branch, start->origin.branch) == 0 && manifest->id == start->origin.id;
    bool nothing_to_lose = self->directory->checkpoints.count == 0 && !start->rewound;
    if (same_point || nothing_to_lose || strcmp(manifest->branch, start->branch) == 0)
        return start_at(self, wanted, requested);
    return weir_fail(self->err, WEIR_REFUSED,
                     "the job of %s is set to go on from %s, not from %s. Leave out -s, or choose with `weir rewind`",
                     self->location, start->origin.location, (*wanted)->location);
}

/* The same -s again. Since the job has checkpoints by now, it means "resume", unless the code differs. */
static weir_status resume_after_origin(chooser *self) {
    const weir_snapshot *latest = self->choice->snapshot;
    const char *origin = self->directory->start.origin.location;
    if (latest->manifest->code_hash != self->request->code_hash)
        return weir_fail(self->err, WEIR_REFUSED,
                         "the job of %s already started from %s and has gone on since, and the code has changed. To "
                         "carry on with this code, leave out -s. To roll back, first run: weir rewind %s %s",
                         self->location, origin, self->location, origin);
    weir_say(&self->request->logger, "%s was restored here before, so the job goes on from its latest checkpoint",
             origin);
    return WEIR_OK;
}

/* `*wanted` is NULL if the snapshot is gone, which is fine once the job no longer depends on it. */
static weir_status start_among_checkpoints(chooser *self, weir_snapshot **wanted, const char *requested) {
    weir_status status = open_head(self);
    if (status != WEIR_OK) return status;
    if (*wanted == NULL) return resume_after_origin(self);
    const weir_manifest *latest = self->choice->snapshot->manifest, *manifest = (*wanted)->manifest;
    const weir_origin *origin = &self->directory->start.origin;
    bool same_branch = strcmp(manifest->branch, latest->branch) == 0;
    if (same_branch && manifest->id == latest->id && !manifest->is_savepoint) {
        self->named = self->choice->record_changed = true;
        return set_origin(self->directory, *wanted, requested, self->err);
    }
    if (same_branch && manifest->id >= latest->id) return start_at(self, wanted, requested);
    bool directory_moved_on = origin->location != NULL && strcmp(origin->requested, requested) == 0 &&
                              strcmp(requested, origin->location) != 0 && !manifest->is_savepoint;
    if (weir_is_origin(origin, manifest) || directory_moved_on) return resume_after_origin(self);
    return refuse_going_back(self, *wanted);
}

static weir_status start_from_named(chooser *self) {
    const weir_start_request *request = self->request;
    const weir_directory *directory = self->directory;
    const weir_origin *origin = &directory->start.origin;
    weir_storage *named;
    weir_status status = weir_storage_open(request->from, request->settings, &named, self->err);
    if (status != WEIR_OK) return status;
    weir_snapshot *wanted = NULL;
    status = weir_snapshot_open(request->from, request->settings, &wanted, self->err);
    bool checkpointed = weir_directory_latest(directory) != 0 || directory->start.checkpointed;
    bool used_before = origin->location != NULL && strcmp(origin->requested, named->location) == 0;
    if (checkpointed && (status == WEIR_OK || used_before))
        status = start_among_checkpoints(self, &wanted, named->location);
    else if (status == WEIR_OK && origin->location != NULL)
        status = replace_origin(self, &wanted, named->location);
    else if (status == WEIR_OK)
        status = start_at(self, &wanted, named->location);
    weir_snapshot_free(wanted);
    weir_storage_free(named);
    return status;
}

static weir_status choose(chooser *self) {
    const weir_start_request *request = self->request;
    weir_directory *directory = self->directory;
    if (request->fresh && request->from != NULL)
        return weir_fail(self->err, WEIR_USAGE, "--fresh starts from nothing and -s from a snapshot; give one of them");
    if (directory->start.rewinding && !request->fresh)
        return weir_fail(self->err, WEIR_REFUSED, "a rewind of %s was cut short. To finish it, run: weir rewind %s %s",
                         self->location, self->location, directory->start.origin.location);
    weir_status status = recover_record(self);
    if (status == WEIR_OK && directory->storage != NULL && directory->serial == 0 && directory->checkpoints.count == 0)
        status = check_unused(self);
    if (status != WEIR_OK) return status;
    if (request->fresh) return start_fresh(self);
    if (request->from != NULL) return start_from_named(self);
    return directory->storage != NULL ? carry_on(self) : begin_lineage(self, NULL);
}

weir_status weir_choose_start(const weir_start_request *request, weir_directory *directory, weir_start_choice *choice,
                              weir_error *err) {
    *choice = (weir_start_choice){0};
    chooser self = {request, directory, choice, err, directory->storage != NULL ? directory->storage->location : "",
                    false};
    weir_status status = choose(&self);
    if (status == WEIR_OK && !self.named) status = check_job_name(&self);
    if (status == WEIR_OK && choice->snapshot != NULL && !choice->resumed)
        status = weir_snapshot_check_files(choice->snapshot, err);
    if (status == WEIR_OK && choice->snapshot != NULL) {
        weir_restore_intent intent = {
            .drop_unclaimed = request->drop_unclaimed, .named = self.named, .is_spent = request->is_spent};
        status = weir_check_restore(choice->snapshot, request->declared, intent, &request->logger, err);
    }
    if (status != WEIR_OK) return status;
    directory->start.job_name = request->declared->job_name;
    return weir_arena_own(&directory->arena, &directory->start.job_name) ? WEIR_OK : weir_out_of_memory(err);
}
