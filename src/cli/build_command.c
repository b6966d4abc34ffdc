#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/compiler.h"
#include "cli/console.h"
#include "cli/job_file.h"

static const weir_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .set = weir_set_text,
     .help = "The library to write. Default: the job's name with .so, in this directory."},
    {0},
};

static weir_status build(const char *source, const char *output, weir_error *err) {
    if (!weir_has_suffix(source, ".c")) return weir_fail(err, WEIR_USAGE, "'%s' is not a .c file", source);
    const char *name = basename(source);
    weir_path library =
        output != NULL ? weir_path_of("%s", output) : weir_path_of("%.*s.so", (int)strlen(name) - 2, name);
    if (!weir_has_suffix(library.text, ".so"))
        return weir_fail(err, WEIR_USAGE, "the name of the output, '%s', must end with .so", library.text);

    /* A job that is running from the old file keeps it, and so does a failed build. */
    weir_path draft = weir_path_of("%s.%d.so", library.text, (int)getpid());
    weir_compiler compiler;
    const weir_job_definition *job;
    uint64_t code_hash;
    weir_status status = weir_compiler_init(&compiler, source, err);
    if (status == WEIR_OK) status = weir_compiler_run(&compiler, draft.text, NULL, err);
    if (status == WEIR_OK && weir_job_file_load(draft.text, &job, &code_hash, err) != WEIR_OK)
        status = weir_error_prefix(err, "%s", source);
    if (status == WEIR_OK && rename(draft.text, library.text) != 0)
        status = weir_fail_errno(err, errno, "cannot write '%s'", library.text);
    if (status != WEIR_OK) unlink(draft.text);
    weir_compiler_destroy(&compiler);
    return status;
}

static int run_build(char *const *argv) {
    const char *output = NULL;
    weir_operands operands;
    weir_error err;
    weir_status status = weir_options_parse(options, &output, argv, 1, 1, &operands, &err);
    if (status == WEIR_OK) status = build(operands.items[0], output, &err);
    return weir_console_finish(status, &err);
}

const weir_command weir_build_command = {
    .name = "build",
    .operands = "JOB.c",
    .summary = "Compile a job into a library that runs without a compiler",
    .details = "CC names the compiler. WEIR_CFLAGS adds arguments to it, such as -I and -l.",
    .examples = "weir build totals.c -o totals.so\nweir run totals.so --input orders/",
    .options = options,
    .run = run_build,
};
