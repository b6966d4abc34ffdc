#include "storage/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { WRITE_BEHIND_BYTES = 8 << 20 };

weir_status weir_disk_create(const char *path, int *fd, weir_error *err) {
    *fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return *fd >= 0 ? WEIR_OK : weir_fail_errno(err, errno, "cannot create %s", path);
}

weir_status weir_disk_write(int fd, weir_bytes bytes, const char *path, weir_error *err) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(fd, bytes.data + done, bytes.size - done);
        if (written < 0 && errno != EINTR) return weir_fail_errno(err, errno, "cannot write %s", path);
        if (written > 0) done += (size_t)written;
    }
    return WEIR_OK;
}

weir_status weir_disk_write_at(int fd, uint64_t offset, weir_bytes bytes, const char *path, weir_error *err) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR) return weir_fail_errno(err, errno, "cannot write %s", path);
        if (written > 0) done += (size_t)written;
    }
    return WEIR_OK;
}

weir_status weir_disk_write_behind(int fd, uint64_t before, uint64_t after, const char *path, weir_error *err) {
    const off_t window = WRITE_BEHIND_BYTES;
    const unsigned wait = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    for (off_t start = (off_t)before / window * window; start + window <= (off_t)after; start += window) {
        (void)sync_file_range(fd, start, window, SYNC_FILE_RANGE_WRITE);
        if (start == 0) continue;
        /* Waiting consumes a write error, which the final sync would then not report. */
        if (sync_file_range(fd, start - window, window, wait) != 0 && errno != ENOSYS)
            return weir_fail_errno(err, errno, "cannot write %s", path);
        (void)posix_fadvise(fd, start - window, window, POSIX_FADV_DONTNEED);
    }
    return WEIR_OK;
}

weir_status weir_disk_read(int fd, uint64_t offset, size_t size, weir_buf *out, const char *path, weir_error *err) {
    if (weir_buf_reserve(out, size) == NULL) return weir_out_of_memory(err);
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, out->data + out->size, size - done, (off_t)(offset + done));
        if (got == 0) break;
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return weir_fail_errno(err, errno, "cannot read %s", path);
        done += (size_t)got;
        out->size += (size_t)got;
    }
    return WEIR_OK;
}

weir_status weir_disk_sync(int fd, const char *path, weir_error *err) {
    return fdatasync(fd) == 0 ? WEIR_OK : weir_fail_errno(err, errno, "cannot sync %s", path);
}

weir_status weir_disk_sync_directory(const char *path, weir_error *err) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return weir_fail_errno(err, errno, "cannot open the directory %s", path);
    /* EINVAL comes from network file systems, whose directory changes are durable at once. */
    int failure = fsync(fd) == 0 || errno == EINVAL ? 0 : errno;
    close(fd);
    return failure == 0 ? WEIR_OK : weir_fail_errno(err, failure, "cannot sync the directory %s", path);
}

static weir_status with_parent(const char *path, weir_status (*step)(const char *, weir_error *), weir_error *err) {
    char copy[PATH_MAX];
    if (snprintf(copy, sizeof copy, "%s", path) >= (int)sizeof copy)
        return weir_fail_errno(err, ENAMETOOLONG, "cannot use %.100s...", path);
    return step(dirname(copy), err);
}

weir_status weir_disk_sync_parent(const char *path, weir_error *err) {
    return with_parent(path, weir_disk_sync_directory, err);
}

weir_status weir_disk_make_directories(const char *path, weir_error *err) {
    struct stat info;
    if (stat(path, &info) == 0) {
        if (S_ISDIR(info.st_mode)) return WEIR_OK;
        return weir_fail(err, WEIR_USAGE, "%s is a file, but a directory is needed there", path);
    }
    weir_status status = strchr(path, '/') != NULL ? with_parent(path, weir_disk_make_directories, err) : WEIR_OK;
    if (status != WEIR_OK) return status;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return weir_fail_errno(err, errno, "cannot create the directory %s", path);
    return weir_disk_sync_parent(path, err);
}

weir_status weir_disk_rename(const char *from, const char *to, weir_error *err) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return WEIR_OK;
    /* NFS lacks the flag, but a link never replaces either. */
    if ((errno == EINVAL || errno == ENOSYS) && link(from, to) == 0) return weir_disk_remove(from, err);
    return weir_fail_errno(err, errno, "cannot rename %s to %s", from, to);
}

weir_status weir_disk_remove(const char *path, weir_error *err) {
    return unlink(path) == 0 || errno == ENOENT ? WEIR_OK : weir_fail_errno(err, errno, "cannot remove %s", path);
}
