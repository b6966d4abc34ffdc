#include "cli/remote.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/config.h"
#include "cli/console.h"
#include "control/figures.h"
#include "snapshot/snapshot.h"

typedef struct remote_options {
    const char *address;
    const char *directory;
    const char *dispose;
    const char *config;
    bool drain;
    bool full;
    bool detached;
} remote_options;

/* A command's conversation with one job. */
typedef struct session {
    remote_options chosen;
    weir_client client;
    const weir_remote_job *job;
    weir_path job_path;
    weir_buf body;
    weir_document reply;
} session;

/* Flink's two formats are one here: it is as quick as a native one, and restores on any backend. */
static weir_status check_type(WEIR_UNUSED void *field, const char *text, weir_error *err) {
    int index;
    return weir_choose("canonical|native", text, &index, err);
}

#define SETS(setter, field) .set = (setter), .offset = offsetof(remote_options, field)
/* clang-format off */
#define TYPE_OPTION \
    {.name = "type", .flink_name = "-type", .value = "canonical|native", .set = check_type, \
     .help = "Flink's savepoint formats. Both give the same savepoint."}
#define DETACHED_OPTION \
    {.name = "detached", .flink_name = "-detached", SETS(weir_set_switch, detached), \
     .help = "Print the request's id, and do not wait for the savepoint."}

static const weir_option savepoint_options[] = {
    {.name = "dispose", .letter = 'd', .value = "PATH", SETS(weir_set_text, dispose),
     .help = "Delete this savepoint's own files instead. It needs no job."},
    {.name = "config", .value = "FILE", SETS(weir_set_text, config),
     .help = "For --dispose: a configuration with the settings of the storage."},
    TYPE_OPTION, DETACHED_OPTION, WEIR_ADDRESS_OPTION(remote_options), {0},
};

static const weir_option checkpoint_options[] = {
    {.name = "full", .flink_name = "-full", SETS(weir_set_switch, full),
     .help = "Write all state, and build on no earlier checkpoint."},
    WEIR_ADDRESS_OPTION(remote_options), {0},
};

static const weir_option stop_options[] = {
    {.name = "savepoint-dir", .letter = 'p', .flink_name = "--savepointPath", .value = "DIR",
     SETS(weir_set_text, directory),
     .help = "Where the savepoint goes. Default: the job's --savepoint-dir."},
    {.name = "drain", .letter = 'd', SETS(weir_set_switch, drain),
     .help = "First fire all event-time timers and windows. The job is then not meant to go on."},
    TYPE_OPTION, DETACHED_OPTION, WEIR_ADDRESS_OPTION(remote_options), {0},
};

static const weir_option cancel_options[] = {
    {.name = "with-savepoint", .letter = 's', .flink_name = "--withSavepoint", .value = "[DIR]",
     SETS(weir_set_text, directory),
     .help = "Take a savepoint first. Default: in the job's --savepoint-dir."},
    TYPE_OPTION, WEIR_ADDRESS_OPTION(remote_options), {0},
};
/* clang-format on */

static weir_status connect_to(session *s, const char *wanted, weir_error *err) {
    weir_logger logger = weir_console_logger();
    if (weir_client_init(&s->client, s->chosen.address, &logger, err) != WEIR_OK) return err->status;
    if (weir_client_find(&s->client, wanted, &s->job, err) != WEIR_OK) return err->status;
    s->job_path = weir_path_of("/jobs/%s", weir_document_text(&s->job->overview, "jid"));
    return WEIR_OK;
}

/* Starts the body with a directory. A local job has another working directory than this command. */
static weir_status put_directory(session *s, const char *name, weir_error *err) {
    const char *directory = s->chosen.directory != NULL ? s->chosen.directory : "";
    weir_path here = {""};
    bool is_relative = *directory != '\0' && *directory != '/' && strstr(directory, ":/") == NULL;
    if (is_relative && s->job->socket != NULL && getcwd(here.text, sizeof here.text) == NULL)
        return weir_fail_errno(err, errno, "cannot find the working directory");
    weir_path whole = weir_path_of("%s%s%s", here.text, *here.text != '\0' ? "/" : "", directory);
    if (*directory != '\0' && *whole.text == '\0')
        return weir_fail(err, WEIR_USAGE, "the directory's name is too long");
    weir_buf_printf(&s->body, "{\"%s\":", name);
    weir_json_text(whole.text, &s->body);
    return WEIR_OK;
}

/* Sends the body to `call`, waits at `poll`, and prints the field `result` of the operation. */
static weir_status operate(session *s, const char *call, const char *poll, const char *result, weir_error *err) {
    if (s->body.failed) return weir_out_of_memory(err);
    weir_path path = weir_path_of("%s/%s", s->job_path.text, call);
    if (weir_client_call(&s->client, s->job, "POST", path.text, (char *)s->body.data, &s->reply, err) != WEIR_OK)
        return err->status;
    path = weir_path_of("%s/%s/%s", s->job_path.text, poll, weir_document_text(&s->reply, "request-id"));
    if (!s->chosen.detached && weir_client_await(&s->client, s->job, path.text, &s->reply, err) != WEIR_OK)
        return err->status;
    puts(weir_document_text(&s->reply, s->chosen.detached ? "request-id" : result));
    return WEIR_OK;
}

static weir_status take_savepoint(session *s, const char *wanted, bool then_cancel, weir_error *err) {
    if (connect_to(s, wanted, err) != WEIR_OK || put_directory(s, "target-directory", err) != WEIR_OK)
        return err->status;
    weir_buf_printf(&s->body, ",\"cancel-job\":%s}", then_cancel ? "true" : "false");
    return operate(s, "savepoints", "savepoints", "location", err);
}

static weir_status dispose(const remote_options *chosen, weir_error *err) {
    char *argv[] = {chosen->config != NULL ? "--config" : NULL, (char *)chosen->config, NULL};
    weir_run_config config;
    weir_status status = weir_config_parse(&config, argv, err);
    if (status == WEIR_OK) status = weir_savepoint_dispose(chosen->dispose, config.run.io.settings, err);
    if (status == WEIR_OK) weir_console_say("deleted the savepoint %s", chosen->dispose);
    weir_config_destroy(&config);
    return status;
}

static weir_status savepoint(session *s, const weir_operands *operands, weir_error *err) {
    if ((s->chosen.dispose != NULL) == (operands->count > 0) ||
        (s->chosen.dispose != NULL && s->chosen.address != NULL))
        return weir_fail(err, WEIR_USAGE, "the forms are `weir savepoint ID [DIR]` and `weir savepoint -d PATH`");
    if (s->chosen.dispose != NULL) return dispose(&s->chosen, err);
    s->chosen.directory = operands->items[1];
    return take_savepoint(s, operands->items[0], false, err);
}

static weir_status checkpoint(session *s, const weir_operands *operands, weir_error *err) {
    if (connect_to(s, operands->items[0], err) != WEIR_OK) return err->status;
    weir_buf_printf(&s->body, "{\"checkpointType\":\"%s\"}", s->chosen.full ? "FULL" : "CONFIGURED");
    return operate(s, "checkpoints", "checkpoints", "checkpointId", err);
}

static weir_status stop(session *s, const weir_operands *operands, weir_error *err) {
    if (connect_to(s, operands->items[0], err) != WEIR_OK || put_directory(s, "targetDirectory", err) != WEIR_OK)
        return err->status;
    weir_buf_printf(&s->body, ",\"drain\":%s}", s->chosen.drain ? "true" : "false");
    if (operate(s, "stop", "savepoints", "location", err) != WEIR_OK) return err->status;
    return s->chosen.detached ? WEIR_OK : weir_client_await_exit(s->job, err);
}

static weir_status cancel(session *s, const weir_operands *operands, weir_error *err) {
    const char *wanted = operands->items[0];
    bool with_savepoint = s->chosen.directory != NULL;
    if (wanted == NULL) { /* As in Flink, `cancel -s ID` leaves the directory out. */
        wanted = s->chosen.directory;
        s->chosen.directory = NULL;
    }
    if (wanted == NULL) return weir_fail(err, WEIR_USAGE, "name the job to cancel; `weir list` shows them");
    weir_status status = with_savepoint ? take_savepoint(s, wanted, true, err) : connect_to(s, wanted, err);
    if (status == WEIR_OK && !with_savepoint)
        status = weir_client_call(&s->client, s->job, "PATCH", s->job_path.text, NULL, &s->reply, err);
    return status == WEIR_OK ? weir_client_await_exit(s->job, err) : status;
}

static int converse(const weir_option *options, char *const *argv, size_t least, size_t most,
                    weir_status (*act)(session *, const weir_operands *, weir_error *)) {
    session s = {0};
    weir_operands operands;
    weir_error err;
    weir_status status = weir_options_parse(options, &s.chosen, argv, least, most, &operands, &err);
    if (status == WEIR_OK) status = act(&s, &operands, &err);
    weir_client_destroy(&s.client);
    weir_document_destroy(&s.reply);
    weir_buf_destroy(&s.body);
    return weir_console_finish(status, &err);
}

static int run_savepoint(char *const *argv) {
    return converse(savepoint_options, argv, 0, 2, savepoint);
}

static int run_checkpoint(char *const *argv) {
    return converse(checkpoint_options, argv, 1, 1, checkpoint);
}

static int run_stop(char *const *argv) {
    return converse(stop_options, argv, 1, 1, stop);
}

static int run_cancel(char *const *argv) {
    return converse(cancel_options, argv, 0, 1, cancel);
}

#define ABOUT_ID "ID is a job's id, the start of it, or its name."

const weir_command weir_savepoint_command = {
    .name = "savepoint",
    .operands = "ID [DIR]",
    .summary = "Save a running job's state, and print the savepoint's path",
    .details = ABOUT_ID " The job goes on meanwhile. DIR may be left out if it was started with --savepoint-dir.",
    .examples = "weir savepoint totals savepoints/\nweir savepoint -d savepoints/savepoint-1f0c2a9be4d37a65",
    .options = savepoint_options,
    .run = run_savepoint,
};

const weir_command weir_checkpoint_command = {
    .name = "checkpoint",
    .operands = "ID",
    .summary = "Take a checkpoint now, which commits output, and print its number",
    .details = ABOUT_ID,
    .examples = "weir checkpoint totals",
    .options = checkpoint_options,
    .run = run_checkpoint,
};

const weir_command weir_stop_command = {
    .name = "stop",
    .operands = "ID",
    .summary = "Stop a job with a savepoint, and print the savepoint's path",
    .details = ABOUT_ID " Output is committed up to the savepoint, and nothing follows it. If the savepoint fails, the "
                        "job goes on. To stop with only a checkpoint, send SIGTERM.",
    .examples = "saved=$(weir stop -p savepoints/ totals)\nweir stop --drain -p savepoints/ totals",
    .options = stop_options,
    .run = run_stop,
};

const weir_command weir_cancel_command = {
    .name = "cancel",
    .operands = "ID",
    .summary = "End a job at once",
    .details = ABOUT_ID " Its checkpoints are kept, and the same `weir run` goes on from the last of them.",
    .examples = "weir cancel totals\nweir cancel -s savepoints/ totals",
    .options = cancel_options,
    .run = run_cancel,
};
