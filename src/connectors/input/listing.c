#include "connectors/input/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"
#include "storage/backends.h"

#define GLOB_CHARACTERS "*?["
#define STDIN_NAME "stdin"

enum { MATCH_FLAGS = FNM_PATHNAME | FNM_PERIOD, WALKS_MAX = 3 };

static void escape(const char *name, char *pattern) {
    for (; *name != '\0'; *pattern++ = *name++)
        if (strchr(GLOB_CHARACTERS "\\", *name) != NULL) *pattern++ = '\\';
}

weir_status weir_selection_init(weir_selection *selection, const char *location, weir_error *err) {
    *selection = (weir_selection){.is_stdin = strcmp(location, "-") == 0};
    if (selection->is_stdin) return WEIR_OK;
    size_t length = strlen(location);
    if (length == 0 || length >= PATH_MAX / 2 - 1)
        return weir_fail(err, WEIR_USAGE, "an input's path needs 1 to %d characters", PATH_MAX / 2 - 2);
    const char *scheme_end = strstr(location, "://");
    const char *authority = scheme_end != NULL ? scheme_end + strlen("://") : location;
    selection->is_remote = scheme_end != NULL;

    struct stat info;
    bool exists = !selection->is_remote && stat(location, &info) == 0;
    const char *glob = exists ? NULL : strpbrk(location, GLOB_CHARACTERS);
    bool has_slash = location[length - 1] == '/';
    bool is_bucket = selection->is_remote && strchr(authority, '/') == NULL;
    if (exists ? S_ISDIR(info.st_mode) : glob == NULL && (has_slash || is_bucket)) {
        snprintf(selection->root, sizeof selection->root, "%s%s", location, has_slash ? "" : "/");
        return WEIR_OK;
    }

    const char *rest = glob != NULL ? glob : location + length;
    while (rest != location && rest[-1] != '/') rest--;
    memcpy(selection->root, location, (size_t)(rest - location));
    selection->is_literal = glob == NULL;
    if (selection->is_literal)
        escape(rest, selection->pattern);
    else
        memcpy(selection->pattern, rest, strlen(rest) - has_slash);
    if (selection->is_remote) return WEIR_OK;
    const char *last = weir_last_part(selection->pattern);
    size_t stem = (size_t)(last - selection->pattern) + 1 + strcspn(last + 1, ".[");
    snprintf(selection->kin, sizeof selection->kin, "%.*s*", (int)stem, selection->pattern);
    return WEIR_OK;
}

static size_t count_slashes(const char *text) {
    size_t count = 0;
    for (; *text != '\0'; text++) count += *text == '/';
    return count;
}

/* What follows the first `count` slashes, or NULL if there are fewer. */
static const char *after_slashes(const char *text, size_t count) {
    for (; count != 0 && text != NULL; count--) {
        text = strchr(text, '/');
        if (text != NULL) text++;
    }
    return text;
}

bool weir_selects(const weir_selection *selection, const char *name) {
    const char *below = name;
    if (selection->pattern[0] != '\0') {
        if (fnmatch(selection->pattern, name, MATCH_FLAGS | FNM_LEADING_DIR) != 0) return false;
        below = after_slashes(name, count_slashes(selection->pattern) + 1);
    }
    return below == NULL || (below[0] != '.' && strstr(below, "/.") == NULL);
}

/* Whether the pattern may match something inside this directory. */
static bool leads_to_match(const weir_selection *selection, const char *directory) {
    const char *rest = after_slashes(selection->pattern, count_slashes(directory) + 1);
    if (rest == NULL) return false;
    char start[PATH_MAX];
    snprintf(start, sizeof start, "%.*s", (int)(rest - 1 - selection->pattern), selection->pattern);
    return fnmatch(start, directory, MATCH_FLAGS) == 0;
}

static uint64_t hash_words(const uint64_t *words, size_t count) {
    return weir_hash((weir_bytes){(const uint8_t *)words, count * sizeof *words}) | 1;
}

/* File systems hand out a removed file's inode again at once, so a node includes the time of birth. It leaves out the
 * device, whose number may change at a reboot. */
static bool examine(int directory, const char *name, weir_file_facts *facts, mode_t *mode) {
    struct statx info = {0};
    if (statx(directory, name, AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) != 0) return false;
    if (!(info.stx_mask & STATX_BTIME)) info.stx_btime = (struct statx_timestamp){0};
    uint64_t words[] = {info.stx_ino,           (uint64_t)info.stx_btime.tv_sec, info.stx_btime.tv_nsec,
                        info.stx_size,          (uint64_t)info.stx_mtime.tv_sec, info.stx_mtime.tv_nsec,
                        info.stx_ctime.tv_nsec, (uint64_t)info.stx_ctime.tv_sec};
    *facts = (weir_file_facts){.node = hash_words(words, 3),
                               .stamp = hash_words(words, WEIR_LENGTH(words)),
                               .size = info.stx_size,
                               .modified = info.stx_mtime.tv_sec * 1000 + info.stx_mtime.tv_nsec / 1000000};
    *mode = info.stx_mode;
    return true;
}

bool weir_facts_of(int fd, weir_file_facts *facts) {
    mode_t mode;
    return examine(fd, "", facts, &mode);
}

static weir_status add_file(weir_listing *listing, const char *name, weir_file_facts facts, bool selected,
                            weir_error *err) {
    weir_listed_file file = {
        .name = weir_arena_text(&listing->names, weir_text(name)), .facts = facts, .selected = selected};
    return file.name != NULL && weir_vector_push(&listing->files, file) ? WEIR_OK : weir_out_of_memory(err);
}

typedef struct walk {
    weir_listing *listing;
    const weir_selection *selection;
    const struct walk *above;
    uint64_t node;
    weir_buf *path; /* The root, then the name below it. */
} walk;

static weir_status walk_directory(walk here, weir_error *err);

static weir_status walk_child(const walk *here, int directory, const char *child, weir_error *err) {
    const weir_selection *selection = here->selection;
    const char *name = (const char *)here->path->data + strlen(selection->root);
    bool selected = weir_selects(selection, name);
    bool kin = !selected && fnmatch(selection->kin, name, MATCH_FLAGS) == 0;
    bool leads_on = !selected && leads_to_match(selection, name);
    if (!selected && !kin && !leads_on) return WEIR_OK;

    weir_file_facts facts;
    mode_t mode;
    if (!examine(directory, child, &facts, &mode))
        return errno == ENOENT || !selected ? WEIR_OK : weir_fail_errno(err, errno, "cannot read %s", here->path->data);
    if (S_ISREG(mode) && (selected || kin)) return add_file(here->listing, name, facts, selected, err);
    if (!S_ISDIR(mode) || !(selected || leads_on)) return WEIR_OK;
    weir_buf_printf(here->path, "/");
    return walk_directory((walk){here->listing, selection, here, 0, here->path}, err);
}

static weir_status walk_directory(walk here, weir_error *err) {
    if (here.path->failed) return weir_out_of_memory(err);
    size_t length = here.path->size;
    const char *path = length != 0 ? (const char *)here.path->data : ".";
    DIR *directory = opendir(path);
    if (directory == NULL)
        return errno == ENOENT && here.above != NULL ? WEIR_OK : weir_fail_errno(err, errno, "cannot list %s", path);
    weir_file_facts facts = {0};
    (void)weir_facts_of(dirfd(directory), &facts);
    here.node = facts.node;
    bool loops = false;
    for (const walk *above = here.above; above != NULL; above = above->above) loops |= above->node == here.node;

    weir_status status = WEIR_OK;
    while (status == WEIR_OK && !loops) {
        errno = 0;
        const struct dirent *child = readdir(directory); /* NOLINT(concurrency-mt-unsafe): the stream is ours alone. */
        if (child == NULL && errno != 0) status = weir_fail_errno(err, errno, "cannot list %s", here.selection->root);
        if (child == NULL) break;
        if (!weir_is_child_name(child->d_name)) continue;
        here.path->size = length;
        weir_buf_printf(here.path, "%s", child->d_name);
        status = here.path->failed ? weir_out_of_memory(err) : walk_child(&here, dirfd(directory), child->d_name, err);
    }
    uint64_t stamp = facts.stamp;
    here.listing->torn |= weir_facts_of(dirfd(directory), &facts) && facts.stamp != stamp;
    closedir(directory);
    return status;
}

static weir_status add_object(void *context, const weir_file_info *object, weir_error *err) {
    const walk *here = context;
    if (!weir_selects(here->selection, object->name)) return WEIR_OK;
    uint64_t words[] = {object->size, (uint64_t)object->modified};
    weir_file_facts facts = {0, hash_words(words, WEIR_LENGTH(words)), object->size, object->modified};
    return add_file(here->listing, object->name, facts, true, err);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const weir_listed_file *)a)->name, ((const weir_listed_file *)b)->name);
}

weir_status weir_listing_take(weir_listing *listing, const weir_selection *selection, weir_error *err) {
    weir_arena_reset(&listing->names);
    listing->files.count = 0;
    weir_file_facts facts;
    if (selection->is_stdin)
        return weir_facts_of(STDIN_FILENO, &facts) ? add_file(listing, STDIN_NAME, facts, true, err)
                                                   : weir_fail_errno(err, errno, "cannot read standard input");
    weir_buf path = {0};
    walk top = {.listing = listing, .selection = selection, .path = &path};
    weir_status status;
    if (selection->is_remote) {
        char prefix[PATH_MAX];
        snprintf(prefix, sizeof prefix, "%.*s", (int)strcspn(selection->pattern, GLOB_CHARACTERS "\\"),
                 selection->pattern);
        status = selection->storage->ops->list(selection->storage, prefix, add_object, &top, err);
    } else {
        unsigned walks = 0;
        do {
            listing->files.count = path.size = 0;
            listing->torn = false;
            weir_buf_printf(&path, "%s", selection->root);
            status = walk_directory(top, err);
        } while (status == WEIR_OK && listing->torn && ++walks < WALKS_MAX);
    }
    weir_buf_destroy(&path);
    if (listing->files.count != 0) qsort(listing->files.items, listing->files.count, sizeof(weir_listed_file), by_name);
    return status;
}

void weir_listing_destroy(weir_listing *listing) {
    weir_arena_destroy(&listing->names);
    free(listing->files.items);
}

weir_listed_file *weir_listing_find(const weir_listing *listing, const char *name) {
    if (listing->files.count == 0) return NULL;
    return bsearch(&(weir_listed_file){.name = name}, listing->files.items, listing->files.count,
                   sizeof(weir_listed_file), by_name);
}

void weir_selection_path(const weir_selection *selection, const char *name, weir_path *out) {
    snprintf(out->text, sizeof out->text, "%s%s", selection->root, name);
}

weir_status weir_selection_open(const weir_selection *selection, const char *name, weir_file_facts *facts,
                                weir_origin *out, weir_error *err) {
    *out = (weir_origin){.fd = -1, .storage = selection->storage, .name = name, .size = facts->size};
    if (selection->is_remote) return WEIR_OK;
    weir_path path;
    weir_selection_path(selection, name, &path);
    out->fd = selection->is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.text, O_RDONLY | O_CLOEXEC);
    if (out->fd >= 0 && weir_facts_of(out->fd, facts)) return WEIR_OK;
    return weir_fail_errno(err, errno, "cannot open %s", path.text);
}

/* The kernel grants a read lease only while nobody has the file open for writing. */
/* Takes a lease and gives it back. Returns 0, EAGAIN if the file has a writer, or why that cannot be known. */
static int try_lease(int fd) {
    struct statfs system;
    if (fd < 0 || fstatfs(fd, &system) != 0) return EBADF;
    /* Network file systems also deny a lease for reasons of their own. */
    if (system.f_type == NFS_SUPER_MAGIC || system.f_type == CIFS_SUPER_MAGIC || system.f_type == SMB2_SUPER_MAGIC)
        return ENOTSUP;
    /* A writer that comes during the lease raises a signal: SIGURG is ignored by default, and SIGIO is fatal. */
    if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_RDLCK) != 0) return errno;
    (void)fcntl(fd, F_SETLEASE, F_UNLCK);
    return 0;
}

bool weir_can_see_writers(int fd) {
    int outcome = try_lease(fd);
    return outcome == 0 || outcome == EAGAIN;
}

bool weir_has_writer(int fd) {
    return try_lease(fd) == EAGAIN;
}
