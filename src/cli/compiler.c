#include "cli/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"

/* Without contraction, a job's doubles come out the same on every machine. */
#ifdef __x86_64__
#define TUNING \
    "-mtune=skylake " /* Runs on any x86-64. The default clears a record with `rep stos`, which is slow to start. */
#else
#define TUNING ""
#endif

static const char standard_flags[] =
    "-std=gnu11 -O2 -g -shared -fPIC -fno-plt -fno-semantic-interposition -ffp-contract=off -fstack-clash-protection "
    "-pipe " TUNING
    "-Wall -Werror=implicit-function-declaration -Werror=implicit-int -Werror=incompatible-pointer-types "
    "-Werror=int-conversion -Werror=return-type -Wl,-z,defs -Wl,--as-needed -Wl,-Bsymbolic";

static bool add_words(weir_compiler *compiler, const char *text) {
    for (text = text != NULL ? text : ""; *(text += strspn(text, " \t\n")) != '\0';) {
        size_t size = strcspn(text, " \t\n");
        const char *word = weir_arena_text(&compiler->arena, (weir_string){text, size});
        if (word == NULL || !weir_vector_push(&compiler->command, word)) return false;
        text += size;
    }
    return true;
}

static bool add_word(weir_compiler *compiler, const char *prefix, const char *text) {
    const char *word = weir_arena_printf(&compiler->arena, "%s%s", prefix, text);
    return word != NULL && weir_vector_push(&compiler->command, word);
}

/* Headers are found from the library, so a build tree works, and so does an installation wherever it is moved. */
static weir_status find_weir(weir_path *library, weir_path *include_directory, weir_error *err) {
    Dl_info info;
    if (dladdr(standard_flags, &info) == 0 || realpath(info.dli_fname, library->text) == NULL)
        return weir_fail(err, WEIR_IO, "cannot find Weir's own library");
    int directory_size = (int)(strrchr(library->text, '/') - library->text);
    const char *candidates[] = {"include", WEIR_INCLUDE_FROM_LIBRARY};
    for (size_t i = 0; i < WEIR_LENGTH(candidates); i++) {
        weir_path candidate = weir_path_of("%.*s/%s", directory_size, library->text, candidates[i]);
        if (access(weir_path_of("%s/weir/weir.h", candidate.text).text, R_OK) == 0 &&
            realpath(candidate.text, include_directory->text) != NULL)
            return WEIR_OK;
    }
    return weir_fail(err, WEIR_NOT_FOUND,
                     "cannot find Weir's headers in '%.*s/%s'; install them, or run a .so made by `weir build`",
                     directory_size, library->text, WEIR_INCLUDE_FROM_LIBRARY);
}

static bool find_program(const char *name, weir_path *out) {
    *out = weir_path_of("%s", name);
    if (strchr(name, '/') != NULL) return access(name, X_OK) == 0;
    const char *search = weir_getenv("PATH") != NULL ? weir_getenv("PATH") : "/usr/bin:/bin";
    weir_string rest = {search, strlen(search)}, directory;
    while (weir_string_split(&rest, ':', &directory)) {
        *out = weir_path_of(WEIR_STRING_FORMAT "/%s", WEIR_STRING_ARGS(directory), name);
        if (access(out->text, X_OK) == 0) return true;
    }
    return false;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    return text != NULL ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash + 1;
}

static uint64_t mix_file_version(uint64_t hash, const char *path) {
    struct stat info = {0};
    (void)stat(path, &info);
    int64_t version[] = {info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(version, sizeof version, hash);
}

weir_status weir_compiler_init(weir_compiler *compiler, const char *source, weir_error *err) {
    *compiler = (weir_compiler){.source = source};
    weir_path library, program, absolute;
    if (realpath(source, absolute.text) == NULL || access(source, R_OK) != 0)
        return weir_fail(err, WEIR_USAGE, "cannot read the job '%s': %s", source, strerror(errno));
    if (find_weir(&library, &compiler->include_directory, err) != WEIR_OK) return err->status;
    bool is_flag_like = source[0] == '-' || source[0] == '@';
    if (!add_words(compiler, weir_getenv("CC")) || (compiler->command.count == 0 && !add_words(compiler, "cc")) ||
        !add_words(compiler, standard_flags) || !add_word(compiler, "-I", compiler->include_directory.text) ||
        !add_word(compiler, is_flag_like ? "./" : "", source) || !add_words(compiler, weir_getenv("WEIR_CFLAGS")) ||
        !add_word(compiler, "", library.text) || !add_words(compiler, "-lm"))
        return weir_out_of_memory(err);
    if (!find_program(compiler->command.items[0], &program))
        return weir_fail(err, WEIR_NOT_FOUND,
                         "cannot find the C compiler '%s'; install gcc, name another in CC, or run a .so made by `weir "
                         "build`",
                         compiler->command.items[0]);

    uint64_t hash = mix_file_version(mix_file_version(0, program.text), library.text);
    hash = mix_text(mix_text(mix_text(hash, absolute.text), getenv("CPATH")), getenv("C_INCLUDE_PATH"));
    for (size_t i = 0; i < compiler->command.count; i++) hash = mix_text(hash, compiler->command.items[i]);
    compiler->identity = hash;
    return WEIR_OK;
}

void weir_compiler_destroy(weir_compiler *compiler) {
    free(compiler->command.items);
    weir_arena_destroy(&compiler->arena);
}

/* Standard input and output belong to the job. */
static int spawn(const char **command, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure != 0) return failure;
    failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (failure == 0) failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (failure == 0) failure = posix_spawnp(child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

weir_status weir_run_tool(const char **command, const char *what, bool *succeeded, weir_error *err) {
    pid_t child;
    int outcome = 0, failure = spawn(command, &child);
    *succeeded = false;
    if (failure != 0) return weir_fail_errno(err, failure, "cannot run %s '%s'", what, command[0]);
    if (waitpid(child, &outcome, 0) != child) return weir_fail_errno(err, errno, "cannot wait for %s", what);
    if (WIFSIGNALED(outcome))
        return weir_fail(err, WEIR_IO, "%s was ended by a signal: %s", what, strsignal(WTERMSIG(outcome)));
    *succeeded = WEXITSTATUS(outcome) == 0;
    return WEIR_OK;
}

weir_status weir_compiler_run(weir_compiler *compiler, const char *output, const char *rule_file, weir_error *err) {
    const char *ending[] = {"-o", output, rule_file != NULL ? "-MD" : NULL, "-MT", "job", "-MF", rule_file, NULL};
    if (!weir_vector_reserve(&compiler->command, WEIR_LENGTH(ending))) return weir_out_of_memory(err);
    const char **command = compiler->command.items;
    memcpy(command + compiler->command.count, ending, sizeof ending);

    bool succeeded;
    if (weir_run_tool(command, "the compiler", &succeeded, err) != WEIR_OK) return err->status;
    return succeeded ? WEIR_OK : weir_fail(err, WEIR_USAGE, "'%s' does not compile", compiler->source);
}
