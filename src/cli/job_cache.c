#include "cli/job_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"
#include "cli/compiler.h"

enum { KEPT_SECONDS = 14 * 86400, COMPILATIONS_MAX = 3 };

typedef struct fingerprint {
    uint64_t everything;
    uint64_t own_code;
    int64_t changed_ns; /* The latest change to any of the files. */
} fingerprint;

static int64_t nanoseconds_of(struct timespec time) {
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

bool weir_hash_file(const char *path, uint64_t *hash, int64_t *changed_ns) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    uint8_t block[32 << 10];
    ssize_t size;
    while ((size = read(fd, block, sizeof block)) > 0) XXH3_64bits_update(&state, block, (size_t)size);
    *hash = XXH3_64bits_digest(&state);
    struct stat info;
    bool is_read = size == 0 && fstat(fd, &info) == 0;
    if (is_read && changed_ns != NULL) *changed_ns = nanoseconds_of(info.st_ctim);
    close(fd);
    return is_read;
}

/* The next name in a Makefile rule, without its escapes. */
static bool read_name(FILE *rule, weir_path *name) {
    size_t size = 0;
    for (int c; size + 1 < sizeof name->text && (c = getc(rule)) != EOF;) {
        bool ends_name = c == ' ' || c == '\n';
        if (c == '\\' || c == '$') {
            int next = getc(rule);
            ends_name = next == '\n';
            if (ends_name || (c == '$' ? next == '$' : next == ' ' || next == '#'))
                c = next;
            else
                ungetc(next, rule);
        }
        if (ends_name && size > 0) break;
        if (!ends_name) name->text[size++] = (char)c;
    }
    name->text[size] = '\0';
    return size > 0;
}

static bool is_own_code(const weir_compiler *compiler, const char *path) {
    weir_path weir_headers = weir_path_of("%s/weir/", compiler->include_directory.text);
    const char *foreign[] = {weir_headers.text, "/usr/include/", "/usr/lib/"};
    for (size_t i = 0; i < WEIR_LENGTH(foreign); i++)
        if (strncmp(path, foreign[i], strlen(foreign[i])) == 0) return strcmp(path, compiler->source) == 0;
    return true;
}

static bool take_fingerprint(const weir_compiler *compiler, const char *rule_file, fingerprint *out) {
    FILE *rule = fopen(rule_file, "re");
    if (rule == NULL) return false;
    *out = (fingerprint){.everything = compiler->identity};
    weir_path name;
    bool is_whole = read_name(rule, &name); /* The rule's target. */
    while (is_whole && read_name(rule, &name)) {
        uint64_t hash = 0;
        int64_t changed_ns = 0;
        is_whole = weir_hash_file(name.text, &hash, &changed_ns);
        out->everything = XXH3_64bits_withSeed(&hash, sizeof hash, out->everything);
        if (is_own_code(compiler, name.text)) out->own_code = XXH3_64bits_withSeed(&hash, sizeof hash, out->own_code);
        out->changed_ns = WEIR_MAX(out->changed_ns, changed_ns);
    }
    fclose(rule);
    return is_whole;
}

/* Code is loaded from it, so it must be this user's alone. A service with no home uses its runtime directory. */
static weir_status find_cache(weir_path *out, weir_error *err) {
    const char *chosen = weir_getenv("WEIR_CACHE_DIR"), *caches = weir_getenv("XDG_CACHE_HOME");
    const char *home = weir_getenv("HOME");
    if (chosen != NULL) {
        *out = weir_path_of("%s/jobs", chosen);
        return weir_private_directory(out->text, err);
    }
    if (caches != NULL || home != NULL) {
        *out = caches != NULL ? weir_path_of("%s/weir/jobs", caches) : weir_path_of("%s/.cache/weir/jobs", home);
        if (weir_private_directory(out->text, err) == WEIR_OK && access(out->text, W_OK) == 0) return WEIR_OK;
    }
    weir_path runtime;
    if (weir_runtime_directory(&runtime, err) != WEIR_OK) return err->status;
    *out = weir_path_of("%s/jobs", runtime.text);
    return weir_private_directory(out->text, err);
}

static void remove_unused(const char *cache) {
    DIR *directory = opendir(cache);
    if (directory == NULL) return;
    struct stat info;
    for (struct dirent *entry; (entry = readdir(directory)) != NULL;)
        if (fstatat(dirfd(directory), entry->d_name, &info, 0) == 0 && time(NULL) - info.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

static weir_path library_of(const char *cache, const fingerprint *print) {
    return weir_path_of("%s/%016" PRIx64 ".so", cache, print->everything);
}

static bool mark_used(const char *path) {
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

/* Synced first, so that a power cut leaves no empty file under a good name. */
static weir_status publish(const char *from, const char *to, weir_error *err) {
    int fd = open(from, O_RDONLY | O_CLOEXEC);
    bool is_published = fd >= 0 && fsync(fd) == 0 && rename(from, to) == 0;
    weir_status status = is_published ? WEIR_OK : weir_fail_errno(err, errno, "cannot store '%s'", to);
    if (fd >= 0) close(fd);
    return status;
}

/* A file that is saved while the compiler runs would put the old code under the new hash. */
static weir_status compile_steadily(weir_compiler *compiler, const char *output, const char *rule_file,
                                    fingerprint *print, weir_error *err) {
    fingerprint previous = {0};
    for (int i = 0; i < COMPILATIONS_MAX; i++) {
        struct timespec start;
        clock_gettime(CLOCK_REALTIME_COARSE, &start);
        if (weir_compiler_run(compiler, output, rule_file, err) != WEIR_OK) return err->status;
        if (!take_fingerprint(compiler, rule_file, print)) continue;
        if (print->changed_ns <= nanoseconds_of(start) || print->everything == previous.everything) return WEIR_OK;
        previous = *print;
    }
    return weir_fail(err, WEIR_IO, "the files of '%s' keep changing while it is compiled", compiler->source);
}

static weir_status compile_into(weir_compiler *compiler, const char *cache, const char *rule_file, fingerprint *print,
                                weir_error *err) {
    remove_unused(cache);
    weir_path new_rule = weir_path_of("%s/new-XXXXXX", cache);
    int fd = mkstemp(new_rule.text);
    if (fd < 0) return weir_fail_errno(err, errno, "cannot write to the job cache '%s'", cache);
    close(fd);
    weir_path new_library = weir_path_of("%s.so", new_rule.text);
    weir_status status = compile_steadily(compiler, new_library.text, new_rule.text, print, err);
    if (status == WEIR_OK) status = publish(new_library.text, library_of(cache, print).text, err);
    if (status == WEIR_OK) status = publish(new_rule.text, rule_file, err);
    if (status != WEIR_OK) {
        unlink(new_library.text);
        unlink(new_rule.text);
    }
    return status;
}

weir_status weir_job_cache_get(const char *source, weir_path *library, uint64_t *code_hash, weir_error *err) {
    weir_compiler compiler;
    weir_path cache;
    weir_status status = weir_compiler_init(&compiler, source, err);
    if (status == WEIR_OK) status = find_cache(&cache, err);
    if (status == WEIR_OK) {
        fingerprint print = {0};
        weir_path rule_file = weir_path_of("%s/%016" PRIx64 ".d", cache.text, compiler.identity);
        bool is_cached = take_fingerprint(&compiler, rule_file.text, &print) && mark_used(rule_file.text) &&
                         mark_used(library_of(cache.text, &print).text);
        if (!is_cached) status = compile_into(&compiler, cache.text, rule_file.text, &print, err);
        *library = library_of(cache.text, &print);
        *code_hash = print.own_code;
    }
    weir_compiler_destroy(&compiler);
    return status;
}
