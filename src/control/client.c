#include "control/client.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"

enum { POLL_FIRST_US = 1000, POLL_LONGEST_US = 50000, EXIT_WAIT_MS = 60000, EXIT_POLL_MS = 5 };
enum { GREETING_MS = 5000, CALL_MS = 120000 };

static weir_status status_of_code(long code) {
    return code == 400 || code == 401 ? WEIR_USAGE : code == 403 || code == 409 ? WEIR_REFUSED : WEIR_IO;
}

static weir_status exchange(weir_client *client, const char *socket, weir_http_request *request, const char *path,
                            weir_http_reply *raw, weir_document *reply, weir_error *err) {
    weir_path url = weir_path_of("http://%s/v1%s", socket != NULL ? "localhost" : client->address, path);
    request->url = url.text;
    request->unix_socket = socket;
    request->direct = true;
    request->headers[0] = "Content-Type: application/json";
    request->headers[1] = client->authorization;
    weir_document_destroy(reply);
    weir_status status = weir_http_send(&client->http, request, raw, err);
    request->url = NULL;
    if (status != WEIR_OK && socket != NULL && !weir_socket_is_served(socket))
        return weir_fail(err, WEIR_IO, "the job has ended; its own messages say why");
    if (status != WEIR_OK) return weir_error_prefix(err, "the job does not answer");
    if (!weir_document_read_json(reply, weir_buf_bytes(&raw->body)))
        return weir_fail(err, WEIR_IO, "the answer (HTTP %ld) is not from a Weir job", raw->code);
    if (raw->code / 100 == 2) return WEIR_OK;
    return weir_fail(err, status_of_code(raw->code), "%s", weir_document_text(reply, "errors"));
}

weir_status weir_client_call(weir_client *client, const weir_remote_job *job, const char *method, const char *path,
                             const char *body, weir_document *reply, weir_error *err) {
    weir_http_request request = {.method = method, .body = weir_string_bytes(weir_text(body != NULL ? body : ""))};
    weir_http_reply raw = {0};
    weir_status status = exchange(client, job->socket, &request, path, &raw, reply, err);
    weir_http_reply_destroy(&raw);
    return status;
}

weir_status weir_client_await(weir_client *client, const weir_remote_job *job, const char *path, weir_document *reply,
                              weir_error *err) {
    for (useconds_t pause = POLL_FIRST_US;; pause = WEIR_MIN(pause * 2, POLL_LONGEST_US)) {
        usleep(pause);
        if (weir_client_call(client, job, "GET", path, NULL, reply, err) != WEIR_OK) return err->status;
        if (strcmp(weir_document_text(reply, "id"), "IN_PROGRESS") != 0) return WEIR_OK;
    }
}

weir_status weir_client_await_exit(const weir_remote_job *job, weir_error *err) {
    for (int waited = 0; job->socket != NULL && weir_socket_is_served(job->socket); waited += EXIT_POLL_MS) {
        if (waited >= EXIT_WAIT_MS) return weir_fail(err, WEIR_IO, "the job is still ending, after a minute");
        usleep(EXIT_POLL_MS * 1000);
    }
    return WEIR_OK;
}

static weir_status greet(weir_client *client, const char *socket, weir_error *err) {
    weir_remote_job job = {.socket = socket};
    weir_http_reply raw = {0};
    weir_status status =
        exchange(client, socket, &(weir_http_request){.method = "GET"}, "/jobs/overview", &raw, &job.overview, err);
    if (status == WEIR_OK && *weir_document_text(&job.overview, "pid") == '\0')
        status = weir_fail(err, WEIR_USAGE, "that is not a Weir job; for a Flink cluster, use `flink`");
    if (status == WEIR_OK) {
        job.json = weir_arena_text(&client->arena, weir_bytes_string(weir_buf_bytes(&raw.body)));
        if (job.json == NULL || !weir_vector_push(&client->jobs, job)) status = weir_out_of_memory(err);
    }
    if (status != WEIR_OK) weir_document_destroy(&job.overview);
    weir_http_reply_destroy(&raw);
    return status;
}

static int by_start_time(const void *a, const void *b) {
    return strverscmp(weir_document_text(&((const weir_remote_job *)a)->overview, "start-time"),
                      weir_document_text(&((const weir_remote_job *)b)->overview, "start-time"));
}

static weir_status greet_local_jobs(weir_client *client, const weir_logger *logger, weir_error *err) {
    weir_path path;
    if (weir_runtime_directory(&path, err) != WEIR_OK) return err->status;
    client->directory_fd = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = client->directory_fd >= 0 ? opendir(path.text) : NULL;
    if (directory == NULL) return weir_fail_errno(err, errno, "cannot read '%s'", path.text);
    weir_status status = WEIR_OK;
    for (struct dirent *entry; status == WEIR_OK && (entry = readdir(directory)) != NULL;) {
        if (fnmatch("????????????????????????????????.sock", entry->d_name, 0) != 0) continue;
        const char *socket = weir_arena_printf(
            &client->arena, "%s", weir_socket_address(path.text, client->directory_fd, entry->d_name).text);
        if (socket == NULL)
            status = weir_out_of_memory(err);
        else if (greet(client, socket, err) == WEIR_OK)
            continue;
        else if (weir_socket_is_served(socket))
            weir_say(logger, "job %.32s: %s", entry->d_name, err->message);
        else
            unlink(socket);
    }
    closedir(directory);
    if (client->jobs.count > 1) qsort(client->jobs.items, client->jobs.count, sizeof(weir_remote_job), by_start_time);
    return status;
}

static weir_status greet_address(weir_client *client, weir_error *err) {
    char secret[WEIR_SECRET_MAX + 1];
    if (weir_secret_read(NULL, secret, err) != WEIR_OK) return err->status;
    if (*secret != '\0') client->authorization = weir_arena_printf(&client->arena, "Authorization: Bearer %s", secret);
    return greet(client, NULL, err) == WEIR_OK ? WEIR_OK : weir_error_prefix(err, "%s", client->address);
}

weir_status weir_client_init(weir_client *client, const char *address, const weir_logger *logger, weir_error *err) {
    *client = (weir_client){.address = address, .directory_fd = -1};
    weir_http_init(&client->http, &(weir_http_options){.connect_timeout = GREETING_MS, .stall_timeout = GREETING_MS});
    weir_status status = address != NULL ? greet_address(client, err) : greet_local_jobs(client, logger, err);
    client->http.options.stall_timeout = CALL_MS;
    return status;
}

void weir_client_destroy(weir_client *client) {
    if (client->http.options.connect_timeout == 0) return;
    for (size_t i = 0; i < client->jobs.count; i++) weir_document_destroy(&client->jobs.items[i].overview);
    free(client->jobs.items);
    if (client->directory_fd >= 0) close(client->directory_fd);
    weir_http_destroy(&client->http);
    weir_arena_destroy(&client->arena);
}

static bool fits(const weir_remote_job *job, const char *wanted) {
    return strcmp(weir_document_text(&job->overview, "name"), wanted) == 0 ||
           (*wanted != '\0' && strncmp(weir_document_text(&job->overview, "jid"), wanted, strlen(wanted)) == 0);
}

weir_status weir_client_find(const weir_client *client, const char *wanted, const weir_remote_job **job,
                             weir_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < client->jobs.count; i++) {
        if (!fits(&client->jobs.items[i], wanted)) continue;
        *job = &client->jobs.items[i];
        count++;
    }
    if (count == 1) return WEIR_OK;
    if (client->jobs.count == 0)
        return weir_fail(err, WEIR_USAGE, "there is no job '%s': you have no job running on this machine", wanted);
    weir_fail(err, WEIR_USAGE,
              count == 0 ? "there is no job '%s'; these are running:" : "'%s' fits several jobs; give an id:", wanted);
    for (size_t i = 0; i < client->jobs.count; i++) {
        const weir_document *overview = &client->jobs.items[i].overview;
        if (count == 0 || fits(&client->jobs.items[i], wanted))
            weir_fail(err, WEIR_USAGE, "%s\n  %s  %s", err->message, weir_document_text(overview, "jid"),
                      weir_document_text(overview, "name"));
    }
    return WEIR_USAGE;
}
