/* `weir run --target`: uploads a packaged job through Flink's REST API, starts it, and follows it to its end. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/console.h"
#include "cli/package.h"
#include "control/directory.h"
#include "control/figures.h"
#include "storage/document.h"
#include "storage/http.h"

#define SCHEME "flink://"
#define BOUNDARY "weir-7f3a9c1e5b2d48a6b0c4e8f2a6d1b3c5"

enum { POLL_US = 200000, UNANSWERED_POLLS_MAX = 300 };

typedef struct cluster {
    const char *address;
    weir_http http;
    weir_document reply;
} cluster;

/* Flink answers with a stack trace, in which Weir's own words are all that a user needs. */
static weir_status explain(const char *trace, weir_error *err) {
    static const char marker[] = "weir.flink.WeirException: ";
    const char *own = NULL;
    for (const char *next = trace; (next = strstr(next, marker)) != NULL; next += strlen(marker))
        own = next + strlen(marker);
    if (own == NULL) return weir_fail(err, WEIR_IO, "the cluster says: %s", trace);
    const char *frames = strstr(own, "\n\t");
    return weir_fail(err, WEIR_REFUSED, "%.*s", (int)(frames != NULL ? (size_t)(frames - own) : strlen(own)), own);
}

static weir_status call(cluster *flink, const char *method, const char *path, const char *content_type, weir_bytes body,
                        weir_error *err) {
    weir_path url = weir_path_of("http://%s/v1%s", flink->address, path);
    weir_http_reply reply = {0};
    weir_status status = weir_http_send(
        &flink->http, &(weir_http_request){.method = method, .url = url.text, .headers = {content_type}, .body = body},
        &reply, err);
    weir_document_destroy(&flink->reply);
    if (status != WEIR_OK)
        weir_error_prefix(err, "cannot reach Flink at %s", flink->address);
    else if (!weir_document_read_json(&flink->reply, weir_buf_bytes(&reply.body)))
        status = weir_fail(err, WEIR_USAGE, "%s is not Flink's REST port", flink->address);
    if (status == WEIR_OK && reply.code >= 300) {
        const char *longest = ""; /* Of its errors. */
        for (size_t i = 0; i < flink->reply.elements.count; i++)
            if (strlen(flink->reply.elements.items[i].text) > strlen(longest))
                longest = flink->reply.elements.items[i].text;
        status = explain(longest, err);
    }
    weir_http_reply_destroy(&reply);
    return status;
}

static weir_status upload(cluster *flink, const char *job_path, weir_path *jar_id, weir_error *err) {
    weir_path directory;
    weir_status status = weir_runtime_directory(&directory, err);
    weir_path name = weir_path_of("submit-%d.jar", (int)getpid()),
              jar = weir_path_of("%s/%s", directory.text, name.text);
    weir_storage *storage = NULL;
    weir_buf body = {0};
    weir_buf_printf(&body, "--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"jarfile\"; "
                           "filename=\"weir.jar\"\r\nContent-Type: application/x-java-archive\r\n\r\n");
    if (status == WEIR_OK) status = weir_package(job_path, jar.text, err);
    if (status == WEIR_OK) status = weir_storage_open(directory.text, (weir_settings){0}, &storage, err);
    if (status == WEIR_OK) status = storage->ops->read(storage, name.text, 0, INT64_MAX, &body, err);
    unlink(jar.text);
    weir_buf_printf(&body, "\r\n--" BOUNDARY "--\r\n");
    if (status == WEIR_OK && body.failed) status = weir_out_of_memory(err);
    if (status == WEIR_OK)
        status = call(flink, "POST", "/jars/upload", "Content-Type: multipart/form-data; boundary=" BOUNDARY,
                      weir_buf_bytes(&body), err);
    *jar_id = weir_path_of("/jars/%s", basename(weir_document_text(&flink->reply, "filename")));
    weir_buf_destroy(&body);
    weir_storage_free(storage);
    return status;
}

static weir_status start(cluster *flink, const char *jar, const weir_run_config *config, char *const *argv,
                         weir_error *err) {
    weir_buf body = {0};
    weir_buf_printf(&body, "{\"programArgsList\":[");
    for (const char *separator = ""; *argv != NULL; argv++) {
        if (*argv == config->job_path) continue;
        weir_buf_printf(&body, "%s", separator);
        weir_json_text(*argv, &body);
        separator = ",";
    }
    weir_buf_printf(&body, "]}");
    weir_status status = body.failed ? weir_out_of_memory(err)
                                     : call(flink, "POST", weir_path_of("%s/run", jar).text,
                                            "Content-Type: application/json", weir_buf_bytes(&body), err);
    weir_buf_destroy(&body);
    return status;
}

static weir_status follow(cluster *flink, const char *job, weir_error *err) {
    for (int unanswered = 0; unanswered < UNANSWERED_POLLS_MAX; usleep(POLL_US)) {
        unanswered =
            call(flink, "GET", weir_path_of("/jobs/%s/status", job).text, NULL, (weir_bytes){0}, err) == WEIR_OK
                ? 0
                : unanswered + 1;
        const char *state = weir_document_text(&flink->reply, "status");
        if (strcmp(state, "FINISHED") == 0 || strcmp(state, "CANCELED") == 0) {
            weir_console_say("job %s is %s", job, state[0] == 'F' ? "finished" : "cancelled");
            return WEIR_OK;
        }
        if (strcmp(state, "FAILED") != 0) continue;
        weir_status status =
            call(flink, "GET", weir_path_of("/jobs/%s/exceptions", job).text, NULL, (weir_bytes){0}, err);
        return status == WEIR_OK ? explain(weir_document_text(&flink->reply, "stacktrace"), err) : status;
    }
    return weir_error_prefix(err, "job %s may still be running", job);
}

weir_status weir_submit(const weir_run_config *config, char *const *argv, weir_error *err) {
    if (strncmp(config->target, SCHEME, strlen(SCHEME)) != 0 || config->job_path == NULL)
        return weir_fail(err, WEIR_USAGE,
                         "write it as `weir run JOB --target " SCHEME
                         "HOST:PORT`, with the address of Flink's REST API");
    cluster flink = {.address = config->target + strlen(SCHEME)};
    weir_http_init(&flink.http,
                   &(weir_http_options){.connect_timeout = WEIR_SECONDS(10), .stall_timeout = WEIR_MINUTES(5)});
    weir_path jar;
    weir_status status = upload(&flink, config->job_path, &jar, err);
    if (status == WEIR_OK) {
        status = start(&flink, jar.text, config, argv, err);
        weir_path job = weir_path_of("%s", weir_document_text(&flink.reply, "jobid"));
        weir_error ignored;
        call(&flink, "DELETE", jar.text, NULL, (weir_bytes){0}, &ignored);
        if (status == WEIR_OK && config->run.detached) printf("%s\n", job.text);
        if (status == WEIR_OK && !config->run.detached) {
            weir_console_say("job %s runs on %s; Ctrl-C leaves it running, and `flink stop` stops it", job.text,
                             flink.address);
            status = follow(&flink, job.text, err);
        }
    }
    weir_document_destroy(&flink.reply);
    weir_http_destroy(&flink.http);
    return status;
}
