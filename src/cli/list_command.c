#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/remote.h"

typedef struct list_options {
    const char *address;
    bool all;
    bool running;
    bool scheduled;
    bool json;
} list_options;

#define SWITCH(field) .set = weir_set_switch, .offset = offsetof(list_options, field)

static const weir_option options[] = {
    {.name = "running", .letter = 'r', SWITCH(running), .help = "Show only jobs that are running or restarting."},
    {.name = "scheduled", .letter = 's', SWITCH(scheduled), .help = "Show only jobs that are still starting."},
    {.name = "all", .letter = 'a', SWITCH(all), .help = "Also show jobs that are just ending."},
    {.name = "json", SWITCH(json), .help = "Print each job's /v1/jobs/overview on a line."},
    WEIR_ADDRESS_OPTION(list_options),
    {0},
};

static bool is_shown(const list_options *chosen, const char *state) {
    if (chosen->all) return true;
    if (strcmp(state, "INITIALIZING") == 0) return chosen->scheduled || !chosen->running;
    if (strcmp(state, "FINISHED") == 0 || strcmp(state, "CANCELED") == 0 || strcmp(state, "FAILED") == 0) return false;
    return chosen->running || !chosen->scheduled;
}

static int64_t figure(const weir_document *overview, const char *name) {
    return strtoll(weir_document_text(overview, name), NULL, 10);
}

static weir_short_text age_text(weir_duration age) {
    return weir_duration_text(age > 0 ? age / 1000 * 1000 : 0);
}

#define ROW "%-32s  %-12s  %9s  %11s  %13s  %9s  %-18s  %s\n"

static void print_job(const weir_document *overview) {
    char checkpoint[96] = "none";
    if (figure(overview, "checkpoints") > 0)
        snprintf(checkpoint, sizeof checkpoint, "%" PRId64 ", %s ago", figure(overview, "last_checkpoint_id"),
                 age_text(figure(overview, "now") - figure(overview, "last_checkpoint_time")).text);
    printf(ROW, weir_document_text(overview, "jid"), weir_document_text(overview, "state"),
           age_text(figure(overview, "duration")).text,
           weir_count_text((uint64_t)figure(overview, "records_per_second")).text,
           weir_count_text((uint64_t)figure(overview, "keys")).text,
           weir_size_text((uint64_t)(figure(overview, "state_bytes") + figure(overview, "disk_bytes"))).text,
           checkpoint, weir_document_text(overview, "name"));
}

static void print_jobs(const weir_client *client, const list_options *chosen) {
    size_t shown = 0;
    for (size_t i = 0; i < client->jobs.count; i++) {
        const weir_remote_job *job = &client->jobs.items[i];
        if (!is_shown(chosen, weir_document_text(&job->overview, "state"))) continue;
        if (shown++ == 0 && !chosen->json)
            printf(ROW, "ID", "STATUS", "UP", "RECORDS/S", "KEYS", "STATE", "CHECKPOINT", "NAME");
        if (chosen->json)
            puts(job->json);
        else
            print_job(&job->overview);
    }
    if (shown == 0 && !chosen->json) weir_console_say("no jobs");
}

static int run_list(char *const *argv) {
    list_options chosen = {0};
    weir_operands operands;
    weir_error err;
    if (weir_options_parse(options, &chosen, argv, 0, 0, &operands, &err) != WEIR_OK) return weir_console_fail(&err);
    weir_client client;
    weir_logger logger = weir_console_logger();
    weir_status status = weir_client_init(&client, chosen.address, &logger, &err);
    if (status == WEIR_OK) print_jobs(&client, &chosen);
    weir_client_destroy(&client);
    return weir_console_finish(status, &err);
}

const weir_command weir_list_command = {
    .name = "list",
    .operands = "",
    .summary = "List your running jobs",
    .examples = "weir list\nweir list -m 127.0.0.1:8081",
    .options = options,
    .run = run_list,
};
