#include "control/server.h"

#include <microhttpd.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "control/access.h"

enum { BODY_BYTES_MAX = 64 << 10, CONNECTIONS_MAX = 128, IDLE_SECONDS = 30, FINISH_MS = 1000 };

typedef struct door {
    weir_server *server;
    struct MHD_Daemon *daemon;
    bool is_tcp;
} door;

struct weir_server {
    const weir_listeners *listeners;
    weir_controlled_job *job;
    door doors[2];
    atomic_int requests; /* In hand. */
};

static const char *lookup(const weir_api_request *request, enum MHD_ValueKind kind, const char *name) {
    const char *value = MHD_lookup_connection_value(request->connection, kind, name);
    return value != NULL ? value : "";
}

const char *weir_request_header(const weir_api_request *request, const char *name) {
    return lookup(request, MHD_HEADER_KIND, name);
}

const char *weir_request_parameter(const weir_api_request *request, const char *name) {
    return lookup(request, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, weir_api_response *response) {
    struct MHD_Response *reply =
        response->body.failed
            ? NULL
            : MHD_create_response_from_buffer(response->body.size, response->body.data, MHD_RESPMEM_MUST_COPY);
    weir_buf_destroy(&response->body);
    if (reply == NULL) return MHD_NO;
    const char *headers[][2] = {
        {"Content-Type", response->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'"},
        {"X-Frame-Options", "DENY"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"WWW-Authenticate", response->code == MHD_HTTP_UNAUTHORIZED ? "Basic realm=\"Weir\"" : NULL},
    };
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; i < WEIR_LENGTH(headers) && result == MHD_YES; i++)
        if (headers[i][1] != NULL) result = MHD_add_response_header(reply, headers[i][0], headers[i][1]);
    if (result == MHD_YES) result = MHD_queue_response(connection, response->code, reply);
    MHD_destroy_response(reply);
    return result;
}

/* Called with the headers, then with each piece of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, WEIR_UNUSED const char *version, const char *piece,
                                  size_t *piece_size, void **slot) {
    const door *entrance = context;
    weir_server *server = entrance->server;
    weir_api_request request = {.job = server->job, .method = method, .path = path, .connection = connection};
    weir_api_response response = {.code = MHD_HTTP_OK, .content_type = "application/json"};
    weir_buf *body = *slot;
    if (body == NULL) {
        if ((*slot = calloc(1, sizeof *body)) == NULL) return MHD_NO;
        server->requests++;
        if (strtoull(weir_request_header(&request, "Content-Length"), NULL, 10) <= BODY_BYTES_MAX) return MHD_YES;
        weir_respond_error(&response, 413, "the body of a request may have at most %d bytes", BODY_BYTES_MAX);
    } else if (*piece_size > 0) {
        weir_buf_append(body, piece, *piece_size);
        *piece_size = 0;
        return body->failed || body->size > BODY_BYTES_MAX ? MHD_NO : MHD_YES;
    } else if (!entrance->is_tcp || weir_access_check(server->listeners, &request, &response)) {
        if (body->size == 0 || weir_document_read_json(&request.body, weir_buf_bytes(body)))
            weir_route_request(&request, &response);
        else
            weir_respond_error(&response, MHD_HTTP_BAD_REQUEST, "the body of the request is not JSON");
        weir_document_destroy(&request.body);
    }
    return send_response(connection, &response);
}

static void on_request_over(void *context, WEIR_UNUSED struct MHD_Connection *connection, void **slot,
                            WEIR_UNUSED enum MHD_RequestTerminationCode reason) {
    if (*slot == NULL) return;
    weir_buf_destroy(*slot);
    free(*slot);
    *slot = NULL;
    ((weir_server *)context)->requests--;
}

static bool open_door(weir_server *server, door *entrance, int fd, bool is_tcp) {
    if (fd < 0) return true;
    *entrance = (door){.server = server, .is_tcp = is_tcp};
    /* A look-up that waits for a worker must not keep metrics waiting. */
    entrance->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL, on_request, entrance,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_request_over, server, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return entrance->daemon != NULL;
}

weir_status weir_server_new(const weir_listeners *listeners, weir_controlled_job *job, weir_server **out,
                            weir_error *err) {
    weir_server *server = *out = calloc(1, sizeof *server);
    if (server == NULL) return weir_out_of_memory(err);
    server->listeners = listeners;
    server->job = job;
    if (open_door(server, &server->doors[0], listeners->unix_fd, false) &&
        open_door(server, &server->doors[1], listeners->tcp_fd, true))
        return WEIR_OK;
    weir_server_free(server);
    *out = NULL;
    return weir_fail(err, WEIR_IO, "cannot start the control server");
}

void weir_server_free(weir_server *server) {
    if (server == NULL) return;
    /* Otherwise stopping would shut the socket down, for the supervisor too. */
    for (size_t i = 0; i < WEIR_LENGTH(server->doors); i++)
        if (server->doors[i].daemon != NULL) MHD_quiesce_daemon(server->doors[i].daemon);
    for (int waited = 0; server->requests > 0 && waited < FINISH_MS; waited++) usleep(1000);
    for (size_t i = 0; i < WEIR_LENGTH(server->doors); i++)
        if (server->doors[i].daemon != NULL) MHD_stop_daemon(server->doors[i].daemon);
    free(server);
}
