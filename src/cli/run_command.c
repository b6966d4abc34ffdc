#include <fcntl.h>
#include <signal.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job_cache.h"
#include "cli/job_file.h"
#include "cli/package.h"
#include "cli/supervisor.h"

static void name_ignored_keys(const weir_run_config *config) {
    weir_buf names = {0};
    for (size_t i = 0; i < config->ignored.count; i++)
        weir_buf_printf(&names, "%s%s", i > 0 ? ", " : "", config->ignored.items[i]);
    if (names.size > 0) weir_console_say("ignored, as they are Flink's and mean nothing here: %s", (char *)names.data);
    weir_buf_destroy(&names);
}

static weir_status find_job(weir_run_config *config, const weir_job_definition *linked, weir_error *err) {
    weir_run_options *run = &config->run;
    if (linked == NULL && config->job_path == NULL)
        return weir_fail(err, WEIR_USAGE, "name the job to run, as in `weir run job.c`; --help shows the usage");
    if (linked == NULL) return weir_job_file_load(config->job_path, &run->job, &run->code_hash, err);
    if (config->job_path != NULL)
        return weir_fail(err, WEIR_USAGE,
                         "unexpected argument '%s'; this program is the job, and input goes after --input",
                         config->job_path);
    run->job = linked;
    if (!weir_hash_file("/proc/self/exe", &run->code_hash, NULL))
        return weir_fail(err, WEIR_IO, "cannot read this program's own file, /proc/self/exe");
    return weir_job_check_abi(linked, "this program", err);
}

/* Undoes what a parent may have left behind. */
static void settle_process(void) {
    /* A closed standard stream would become the next file that is opened, and messages would land in it. */
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0) (void)open("/dev/null", O_RDONLY);
    signal(SIGCHLD, SIG_DFL);
}

static int run_job(const weir_job_definition *linked, char *const *argv) {
    settle_process();
    weir_run_config config;
    weir_error err;
    weir_status status = weir_config_parse(&config, argv, &err);
    if (config.logs_json) weir_console_use_json();
    if (status == WEIR_OK) name_ignored_keys(&config);
    bool is_local = config.target == NULL;
    if (status == WEIR_OK) status = is_local ? find_job(&config, linked, &err) : weir_submit(&config, argv, &err);
    int exit_status = status == WEIR_OK && is_local ? weir_supervise(&config) : weir_console_finish(status, &err);
    weir_config_destroy(&config);
    return exit_status;
}

static int run_job_file(char *const *argv) {
    return run_job(NULL, argv);
}

int weir_job_main(const weir_job_definition *job, int argc, char **argv) {
    char *const *words = argv + (argc > 0);
    if (!weir_asks_for_help(words)) return run_job(job, words);
    weir_print_command_help(&weir_run_command);
    return WEIR_EXIT_OK;
}

const weir_command weir_run_command = {
    .name = "run",
    .operands = "JOB [-- job arguments]",
    .summary = "Run a job, or resume it",
    .details = "JOB is a .c file, which is compiled and cached, or a .so from `weir build`. With --checkpoint-dir, the "
               "same command goes on from where the job stopped or crashed. Ctrl-C or SIGTERM takes a last checkpoint "
               "and commits; a second one cancels.",
    .examples = "weir run totals.c < orders.csv\n"
                "weir run totals.c --input orders/ --output totals/ --checkpoint-dir state/ -p 4\n"
                "weir run totals.c --input orders/ --output totals/ --checkpoint-dir state/ --follow -d\n"
                "weir run totals.c --input orders.csv --column user_id=Customer --rejects bad.csv\n"
                "weir run alerts.c --input orders.csv -- --limit 100.00",
    .options = weir_config_options,
    .run = run_job_file,
};
