/* Preloaded into weir by tests. It counts the calls that change files under FAULT_DIR, and strikes at one of them.
 *
 *   FAULT_AT      the number of that call, from 1
 *   FAULT_MATCH   count only calls whose "name path" holds this text
 *   FAULT         "kill" before the call (a write is half done first), or "full": from then on nothing can grow
 *   FAULT_PACE_US how long each read of a file under FAULT_DIR/in takes, so that a small input sees many checkpoints */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static atomic_long calls;

static const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value != NULL ? value : "";
}

/* The part of `path` after FAULT_DIR, or NULL. */
static const char *watched(const char *path) {
    const char *directory = setting("FAULT_DIR");
    if (strncmp(path, directory, strlen(directory)) != 0) return NULL;
    path += strlen(directory);
    bool is_the_tests = strncmp(path, "/.runtime", 9) == 0 || strncmp(path, "/.started", 9) == 0;
    return is_the_tests ? NULL : path;
}

static const char *path_of(int fd, char path[PATH_MAX]) {
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    path[size > 0 ? size : 0] = '\0';
    return path;
}

static bool is_struck(const char *call, const char *path) {
    long at = strtol(setting("FAULT_AT"), NULL, 10);
    path = watched(path);
    if (at == 0 || path == NULL) return false;
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "%s %s", call, path);
    if (strstr(text, setting("FAULT_MATCH")) != NULL) calls++;
    return calls >= at;
}

static void kill_if(bool struck) {
    if (struck && strcmp(setting("FAULT"), "kill") == 0) kill(getpid(), SIGKILL);
}

static int no_space(void) {
    errno = ENOSPC;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int fd, const void *data, size_t size) {
    char path[PATH_MAX];
    if (!is_struck("write", path_of(fd, path))) return REAL(write)(fd, data, size);
    (void)!REAL(write)(fd, data, size / 2);
    kill_if(true);
    return no_space();
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    char path[PATH_MAX];
    if (!is_struck("write", path_of(fd, path))) return REAL(pwrite)(fd, data, size, offset);
    (void)!REAL(pwrite)(fd, data, size / 2, offset);
    kill_if(true);
    return no_space();
}

int mkdir(const char *path, mode_t mode) {
    bool struck = is_struck("mkdir", path);
    kill_if(struck);
    return struck ? no_space() : REAL(mkdir)(path, mode);
}

int fsync(int fd) {
    char path[PATH_MAX];
    kill_if(is_struck("sync", path_of(fd, path)));
    return REAL(fsync)(fd);
}

int fdatasync(int fd) {
    char path[PATH_MAX];
    kill_if(is_struck("sync", path_of(fd, path)));
    return REAL(fdatasync)(fd);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to, unsigned flags) {
    kill_if(is_struck("rename", to));
    return REAL(renameat2)(from_directory, from, to_directory, to, flags);
}

int unlink(const char *path) {
    kill_if(is_struck("unlink", path));
    return REAL(unlink)(path);
}

ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    char path[PATH_MAX];
    const char *name = watched(path_of(fd, path));
    if (name != NULL && strncmp(name, "/in/", 4) == 0) usleep((useconds_t)strtol(setting("FAULT_PACE_US"), NULL, 10));
    return REAL(pread)(fd, data, size, offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
