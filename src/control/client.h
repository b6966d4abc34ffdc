/* client.h: finds running jobs, and makes the same REST calls to them as Flink's client. */
#ifndef WEIR_CONTROL_CLIENT_H
#define WEIR_CONTROL_CLIENT_H

#include "base/log.h"
#include "control/listeners.h"
#include "storage/document.h"
#include "storage/http.h"

typedef struct weir_remote_job {
    const char *socket;     /* NULL over TCP. */
    const char *json;       /* Its overview, as it was sent, */
    weir_document overview; /* and parsed: "jid", "name", "state" and its figures. */
} weir_remote_job;

typedef struct weir_client {
    WEIR_VECTOR(weir_remote_job) jobs; /* The oldest first. */
    const char *address;
    const char *authorization;
    int directory_fd;
    weir_http http;
    weir_arena arena;
} weir_client;

/* Asks the job at `address` (HOST:PORT), or with NULL all of this user's jobs on this machine, and tells `logger` of
 * those that do not answer. Destroy `client` either way. */
weir_status weir_client_init(weir_client *client, const char *address, const weir_logger *logger, weir_error *err);
void weir_client_destroy(weir_client *client); /* Accepts an all-zero one. */

/* `wanted` is an id, a name, or the start of an id. WEIR_USAGE unless exactly one job fits. */
weir_status weir_client_find(const weir_client *client, const char *wanted, const weir_remote_job **job,
                             weir_error *err);

/* `path` follows /v1, and `body` is JSON or NULL. Replaces the contents of `reply`. */
weir_status weir_client_call(weir_client *client, const weir_remote_job *job, const char *method, const char *path,
                             const char *body, weir_document *reply, weir_error *err);
/* Polls `path` until its operation is complete. */
weir_status weir_client_await(weir_client *client, const weir_remote_job *job, const char *path, weir_document *reply,
                              weir_error *err);
/* Returns once a local job has let go of its directories and its port. */
weir_status weir_client_await_exit(const weir_remote_job *job, weir_error *err);

#endif
