/* routes.h: requests, responses, and the table that maps one to the other. Answers run on a server's thread. */
#ifndef WEIR_CONTROL_ROUTES_H
#define WEIR_CONTROL_ROUTES_H

#include "control/job.h"
#include "control/listeners.h"
#include "storage/document.h"

typedef struct weir_api_request {
    weir_controlled_job *job;
    const char *method;
    const char *path;
    weir_string id;     /* What ":id" matched. */
    weir_document body; /* Of a POST. */
    struct MHD_Connection *connection;
} weir_api_request;

/* Each gives "" if it is absent. */
const char *weir_request_header(const weir_api_request *request, const char *name);
const char *weir_request_parameter(const weir_api_request *request, const char *name);

/* Starts as an empty 200 of JSON. */
typedef struct weir_api_response {
    unsigned code;
    const char *content_type;
    weir_buf body;
} weir_api_response;

/* Replaces the body with Flink's {"errors":[...]}. */
void weir_respond_error(weir_api_response *response, unsigned code, const char *format, ...) WEIR_PRINTF(3, 4);
/* The same, with the code that fits the error's status. */
void weir_respond_failure(weir_api_response *response, const weir_error *err);

typedef void weir_answer(const weir_api_request *request, weir_api_response *response);

/* Finds the route, and has it answer. A path may start with "/v1". */
void weir_route_request(weir_api_request *request, weir_api_response *response);

weir_answer weir_answer_state;
weir_answer weir_answer_metrics, weir_answer_health, weir_answer_dashboard, weir_answer_page;

/* Flink's calls. */
weir_answer weir_answer_jobs, weir_answer_job, weir_answer_cancel;
weir_answer weir_answer_savepoint, weir_answer_stop, weir_answer_checkpoint, weir_answer_disposal, weir_answer_poll;

#endif
