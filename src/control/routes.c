#include "control/routes.h"

#include "base/bytes.h"
#include "base/error.h"
#include "control/figures.h"

/* In a path, ":job" matches this job's id, and ":id" any one segment. A GET must change nothing. */
static const struct route {
    const char *method;
    const char *path;
    weir_answer *answer;
} routes[] = {
    {"GET", "/", weir_answer_page},
    {"GET", "/web/:id", weir_answer_page},
    {"GET", "/dashboard", weir_answer_dashboard},
    {"GET", "/metrics", weir_answer_metrics},
    {"GET", "/health", weir_answer_health},
    {"GET", "/jobs/overview", weir_answer_jobs},
    {"GET", "/jobs/:job", weir_answer_job},
    {"PATCH", "/jobs/:job", weir_answer_cancel},
    {"POST", "/jobs/:job/savepoints", weir_answer_savepoint},
    {"POST", "/jobs/:job/stop", weir_answer_stop},
    {"GET", "/jobs/:job/savepoints/:id", weir_answer_poll},
    {"POST", "/jobs/:job/checkpoints", weir_answer_checkpoint},
    {"GET", "/jobs/:job/checkpoints/:id", weir_answer_poll},
    {"POST", "/jobs/:job/state", weir_answer_state},
    {"POST", "/savepoint-disposal", weir_answer_disposal},
    {"GET", "/savepoint-disposal/:id", weir_answer_poll},
};

void weir_respond_error(weir_api_response *response, unsigned code, const char *format, ...) {
    weir_error text;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&text, WEIR_OK, format, arguments);
    va_end(arguments);
    response->code = code;
    response->content_type = "application/json";
    response->body.size = 0;
    weir_buf_printf(&response->body, "{\"errors\":[");
    weir_json_text(text.message, &response->body);
    weir_buf_printf(&response->body, "]}");
}

/* Never 503, on which Flink's client retries without a word. */
void weir_respond_failure(weir_api_response *response, const weir_error *err) {
    unsigned code = err->status == WEIR_USAGE ? 400 : err->status == WEIR_REFUSED ? 409 : 500;
    weir_respond_error(response, code, "%s", err->message);
}

static bool matches(const char *pattern, const char *path, weir_string *job_id, weir_string *id) {
    weir_string patterns = weir_text(pattern), segments = weir_text(path), wanted, segment;
    *job_id = *id = (weir_string){0};
    while (weir_string_split(&patterns, '/', &wanted)) {
        if (!weir_string_split(&segments, '/', &segment)) return false;
        if (weir_string_is(wanted, ":job"))
            *job_id = segment;
        else if (weir_string_is(wanted, ":id"))
            *id = segment;
        else if (!weir_string_equal(wanted, segment))
            return false;
    }
    return segments.data == NULL;
}

void weir_route_request(weir_api_request *request, weir_api_response *response) {
    const char *path = weir_starts_with(request->path, "/v1/") ? request->path + strlen("/v1") : request->path;
    bool is_known = false;
    for (size_t i = 0; i < WEIR_LENGTH(routes); i++) {
        weir_string job_id;
        if (!matches(routes[i].path, path, &job_id, &request->id)) continue;
        is_known = true;
        if (strcmp(routes[i].method, request->method) != 0) continue;
        if (job_id.data == NULL || weir_string_is(job_id, request->job->facts.id.text))
            routes[i].answer(request, response);
        else
            weir_respond_error(response, 404, "there is no job " WEIR_STRING_FORMAT " here; this is job %s",
                               WEIR_STRING_ARGS(job_id), request->job->facts.id.text);
        return;
    }
    weir_respond_error(response, is_known ? 405 : 404, "there is no call %s %s", request->method, request->path);
}
