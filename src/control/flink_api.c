/* The calls of Flink's REST API that its command-line client makes, with its names for fields. */
#include <inttypes.h>

#include "base/clock.h"
#include "control/figures.h"
#include "control/routes.h"
#include "snapshot/snapshot.h"

void weir_answer_job(const weir_api_request *request, weir_api_response *response) {
    const weir_job_facts *facts = &request->job->facts;
    weir_job_view view = weir_job_look(request->job);
    weir_clock clock = weir_system_clock();
    weir_time now = weir_clock_now(&clock), end = weir_job_is_over(view.state) ? view.changed : -1;
    weir_buf *out = &response->body;
    weir_buf_printf(out, "{\"jid\":\"%s\",\"name\":", facts->id.text);
    weir_json_text(facts->name, out);
    weir_buf_printf(out,
                    ",\"state\":\"%s\",\"start-time\":%" PRId64 ",\"end-time\":%" PRId64 ",\"duration\":%" PRId64
                    ",\"last-modification\":%" PRId64
                    ",\"pending-operators\":0,\"tasks\":{\"total\":%u,\"running\":%u}",
                    weir_job_state_name(view.state), facts->start_time, end, (end < 0 ? now : end) - facts->start_time,
                    view.changed, facts->parallelism, view.state == WEIR_JOB_RUNNING ? facts->parallelism : 0);
    weir_buf_printf(out,
                    ",\"weir\":{\"now\":%" PRId64 ",\"pid\":%d,\"restarts\":%u,\"records_per_second\":%" PRIu64 ",",
                    now, (int)facts->supervisor, facts->restarts, view.records_per_second);
    weir_figures_write(&view.stats, out);
    weir_buf_printf(out, "}}");
}

void weir_answer_jobs(const weir_api_request *request, weir_api_response *response) {
    weir_buf_printf(&response->body, "{\"jobs\":[");
    weir_answer_job(request, response);
    weir_buf_printf(&response->body, "]}");
}

void weir_answer_cancel(const weir_api_request *request, weir_api_response *response) {
    const char *mode = weir_request_parameter(request, "mode");
    if (*mode != '\0' && strcasecmp(mode, "cancel") != 0) {
        weir_respond_error(response, 400, "the only mode is 'cancel'; to stop a job, POST to its /stop");
        return;
    }
    weir_job_cancel(request->job);
    response->code = 202;
    weir_buf_printf(&response->body, "{}");
}

static const char *field(const weir_api_request *request, const char *name) {
    return weir_document_text(&request->body, name);
}

static bool is_set(const weir_api_request *request, const char *name) {
    return strcmp(field(request, name), "true") == 0;
}

/* A client that names its request can send it again without effect. */
static weir_status choose_id(const weir_api_request *request, weir_token *id, weir_error *err) {
    const char *chosen = field(request, "triggerId");
    *id = weir_token_new();
    if (*chosen == '\0') return WEIR_OK;
    if (strlen(chosen) != strlen(id->text) || chosen[strspn(chosen, "0123456789abcdef")] != '\0')
        return weir_fail(err, WEIR_USAGE, "triggerId must be 32 hexadecimal digits");
    memcpy(id->text, chosen, sizeof id->text);
    return WEIR_OK;
}

static void respond_accepted(weir_api_response *response, unsigned code, const weir_token *id) {
    response->code = code;
    weir_buf_printf(&response->body, "{\"request-id\":\"%s\"}", id->text);
}

static void trigger(const weir_api_request *request, weir_api_response *response, const weir_trigger *what) {
    weir_token id;
    weir_error err;
    if (choose_id(request, &id, &err) == WEIR_OK && weir_job_trigger(request->job, &id, what, &err) == WEIR_OK)
        respond_accepted(response, 202, &id);
    else
        weir_respond_failure(response, &err);
}

/* Both of Flink's format types give the one format that every backend restores. */
static void trigger_savepoint(const weir_api_request *request, weir_api_response *response, const char *directory,
                              weir_then then) {
    if (*directory == '\0') directory = request->job->facts.savepoint_dir;
    if (directory == NULL)
        weir_respond_error(response, 400,
                           "name a directory for the savepoint, as the job was started without --savepoint-dir");
    else
        trigger(request, response, &(weir_trigger){.savepoint_dir = directory, .then = then});
}

/* Flink may write output after the savepoint of a job that it then cancels. Stopping writes none. */
void weir_answer_savepoint(const weir_api_request *request, weir_api_response *response) {
    trigger_savepoint(request, response, field(request, "target-directory"),
                      is_set(request, "cancel-job") ? WEIR_THEN_STOP : WEIR_THEN_GO_ON);
}

void weir_answer_stop(const weir_api_request *request, weir_api_response *response) {
    trigger_savepoint(request, response, field(request, "targetDirectory"),
                      is_set(request, "drain") ? WEIR_THEN_DRAIN : WEIR_THEN_STOP);
}

void weir_answer_checkpoint(const weir_api_request *request, weir_api_response *response) {
    trigger(request, response, &(weir_trigger){.full = strcmp(field(request, "checkpointType"), "FULL") == 0});
}

void weir_answer_disposal(const weir_api_request *request, weir_api_response *response) {
    const char *path = field(request, "savepoint-path");
    weir_token id = weir_token_new();
    weir_error err;
    weir_status status = *path != '\0' ? weir_savepoint_dispose(path, request->job->facts.settings, &err)
                                       : weir_fail(&err, WEIR_USAGE, "the request needs a savepoint-path");
    if (status == WEIR_OK) status = weir_job_note_done(request->job, &id, &err);
    if (status == WEIR_OK)
        respond_accepted(response, 200, &id);
    else
        weir_respond_failure(response, &err);
}

/* Flink reports a failure with a serialized Java exception. Its client also understands a plain error. */
void weir_answer_poll(const weir_api_request *request, weir_api_response *response) {
    weir_outcome result;
    weir_buf *out = &response->body;
    if (!weir_job_poll(request->job, request->id, &result)) {
        weir_respond_error(response, 404,
                           "the job knows no request " WEIR_STRING_FORMAT "; it may have restarted since",
                           WEIR_STRING_ARGS(request->id));
    } else if (!result.done) {
        weir_buf_printf(out, "{\"status\":{\"id\":\"IN_PROGRESS\"},\"operation\":null}");
    } else if (result.error.status != WEIR_OK) {
        weir_respond_failure(response, &result.error);
    } else {
        weir_buf_printf(out, "{\"status\":{\"id\":\"COMPLETED\"},\"operation\":{");
        if (result.location[0] != '\0') {
            weir_buf_printf(out, "\"location\":");
            weir_json_text(result.location, out);
        } else if (result.checkpoint_id != 0) {
            weir_buf_printf(out, "\"checkpointId\":%" PRIu64, result.checkpoint_id);
        }
        weir_buf_printf(out, "}}");
    }
}
