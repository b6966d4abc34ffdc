#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"

/* Leaves an empty text if it cannot be read. */
static void read_text(const char *path, char *text, size_t capacity) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, capacity - 1) : 0;
    text[WEIR_MAX(size, 0)] = '\0';
    if (fd >= 0) close(fd);
}

uint64_t weir_resident_bytes(void) {
    char text[128];
    read_text("/proc/self/statm", text, sizeof text);
    const char *second = strchr(text, ' ');
    return second != NULL ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

/* Of `group` and its ancestors. */
static uint64_t lowest_limit(const char *mount, char *group, const char *file) {
    uint64_t lowest = UINT64_MAX;
    for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        char text[32] = "";
        if (snprintf(path, sizeof path, "%s%s/%s", mount, group, file) < (int)sizeof path)
            read_text(path, text, sizeof text);
        uint64_t limit = strtoull(text, NULL, 10); /* 0 for "max". */
        if (limit != 0) lowest = WEIR_MIN(lowest, limit);
    }
    return lowest;
}

uint64_t weir_allowed_bytes(void) {
    uint64_t allowed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    char groups[8192];
    read_text("/proc/self/cgroup", groups, sizeof groups);
    char *rest;
    for (char *line = strtok_r(groups, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        char *first_version = strstr(line, ":memory:");
        uint64_t limit = UINT64_MAX;
        if (strncmp(line, "0::", 3) == 0) {
            limit = lowest_limit("/sys/fs/cgroup", line + 3, "memory.max");
        } else if (first_version != NULL) {
            limit = lowest_limit("/sys/fs/cgroup/memory", first_version + strlen(":memory:"), "memory.limit_in_bytes");
        }
        allowed = WEIR_MIN(allowed, limit);
    }
    return allowed;
}
