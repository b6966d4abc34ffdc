#include "storage/webhdfs_client.h"

#include <pwd.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"

static const char *find_user(weir_arena *arena) {
    const char *given = getenv("HADOOP_USER_NAME");
    if (given != NULL && *given != '\0') return weir_arena_text(arena, weir_text(given));
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    (void)getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    return weir_arena_text(arena, weir_text(found != NULL ? found->pw_name : "weir"));
}

static weir_status find_namenodes(weir_webhdfs_client *client, const weir_uri *uri, weir_error *err) {
    bool secure = weir_string_is(uri->scheme, "swebhdfs");
    weir_string rest = uri->authority;
    for (weir_string host; weir_string_split(&rest, ',', &host);) {
        if (host.size == 0 || memchr(host.data, '@', host.size) != NULL || client->namenode_count == WEIR_NAMENODES_MAX)
            return weir_fail(err, WEIR_USAGE,
                             "write a WebHDFS location as %.*s://HOST:PORT/PATH, with up to %d "
                             "NameNodes between commas; the user goes in HADOOP_USER_NAME",
                             WEIR_STRING_ARGS(uri->scheme), WEIR_NAMENODES_MAX);
        bool has_port = host.data[host.size - 1] != ']' && memchr(host.data, ':', host.size) != NULL;
        const char *default_port = secure ? ":9871" : ":9870";
        const char *url = weir_arena_printf(&client->arena, "%s://%.*s%s", secure ? "https" : "http",
                                            WEIR_STRING_ARGS(host), has_port ? "" : default_port);
        if (url == NULL) return weir_out_of_memory(err);
        client->namenodes[client->namenode_count++] = url;
    }
    return WEIR_OK;
}

weir_status weir_webhdfs_client_init(weir_webhdfs_client *client, const weir_uri *uri, weir_settings settings,
                                     weir_error *err) {
    static const weir_http_setting_names names = {
        "dfs.webhdfs.socket.connect-timeout", "dfs.webhdfs.socket.read-timeout", "dfs.http.client.retry.max.attempts"};
    *client = (weir_webhdfs_client){0};
    weir_http_init(&client->http, &(weir_http_options){0});
    weir_arena *arena = &client->arena;
    client->user = find_user(arena);
    client->root = weir_arena_printf(arena, "%s%.*s", uri->path.size != 0 ? "/" : "", WEIR_STRING_ARGS(uri->path));
    if (client->user == NULL || client->root == NULL) return weir_out_of_memory(err);
    client->location = weir_arena_printf(arena, "%.*s://%.*s%s", WEIR_STRING_ARGS(uri->scheme),
                                         WEIR_STRING_ARGS(uri->authority), client->root);
    if (client->location == NULL) return weir_out_of_memory(err);
    weir_status status = weir_http_options_read(settings, &names, &client->http.options, err);
    client->http.options.ca_file = getenv("SSL_CERT_FILE");
    return status != WEIR_OK ? status : find_namenodes(client, uri, err);
}

void weir_webhdfs_client_destroy(weir_webhdfs_client *client) {
    weir_http_destroy(&client->http);
    weir_arena_destroy(&client->arena);
}

static weir_status judge_failure(const weir_webhdfs_client *client, const weir_webhdfs_call *call, weir_error *err) {
    static const struct {
        const char *exception;
        weir_status status;
    } known[] = {
        {"FileNotFoundException", WEIR_NOT_FOUND},         {"FileAlreadyExistsException", WEIR_EXISTS},
        {"PathIsNotEmptyDirectoryException", WEIR_EXISTS}, {"ParentNotDirectoryException", WEIR_USAGE},
        {"IllegalArgumentException", WEIR_USAGE},          {"InvalidPathException", WEIR_USAGE},
    };
    const char *exception = weir_document_text(&call->answer, "exception");
    const char *message = weir_document_text(&call->answer, "message");
    int length = (int)strcspn(message, "\n"); /* A stack trace may follow. */
    long http = call->reply.code;
    if (*exception == '\0' && http == 401)
        return weir_fail(err, WEIR_REFUSED, "the cluster asks for Kerberos, which Weir does not speak");
    if (*exception == '\0')
        return weir_fail(err, WEIR_IO,
                         "the answer, HTTP %ld, is not WebHDFS's; check that this is the NameNode's HTTP "
                         "port, usually 9870",
                         http);
    if (strcmp(exception, "AccessControlException") == 0 && http == 403)
        return weir_fail(err, WEIR_REFUSED, "%.*s; give the user '%s' access, or set HADOOP_USER_NAME", length, message,
                         client->user);
    /* What is left is mostly a cluster that is starting, in safe mode, on standby or short of DataNodes. */
    weir_status status = WEIR_IO;
    for (size_t i = 0; i < WEIR_LENGTH(known); i++)
        if (strcmp(exception, known[i].exception) == 0) status = known[i].status;
    return weir_fail(err, status, "%s: %.*s", exception, length, message);
}

/* The NameNode sends calls that move data on to a DataNode. */
static weir_status follow_to_datanode(weir_webhdfs_client *client, weir_webhdfs_call *call, const char *namenode,
                                      weir_error *err) {
    weir_buf location = call->reply.header;
    call->reply.header = (weir_buf){0};
    weir_http_request request = {.method = call->method,
                                 .url = (const char *)location.data,
                                 .headers = {"Content-Type: application/octet-stream", "Expect:"},
                                 .body = call->body,
                                 .body_file = call->body_file};
    weir_status status = weir_starts_with(namenode, "https:") && !weir_starts_with(request.url, "https:")
                             ? weir_fail(err, WEIR_REFUSED, "it has no TLS; set the cluster's dfs.http.policy")
                             : weir_http_send(&client->http, &request, &call->reply, err);
    weir_buf_destroy(&location);
    return status == WEIR_OK ? WEIR_OK : weir_error_prefix(err, "at the DataNode");
}

static weir_status send_once(weir_webhdfs_client *client, weir_webhdfs_call *call, const char *namenode,
                             weir_error *err) {
    weir_buf url = {0};
    weir_buf_printf(&url, "%s/webhdfs/v1", namenode);
    weir_url_add_path(&url, client->root);
    weir_buf_printf(&url, "/");
    weir_url_add_path(&url, call->name);
    weir_buf_printf(&url, "?op=%s&user.name=", call->operation);
    weir_url_add_value(&url, client->user);
    weir_http_request request = {
        .method = call->method, .url = (const char *)url.data, .headers = {"Expect:"}, .wanted_header = "Location"};
    weir_status status =
        url.failed ? weir_out_of_memory(err) : weir_http_send(&client->http, &request, &call->reply, err);
    weir_buf_destroy(&url);
    weir_document_destroy(&call->answer);
    if (status != WEIR_OK) return status;
    if (call->reply.code == 307)
        status = follow_to_datanode(client, call, namenode, err);
    else if (call->reply.code / 100 == 2 && call->body.size != 0)
        status = weir_fail(err, WEIR_REFUSED, "the server did not name a DataNode to take the data");
    if (status != WEIR_OK) return status;
    bool readable =
        call->reply.body.size == 0 || weir_document_read_json(&call->answer, weir_buf_bytes(&call->reply.body));
    return call->reply.code / 100 == 2 && readable ? WEIR_OK : judge_failure(client, call, err);
}

weir_status weir_webhdfs_send(weir_webhdfs_client *client, weir_webhdfs_call *call, weir_error *err) {
    weir_status status = WEIR_IO;
    uint32_t rounds = 0;
    do {
        for (unsigned tried = 0; tried < client->namenode_count && status == WEIR_IO; tried++) {
            unsigned failovers = atomic_load(&client->failovers);
            status = send_once(client, call, client->namenodes[failovers % client->namenode_count], err);
            if (status != WEIR_IO) break;
            atomic_compare_exchange_strong(&client->failovers, &failovers, failovers + 1);
            call->retries++;
        }
    } while (weir_http_retry(&client->http, status, &rounds));
    if (status == WEIR_OK) return WEIR_OK;
    return weir_error_prefix(err, "%.*s %s/%s", (int)strcspn(call->operation, "&"), call->operation, client->location,
                             call->name);
}

void weir_webhdfs_call_destroy(weir_webhdfs_call *call) {
    weir_http_reply_destroy(&call->reply);
    weir_document_destroy(&call->answer);
}

weir_status weir_webhdfs_perform(weir_webhdfs_client *client, weir_webhdfs_call *call, weir_error *err) {
    weir_status status = weir_webhdfs_send(client, call, err);
    weir_webhdfs_call_destroy(call);
    return status;
}
