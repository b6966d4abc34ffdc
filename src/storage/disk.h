/* disk.h: the steps by which Weir changes a local file system durably. `path` beside a descriptor is for messages. */
#ifndef WEIR_STORAGE_DISK_H
#define WEIR_STORAGE_DISK_H

#include <weir/buffer.h>
#include <weir/error.h>

/* Opens a new file for writing. WEIR_EXISTS if the name is taken. */
weir_status weir_disk_create(const char *path, int *fd, weir_error *err);
/* Writes all of `bytes` at the descriptor's position. */
weir_status weir_disk_write(int fd, weir_bytes bytes, const char *path, weir_error *err);
/* Likewise at an offset, so that several threads may write one file. */
weir_status weir_disk_write_at(int fd, uint64_t offset, weir_bytes bytes, const char *path, weir_error *err);
/* Call it after a write made the file grow from `before` to `after` bytes. It sends a large file to the disk as it
 * grows and drops it from the page cache, so that the final sync is short. */
weir_status weir_disk_write_behind(int fd, uint64_t before, uint64_t after, const char *path, weir_error *err);
/* Appends up to `size` bytes from `offset`: fewer only at the file's end. */
weir_status weir_disk_read(int fd, uint64_t offset, size_t size, weir_buf *out, const char *path, weir_error *err);

/* Makes a file's bytes durable. After a failure they are lost, even if a second call succeeds. */
weir_status weir_disk_sync(int fd, const char *path, weir_error *err);
/* Makes the creations, renames and removals in a directory durable. */
weir_status weir_disk_sync_directory(const char *path, weir_error *err);
/* The same for the directory that holds `path`. */
weir_status weir_disk_sync_parent(const char *path, weir_error *err);

/* Creates a directory and its missing parents, durably. Succeeds if it is there already. */
weir_status weir_disk_make_directories(const char *path, weir_error *err);
/* Never replaces: WEIR_EXISTS if `to` is taken. Durable once the directory of `to` is synced. */
weir_status weir_disk_rename(const char *from, const char *to, weir_error *err);
/* Removes a file. Succeeds if it is already gone. Durable once its directory is synced. */
weir_status weir_disk_remove(const char *path, weir_error *err);

#endif
