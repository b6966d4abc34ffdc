#include "snapshot/sorted/local_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "snapshot/blocks.h"
#include "storage/disk.h"

#define PREFIX "weir-state-"
#define TEMPORARY PREFIX "once-"

enum {
    KEPT_SECONDS = 24 * 3600, /* For a job that crashed to come back for its files. */
    READ_SIZE = 256 << 10,
    DOWNLOAD_SIZE = 4 << 20,
    NAME_ROOM = 400,
};

struct weir_local_dir {
    char path[PATH_MAX - NAME_ROOM];
    int lock; /* The directory itself. */
    bool can_be_found;
    atomic_uint_fast64_t paths;
};

static int remove_entry(const char *path, WEIR_UNUSED const struct stat *info, WEIR_UNUSED int kind,
                        WEIR_UNUSED struct FTW *place) {
    (void)remove(path);
    return 0;
}

void weir_remove_tree(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT); /* NOLINT(concurrency-mt-unsafe) */
}

/* -1 unless it is this user's alone, and no run is using it. */
static int lock_directory(const char *path, struct stat *info) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return -1;
    if (fstat(fd, info) == 0 && info->st_uid == geteuid() && (info->st_mode & 077) == 0 &&
        flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close(fd);
    return -1;
}

typedef void entry_visitor(const void *context, const char *name, const char *path);

static void each_entry(const char *directory, entry_visitor *visit, const void *context) {
    DIR *entries = opendir(directory);
    if (entries == NULL) return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) { /* NOLINT(concurrency-mt-unsafe) */
        weir_local_path path;
        int length = snprintf(path.text, sizeof path.text, "%s/%s", directory, entry->d_name);
        if (entry->d_name[0] != '.' && length < (int)sizeof path.text) visit(context, entry->d_name, path.text);
    }
    closedir(entries);
}

/* A directory has its `files` only once it is locked, so one that is just being made is left alone. */
static void remove_if_abandoned(WEIR_UNUSED const void *context, const char *name, const char *path) {
    struct stat info;
    int lock = strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? lock_directory(path, &info) : -1;
    if (lock < 0) return;
    bool is_temporary = strncmp(name, TEMPORARY, strlen(TEMPORARY)) == 0;
    if (fstatat(lock, "files", &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        (is_temporary || time(NULL) - info.st_mtime > KEPT_SECONDS))
        weir_remove_tree(path);
    close(lock);
}

static void remove_unless_wanted(const void *wanted, const char *name, const char *path) {
    char stored[NAME_ROOM];
    (void)snprintf(stored, sizeof stored, "data/%s", name);
    if (weir_name_set_find(wanted, stored) == WEIR_NO_NAME) weir_remove_tree(path);
}

static void remove_leftover(const void *wanted, const char *name, const char *path) {
    if (wanted != NULL && strcmp(name, "files") == 0) {
        each_entry(path, remove_unless_wanted, wanted);
    } else {
        weir_remove_tree(path);
    }
}

static weir_status claim(weir_local_dir *local, const char *parent, const char *identity, weir_error *err) {
    struct stat info;
    if (identity != NULL) {
        uint64_t hash = XXH3_64bits_withSeed(identity, strlen(identity), geteuid());
        (void)snprintf(local->path, sizeof local->path, "%s/" PREFIX "%016" PRIx64, parent, hash);
        mkdir(local->path, 0700);
        local->can_be_found = (local->lock = lock_directory(local->path, &info)) >= 0;
        if (local->can_be_found) return WEIR_OK;
    }
    (void)snprintf(local->path, sizeof local->path, "%s/" TEMPORARY "XXXXXX", parent);
    if (mkdtemp(local->path) != NULL) local->lock = open(local->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (local->lock >= 0 && flock(local->lock, LOCK_EX) == 0) return WEIR_OK;
    return weir_fail_errno(err, errno, "cannot make a directory for local state in %s", parent);
}

weir_status weir_local_dir_open(const char *parent, const char *identity, const weir_manifest *wanted,
                                weir_local_dir **out, weir_error *err) {
    *out = NULL;
    if (parent == NULL) parent = getenv("TMPDIR"); /* NOLINT(concurrency-mt-unsafe) */
    if (parent == NULL || parent[0] == '\0') parent = "/var/tmp";
    if (strlen(parent) > PATH_MAX - 2 * NAME_ROOM) return weir_fail_errno(err, ENAMETOOLONG, "cannot use %s", parent);
    weir_local_dir *local = calloc(1, sizeof *local);
    if (local == NULL) return weir_out_of_memory(err);
    local->lock = -1;
    weir_name_set names = {0};
    weir_status status = access(parent, F_OK) == 0 ? WEIR_OK : weir_disk_make_directories(parent, err);
    if (status == WEIR_OK) status = claim(local, parent, identity, err);
    if (status == WEIR_OK) {
        each_entry(local->path, remove_leftover, wanted != NULL && weir_manifest_files(wanted, &names) ? &names : NULL);
        each_entry(parent, remove_if_abandoned, NULL);
        if (mkdirat(local->lock, "files", 0700) != 0 && errno != EEXIST)
            status = weir_fail_errno(err, errno, "cannot make %s/files", local->path);
    }
    weir_name_set_destroy(&names);
    if (status == WEIR_OK) {
        *out = local;
    } else {
        weir_local_dir_free(local, false);
    }
    return status;
}

void weir_local_dir_free(weir_local_dir *local, bool keeps_files) {
    if (local == NULL) return;
    if (local->lock >= 0) {
        if (!keeps_files || !local->can_be_found) weir_remove_tree(local->path);
        close(local->lock);
    }
    free(local);
}

const char *weir_local_dir_path(const weir_local_dir *local) {
    return local->path;
}

weir_local_path weir_local_dir_fresh_path(weir_local_dir *local) {
    weir_local_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%" PRIu64, local->path, (uint64_t)++local->paths);
    return path;
}

weir_local_path weir_local_dir_link(const weir_local_dir *local, const char *name) {
    weir_local_path path;
    const char *slash = strrchr(name, '/');
    (void)snprintf(path.text, sizeof path.text, "%s/files/%.255s", local->path, slash != NULL ? slash + 1 : name);
    return path;
}

weir_status weir_checksum_file(const char *path, weir_bytes_visitor *visit, void *context, uint64_t *checksum,
                               weir_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return weir_fail_errno(err, errno, "cannot read %s", path);
    XXH3_state_t sum;
    XXH3_64bits_reset(&sum);
    weir_buf bytes = {0};
    weir_status status = WEIR_OK;
    for (uint64_t offset = 0; status == WEIR_OK; offset += bytes.size) {
        bytes.size = 0;
        status = weir_disk_read(fd, offset, READ_SIZE, &bytes, path, err);
        if (status != WEIR_OK || bytes.size == 0) break;
        XXH3_64bits_update(&sum, bytes.data, bytes.size);
        if (visit != NULL) status = visit(context, weir_buf_bytes(&bytes), err);
    }
    *checksum = XXH3_64bits_digest(&sum);
    weir_buf_destroy(&bytes);
    close(fd);
    return status;
}

static weir_status download(const weir_snapshot *snapshot, const weir_sorted_file *file, const char *path,
                            weir_error *err) {
    weir_local_path stored;
    const char *directory = snapshot->storage->directory;
    if (directory != NULL &&
        snprintf(stored.text, sizeof stored.text, "%s/%s", directory, file->file) < (int)sizeof stored.text &&
        linkat(AT_FDCWD, stored.text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return WEIR_OK;
    int fd;
    weir_status status = weir_disk_create(path, &fd, err);
    if (status != WEIR_OK) return status;
    weir_buf bytes = {0};
    for (uint64_t offset = 0; offset < file->size && status == WEIR_OK; offset += DOWNLOAD_SIZE) {
        bytes.size = 0;
        status = weir_data_file_read(snapshot, file->file, offset, WEIR_MIN(file->size - offset, DOWNLOAD_SIZE), &bytes,
                                     err);
        if (status == WEIR_OK) status = weir_disk_write(fd, weir_buf_bytes(&bytes), path, err);
    }
    weir_buf_destroy(&bytes);
    close(fd);
    return status;
}

/* Later checkpoints will name the stored file, so a local copy is not enough. */
static weir_status check_stored(const weir_snapshot *snapshot, const weir_sorted_file *file, weir_error *err) {
    weir_buf last = {0};
    weir_status status = weir_data_file_read(snapshot, file->file, WEIR_MAX(file->size, 1) - 1, 1, &last, err);
    weir_buf_destroy(&last);
    return status;
}

weir_status weir_local_dir_fetch(weir_local_dir *local, const weir_snapshot *snapshot, const weir_sorted_file *file,
                                 weir_error *err) {
    weir_status status = check_stored(snapshot, file, err);
    if (status != WEIR_OK) return status;
    weir_local_path kept = weir_local_dir_link(local, file->file);
    uint64_t checksum = 0;
    weir_status found = weir_checksum_file(kept.text, NULL, NULL, &checksum, err);
    if (found == WEIR_OK && checksum == file->checksum) return WEIR_OK;
    weir_local_path fresh = weir_local_dir_fresh_path(local);
    status = download(snapshot, file, fresh.text, err);
    if (status == WEIR_OK) status = weir_checksum_file(fresh.text, NULL, NULL, &checksum, err);
    if (status == WEIR_OK && checksum != file->checksum)
        status = weir_data_file_damaged(snapshot, file->file, "fails its checksum", err);
    /* Another worker may be fetching the same file, and either copy will do. */
    if (status == WEIR_OK && rename(fresh.text, kept.text) != 0)
        status = weir_fail_errno(err, errno, "cannot make %s", kept.text);
    unlink(fresh.text);
    return status;
}
