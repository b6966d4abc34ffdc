#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/compiler.h"
#include "cli/console.h"
#include "cli/job_file.h"
#include "cli/package.h"

typedef struct packing {
    weir_words command;
    const char *job_library;
    const char *own_library;
    bool failed;
} packing;

static void add_word(packing *jar, const char *word) {
    jar->failed |= !weir_vector_push(&jar->command, word);
}

/* The C library has to be the machine's own. */
static bool is_glibc(const char *name) {
    static const char *const parts[] = {"libc.so",  "libm.so",      "libdl.so", "libpthread.so",
                                        "librt.so", "libresolv.so", "libnss_",  "ld-linux"};
    for (size_t i = 0; i < WEIR_LENGTH(parts); i++)
        if (strncmp(name, parts[i], strlen(parts[i])) == 0) return true;
    return false;
}

static int add_library(struct dl_phdr_info *loaded, WEIR_UNUSED size_t size, void *context) {
    packing *jar = context;
    const char *path = loaded->dlpi_name, *name = basename(path);
    if (name == path || is_glibc(name) || strcmp(path, jar->own_library) == 0) return 0;
    add_word(jar, strcmp(path, jar->job_library) == 0 ? "job.so" : name);
    add_word(jar, path);
    return 0;
}

static const char *library_of(const void *symbol) {
    Dl_info info;
    return dladdr(symbol, &info) != 0 ? info.dli_fname : "";
}

/* Beside libweir, as it is built or installed. */
weir_status weir_find_bridge(weir_path *directory, weir_error *err) {
    const char *own_library = library_of(&weir_package_command);
    static const char *const names[] = {"flink", "weir-flink"};
    for (size_t i = 0; i < WEIR_LENGTH(names); i++) {
        *directory = weir_path_of("%.*s%s", (int)(basename(own_library) - own_library), own_library, names[i]);
        if (access(weir_path_of("%s/weir-flink.jar", directory->text).text, R_OK) == 0) return WEIR_OK;
    }
    return weir_fail(err, WEIR_USAGE,
                     "this Weir was built without its bridge to Flink; build it with `scripts/build flink`");
}

weir_status weir_package(const char *job_path, const char *output, weir_error *err) {
    const weir_job_definition *job;
    uint64_t code_hash;
    weir_path bridge;
    packing jar = {.own_library = library_of(&weir_package_command)};
    weir_status status = weir_find_bridge(&bridge, err);
    if (status == WEIR_OK) status = weir_job_file_load(job_path, &job, &code_hash, err);
    if (status != WEIR_OK) return status;
    jar.job_library = library_of(job);

    weir_path classes = weir_path_of("%s/weir-flink.jar", bridge.text),
              native = weir_path_of("%s/libweir_flink.so", bridge.text);
    weir_path draft = weir_path_of("%s.%d.tmp", output, (int)getpid());
    const char *const start[] = {"java",     "-cp",        classes.text,       "weir.flink.Packager",
                                 draft.text, classes.text, "libweir_flink.so", native.text};
    for (size_t i = 0; i < WEIR_LENGTH(start); i++) add_word(&jar, start[i]);
    dl_iterate_phdr(add_library, &jar);
    add_word(&jar, NULL);
    bool succeeded = false;
    status =
        jar.failed ? weir_out_of_memory(err) : weir_run_tool(jar.command.items, "the Java launcher", &succeeded, err);
    if (status == WEIR_OK && !succeeded) status = weir_fail(err, WEIR_IO, "cannot write '%s'", output);
    if (status == WEIR_OK && rename(draft.text, output) != 0)
        status = weir_fail_errno(err, errno, "cannot write '%s'", output);
    if (status != WEIR_OK) unlink(draft.text);
    free(jar.command.items);
    return status;
}

static const weir_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .set = weir_set_text,
     .help = "The jar to write. Default: the job's name with .jar, in this directory."},
    {0},
};

static int run_package(char *const *argv) {
    const char *output = NULL;
    weir_operands operands;
    weir_error err;
    weir_status status = weir_options_parse(options, &output, argv, 1, 1, &operands, &err);
    if (status == WEIR_OK) {
        const char *name = basename(operands.items[0]), *dot = strrchr(name, '.');
        weir_path named = weir_path_of("%.*s.jar", (int)(dot != NULL ? (size_t)(dot - name) : strlen(name)), name);
        status = weir_package(operands.items[0], output != NULL ? output : named.text, &err);
    }
    return weir_console_finish(status, &err);
}

const weir_command weir_package_command = {
    .name = "package",
    .operands = "JOB",
    .summary = "Make a job into one jar that a Flink cluster runs",
    .details = "The jar holds the job, Weir and the libraries that they need. It takes the options of `weir run`.",
    .examples = "weir package totals.c -o totals.jar\nflink run -p 8 totals.jar --input /data/orders --output "
                "/data/totals --checkpoint-dir /data/state",
    .options = options,
    .run = run_package,
};
