#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job_file.h"

/* A failed assert has printed its message. */
static void on_abort(WEIR_UNUSED int number) {
    _exit(WEIR_EXIT_FAILED);
}

static weir_status run_one(const char *path, int *exit_status, weir_error *err) {
    void *library;
    uint64_t code_hash;
    if (weir_library_load(path, &library, &code_hash, err) != WEIR_OK) return err->status;
    int (*test_main)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
    if (test_main == NULL)
        return weir_fail(err, WEIR_USAGE, "'%s' has no main(); `weir new` writes a test to start from", path);
    signal(SIGABRT, on_abort);
    *exit_status = test_main(1, (char *[]){(char *)path, NULL}) == 0 ? WEIR_EXIT_OK : WEIR_EXIT_FAILED;
    weir_console_say("%s %s", path, *exit_status == WEIR_EXIT_OK ? "passed" : "failed");
    return WEIR_OK;
}

static int run_test(char *const *argv) {
    weir_operands operands;
    weir_error err;
    int exit_status = WEIR_EXIT_OK;
    weir_status status = weir_options_parse(weir_no_options, NULL, argv, 1, 1, &operands, &err);
    if (status == WEIR_OK) status = run_one(operands.items[0], &exit_status, &err);
    return status == WEIR_OK ? exit_status : weir_console_fail(&err);
}

const weir_command weir_test_command = {
    .name = "test",
    .operands = "TEST.c",
    .summary = "Compile and run a job's test",
    .details = "A test includes <weir/testing.h> and the job's file, and has a main() that returns 0 if it passes.",
    .examples = "weir test totals_test.c",
    .options = weir_no_options,
    .run = run_test,
};
