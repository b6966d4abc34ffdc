/* local.c: storage in a directory. A file is written under a private name, synced, and renamed into place. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/backends.h"
#include "storage/disk.h"

#define LOCK_NAME WEIR_PRIVATE_PREFIX "lock"

enum { LOCK_WAIT_MS = 2000, LOCK_POLL_MS = 10 };

typedef struct local_storage {
    weir_storage base;
    pthread_mutex_t directories; /* Keeps a directory from being tidied away just before a file is put in it. */
    int lock_fd;
    char root[PATH_MAX];
} local_storage;

typedef struct local_upload {
    weir_upload base;
    local_storage *storage;
    int fd;
    uint64_t size;
    char path[PATH_MAX];
    char temporary[PATH_MAX];
} local_upload;

static weir_status join(char path[PATH_MAX], const char *directory, const char *name, weir_error *err) {
    const char *separator = strcmp(directory, "/") == 0 ? "" : "/";
    if (snprintf(path, PATH_MAX, "%s%s%s", directory, separator, name) < PATH_MAX) return WEIR_OK;
    return weir_fail_errno(err, ENAMETOOLONG, "cannot use %.100s... in %.100s", name, directory);
}

/* Removes the directories above `path` that are empty, up to the root. Cuts `path` short as it goes. */
static void tidy_above(local_storage *storage, char *path) {
    const char *root_end = path + strlen(storage->root);
    pthread_mutex_lock(&storage->directories);
    for (char *slash; (slash = strrchr(path, '/')) > root_end;) {
        *slash = '\0';
        if (rmdir(path) != 0) break;
    }
    pthread_mutex_unlock(&storage->directories);
}

static weir_status upload_write(weir_upload *base, weir_bytes bytes, weir_error *err) {
    local_upload *upload = (local_upload *)base;
    weir_status status = weir_disk_write(upload->fd, bytes, upload->path, err);
    if (status != WEIR_OK) return status;
    upload->size += bytes.size;
    return weir_disk_write_behind(upload->fd, upload->size - bytes.size, upload->size, upload->path, err);
}

static void upload_abandon(weir_upload *base) {
    local_upload *upload = (local_upload *)base;
    weir_error ignored; /* The next claim removes what is left. */
    close(upload->fd);
    (void)weir_disk_remove(upload->temporary, &ignored);
    tidy_above(upload->storage, upload->temporary);
    free(upload);
}

static weir_status upload_finish(weir_upload *base, weir_error *err) {
    local_upload *upload = (local_upload *)base;
    weir_status status = weir_disk_sync(upload->fd, upload->path, err);
    if (status == WEIR_OK) status = weir_disk_rename(upload->temporary, upload->path, err);
    if (status == WEIR_EXISTS) weir_fail(err, status, "%s exists already", upload->path);
    if (status != WEIR_OK) {
        upload_abandon(base);
        return status;
    }
    status = weir_disk_sync_parent(upload->path, err);
    close(upload->fd);
    free(upload);
    return status;
}

static weir_status open_temporary(local_upload *upload, weir_error *err) {
    char directory[PATH_MAX];
    char name[sizeof WEIR_UPLOAD_PREFIX + sizeof(weir_token)];
    snprintf(directory, sizeof directory, "%.*s", WEIR_MAX((int)(strrchr(upload->path, '/') - upload->path), 1),
             upload->path);
    snprintf(name, sizeof name, WEIR_UPLOAD_PREFIX "%s", weir_token_new().text);
    pthread_mutex_lock(&upload->storage->directories);
    weir_status status = join(upload->temporary, directory, name, err);
    if (status == WEIR_OK) status = weir_disk_make_directories(directory, err);
    if (status == WEIR_OK) status = weir_disk_create(upload->temporary, &upload->fd, err);
    pthread_mutex_unlock(&upload->storage->directories);
    return status;
}

static weir_status local_create(weir_storage *base, const char *name, weir_upload **out, weir_error *err) {
    local_upload *upload = calloc(1, sizeof *upload);
    if (upload == NULL) return weir_out_of_memory(err);
    upload->base = (weir_upload){upload_write, upload_finish, upload_abandon};
    upload->storage = (local_storage *)base;
    weir_status status = join(upload->path, base->directory, name, err);
    if (status == WEIR_OK) status = open_temporary(upload, err);
    if (status != WEIR_OK) {
        free(upload);
        return status;
    }
    *out = &upload->base;
    return WEIR_OK;
}

static weir_status local_read(weir_storage *base, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                              weir_error *err) {
    char path[PATH_MAX];
    weir_status status = join(path, base->directory, name, err);
    if (status != WEIR_OK) return status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return weir_fail_errno(err, errno == ENOTDIR ? ENOENT : errno, "cannot open %s", path);
    struct stat info;
    if (fstat(fd, &info) != 0)
        status = weir_fail_errno(err, errno, "cannot read %s", path);
    else if (offset < (uint64_t)info.st_size)
        status = weir_disk_read(fd, offset, WEIR_MIN(size, (uint64_t)info.st_size - offset), out, path, err);
    close(fd);
    return status;
}

typedef struct tree_walk {
    local_storage *storage;
    const char *prefix;
    weir_file_visitor *visit; /* NULL to remove unfinished uploads instead. */
    void *context;
} tree_walk;

static weir_status walk_directory(const tree_walk *walk, const char *directory, weir_error *err);

static weir_status walk_entry(const tree_walk *walk, char *path, weir_error *err) {
    const char *name = path + strlen(walk->storage->root);
    name += *name == '/';
    if (!weir_may_hold_matches(name, walk->prefix)) return WEIR_OK;

    struct stat info;
    if (lstat(path, &info) != 0) return errno == ENOENT ? WEIR_OK : weir_fail_errno(err, errno, "cannot list %s", path);
    if (S_ISDIR(info.st_mode)) return walk_directory(walk, path, err);
    if (walk->visit == NULL) {
        if (!weir_starts_with(weir_last_part(name), WEIR_UPLOAD_PREFIX)) return WEIR_OK;
        weir_status status = weir_disk_remove(path, err);
        tidy_above(walk->storage, path);
        return status;
    }
    if (S_ISLNK(info.st_mode) && stat(path, &info) != 0) return WEIR_OK;
    if (!weir_starts_with(name, walk->prefix) || !S_ISREG(info.st_mode) ||
        weir_starts_with(weir_last_part(name), WEIR_PRIVATE_PREFIX))
        return WEIR_OK;
    weir_time modified = (weir_time)info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000;
    return walk->visit(walk->context, &(weir_file_info){name, (uint64_t)info.st_size, modified}, err);
}

static int is_child(const struct dirent *entry) {
    return weir_is_child_name(entry->d_name);
}

static weir_status walk_directory(const tree_walk *walk, const char *directory, weir_error *err) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_child, NULL);
    if (count < 0) return errno == ENOENT ? WEIR_OK : weir_fail_errno(err, errno, "cannot list %s", directory);
    weir_status status = WEIR_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (status == WEIR_OK) status = join(path, directory, entries[i]->d_name, err);
        if (status == WEIR_OK) status = walk_entry(walk, path, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static weir_status local_list(weir_storage *base, const char *prefix, weir_file_visitor *visit, void *context,
                              weir_error *err) {
    return walk_directory(&(tree_walk){(local_storage *)base, prefix, visit, context}, base->directory, err);
}

static weir_status local_remove(weir_storage *base, const char *name, weir_error *err) {
    char path[PATH_MAX];
    weir_status status = join(path, base->directory, name, err);
    if (status == WEIR_OK) status = weir_disk_remove(path, err);
    if (status != WEIR_OK) return status;
    /* Callers remove a manifest before the files that it names, and a power cut must not reverse that. */
    status = weir_disk_sync_parent(path, err);
    tidy_above((local_storage *)base, path);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status refuse_claim(const local_storage *storage, int fd, weir_error *err) {
    weir_holder holder = {""};
    bool known = pread(fd, holder.text, sizeof holder.text - 1, 0) > 0;
    return weir_fail(err, WEIR_REFUSED, "%s is in use by %s; stop that job, or give this one another directory",
                     storage->root, known ? holder.text : "another process");
}

/* A killed process keeps its lock until its memory is freed, and the same command may follow at once. */
static bool lock_patiently(int fd) {
    for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; waited_ms += LOCK_POLL_MS) {
        if (errno != EWOULDBLOCK || waited_ms >= LOCK_WAIT_MS) return false;
        usleep(LOCK_POLL_MS * 1000);
    }
    return true;
}

/* The lock is on a file because NFS does not share locks on directories. Its holder removes the file as it leaves, so
 * a lock on a file that has lost its name counts for nothing. */
static weir_status lock(local_storage *storage, const char *path, weir_error *err) {
    while (storage->lock_fd < 0) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0) return weir_fail_errno(err, errno, "cannot write in %s", storage->root);
        if (!lock_patiently(fd)) {
            weir_status status = errno == EWOULDBLOCK ? refuse_claim(storage, fd, err)
                                                      : weir_fail_errno(err, errno, "cannot lock %s", path);
            close(fd);
            return status;
        }
        struct stat held;
        struct stat named;
        if (fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino)
            storage->lock_fd = fd;
        else
            close(fd);
    }
    /* The name is a courtesy, and a full disk must not keep the job from starting and making room. */
    weir_holder holder = weir_this_holder();
    weir_error ignored;
    (void)weir_disk_write(storage->lock_fd, (weir_bytes){(const uint8_t *)&holder, strlen(holder.text) + 1}, path,
                          &ignored);
    return WEIR_OK;
}

static weir_status local_claim(weir_storage *base, weir_error *err) {
    local_storage *storage = (local_storage *)base;
    if (storage->lock_fd >= 0) return WEIR_OK;
    char path[PATH_MAX];
    weir_status status = join(path, storage->root, LOCK_NAME, err);
    if (status == WEIR_OK) status = weir_disk_make_directories(storage->root, err);
    if (status == WEIR_OK) status = lock(storage, path, err);
    if (status == WEIR_OK) status = walk_directory(&(tree_walk){.storage = storage, .prefix = ""}, storage->root, err);
    return status;
}

static void local_free(weir_storage *base) {
    local_storage *storage = (local_storage *)base;
    if (storage->lock_fd >= 0) {
        char path[PATH_MAX];
        weir_error ignored;
        if (join(path, storage->root, LOCK_NAME, &ignored) == WEIR_OK) (void)weir_disk_remove(path, &ignored);
        close(storage->lock_fd);
    }
    pthread_mutex_destroy(&storage->directories);
    free(storage);
}

/* Resolves as much of `path` as exists, so that a directory has one name before and after it is created. */
static weir_status resolve(const char *path, char resolved[PATH_MAX], weir_error *err) {
    if (realpath(path, resolved) != NULL) return WEIR_OK;
    if (errno != ENOENT || strcmp(path, ".") == 0) return weir_fail_errno(err, errno, "cannot use %s", path);
    const char *last = weir_last_part(path);
    char above[PATH_MAX] = ".";
    char parent[PATH_MAX];
    if (last != path) snprintf(above, sizeof above, "%.*s", WEIR_MAX((int)(last - path) - 1, 1), path);
    weir_status status = resolve(above, parent, err);
    if (status != WEIR_OK) return status;
    if (*last != '\0' && strcmp(last, ".") != 0) return join(resolved, parent, last, err);
    memcpy(resolved, parent, PATH_MAX);
    return WEIR_OK;
}

weir_status weir_local_storage_open(const char *path, weir_storage **out, weir_error *err) {
    static const weir_storage_ops ops = {local_create, local_read, local_list, local_remove, local_claim, local_free};
    if (*path == '\0') return weir_fail(err, WEIR_USAGE, "the path of a directory is empty");
    local_storage *storage = malloc(sizeof *storage);
    if (storage == NULL) return weir_out_of_memory(err);
    *storage = (local_storage){
        .base = {&ops, storage->root, storage->root}, .directories = PTHREAD_MUTEX_INITIALIZER, .lock_fd = -1};
    weir_status status = resolve(path, storage->root, err);
    if (status != WEIR_OK) {
        local_free(&storage->base);
        return status;
    }
    *out = &storage->base;
    return WEIR_OK;
}
