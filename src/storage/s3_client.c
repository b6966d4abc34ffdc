#include "storage/s3_client.h"

#include "base/bytes.h"
#include "base/error.h"
#include "storage/aws_profile.h"

static const char *keep(weir_s3_client *client, const char *text, bool *failed) {
    const char *copy = text != NULL ? weir_arena_text(&client->arena, weir_text(text)) : NULL;
    *failed |= text != NULL && copy == NULL;
    return copy;
}

static weir_status find_url(weir_s3_client *client, weir_settings settings, const char *endpoint, weir_error *err) {
    const char *style = weir_settings_find(settings, "s3.path.style.access");
    if (style != NULL && strcmp(style, "true") != 0 && strcmp(style, "false") != 0)
        return weir_fail(err, WEIR_USAGE, "s3.path.style.access is '%s'; give true or false", style);
    /* Few servers but AWS have a host name for each bucket, and no certificate covers one with a dot in it. */
    bool by_path = style != NULL ? strcmp(style, "true") == 0 : endpoint != NULL || strchr(client->bucket, '.') != NULL;
    if (endpoint == NULL)
        endpoint = weir_arena_printf(&client->arena, "s3.%s.%s", client->region, weir_aws_domain(client->region));
    if (endpoint == NULL) return weir_out_of_memory(err);
    if (strchr(endpoint, '@') != NULL)
        return weir_fail(err, WEIR_USAGE,
                         "the S3 endpoint holds credentials; put them in AWS_ACCESS_KEY_ID and "
                         "AWS_SECRET_ACCESS_KEY");
    const char *separator = strstr(endpoint, "://");
    weir_string scheme =
        separator != NULL ? (weir_string){endpoint, (size_t)(separator - endpoint)} : weir_text("https");
    weir_string host = weir_text(separator != NULL ? separator + strlen("://") : endpoint);
    while (host.size > 0 && host.data[host.size - 1] == '/') host.size--;
    if (host.size == 0 || !(weir_string_is(scheme, "http") || weir_string_is(scheme, "https")))
        return weir_fail(err, WEIR_USAGE, "the S3 endpoint is '%s'; write it as https://HOST[:PORT]", endpoint);
    client->url = by_path ? weir_arena_printf(&client->arena, "%.*s://%.*s/%s", WEIR_STRING_ARGS(scheme),
                                              WEIR_STRING_ARGS(host), client->bucket)
                          : weir_arena_printf(&client->arena, "%.*s://%s.%.*s", WEIR_STRING_ARGS(scheme),
                                              client->bucket, WEIR_STRING_ARGS(host));
    return client->url != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status configure(weir_s3_client *client, weir_settings settings, const weir_document *profile,
                             weir_error *err) {
    static const weir_http_setting_names names = {"s3.connection.establish.timeout", "s3.connection.timeout",
                                                  "s3.attempts.maximum"};
    weir_status status = weir_http_options_read(settings, &names, &client->http.options, err);
    if (status != WEIR_OK) return status;
    const char *region = weir_settings_find(settings, "s3.endpoint.region") ?: weir_aws_variable("AWS_REGION");
    if (region == NULL) region = weir_aws_variable("AWS_DEFAULT_REGION") ?: weir_aws_profile_value(profile, "region");
    const char *endpoint = weir_settings_find(settings, "s3.endpoint") ?: weir_aws_variable("AWS_ENDPOINT_URL_S3");
    if (endpoint == NULL)
        endpoint = weir_aws_variable("AWS_ENDPOINT_URL") ?: weir_aws_profile_value(profile, "endpoint_url");
    const char *ca_file = weir_aws_variable("AWS_CA_BUNDLE") ?: weir_aws_profile_value(profile, "ca_bundle");

    bool failed = client->bucket == NULL;
    client->region = client->credentials.region = keep(client, region ?: "us-east-1", &failed);
    client->credentials.given_id = keep(client, weir_settings_find(settings, "s3.access-key"), &failed);
    client->credentials.given_secret = keep(client, weir_settings_find(settings, "s3.secret-key"), &failed);
    client->http.options.ca_file = keep(client, ca_file, &failed);
    if (!failed) client->scope = weir_arena_printf(&client->arena, "aws:amz:%s:s3", client->region);
    return client->scope != NULL ? find_url(client, settings, endpoint, err) : weir_out_of_memory(err);
}

weir_status weir_s3_client_init(weir_s3_client *client, weir_string bucket, weir_settings settings, weir_error *err) {
    *client = (weir_s3_client){0};
    client->bucket = weir_arena_text(&client->arena, bucket);
    weir_http_init(&client->http, &(weir_http_options){0});
    weir_aws_credentials_init(&client->credentials, &client->http);
    weir_document profile = {0};
    weir_status status = weir_aws_profile_load(&profile, err);
    if (status == WEIR_OK) status = configure(client, settings, &profile, err);
    weir_document_destroy(&profile);
    return status;
}

void weir_s3_client_destroy(weir_s3_client *client) {
    weir_aws_credentials_destroy(&client->credentials);
    weir_http_destroy(&client->http);
    weir_arena_destroy(&client->arena);
}

static bool is_one_of(const char *code, const char *const *codes) {
    while (*codes != NULL && strcmp(*codes, code) != 0) codes++;
    return *codes != NULL;
}

/* Other parts of an error repeat the request, session token and all, so only its code and message are passed on. */
static weir_status judge_failure(weir_s3_client *client, const weir_s3_call *call, const weir_aws_key *key,
                                 weir_error *err) {
    static const char *const expired[] = {"ExpiredToken", "TokenRefreshRequired", NULL};
    static const char *const transient[] = {"RequestTimeout", "IncompleteBody", "ConditionalRequestConflict",
                                            "OperationAborted", NULL};
    long http = call->reply.code;
    const char *code = weir_document_text(&call->answer, "Code");
    const char *region = weir_document_text(&call->answer, "Region");
    const char *message = weir_document_text(&call->answer, "Message");
    if (strcmp(code, "NoSuchBucket") == 0)
        return weir_fail(err, WEIR_USAGE, "there is no bucket '%s' at %s; create it, or check s3.endpoint",
                         client->bucket, client->url);
    if (http == 301 || (*region != '\0' && strcmp(code, "AuthorizationHeaderMalformed") == 0))
        return weir_fail(err, WEIR_USAGE, "the bucket is not in region %s; set AWS_REGION to %s", client->region,
                         *region != '\0' ? region : "the one that it is in");
    weir_fail(err, WEIR_REFUSED, "HTTP %ld%s%s%s%s", http, *code != '\0' ? " " : "", code, *message != '\0' ? ": " : "",
              message);
    if (is_one_of(code, expired)) weir_aws_credentials_expire(&client->credentials);
    if (http == 200 || weir_http_is_transient(http) || is_one_of(code, expired) || is_one_of(code, transient))
        return err->status = WEIR_IO;
    if (http == 404) return err->status = WEIR_NOT_FOUND;
    if (http == 412) return err->status = WEIR_EXISTS;
    if (http != 401 && http != 403) return WEIR_REFUSED;
    return weir_fail(err, WEIR_REFUSED, "%s (check the credentials from %s, and what they are allowed to do)",
                     err->message, key->origin);
}

static weir_status send_once(weir_s3_client *client, weir_s3_call *call, const char *url, weir_error *err) {
    weir_aws_key key;
    weir_status status = weir_aws_credentials_get(&client->credentials, &key, err);
    if (status != WEIR_OK) return status;
    char token[sizeof key.token + 32];
    snprintf(token, sizeof token, "x-amz-security-token: %s", key.token);
    weir_http_request request = {.method = call->method,
                                 .url = url,
                                 .headers = {"x-amz-content-sha256: UNSIGNED-PAYLOAD",
                                             key.token[0] != '\0' ? token : NULL, call->headers[0], call->headers[1],
                                             call->headers[2]},
                                 .body = call->body,
                                 .wanted_header = call->wanted_header,
                                 .signature = {client->scope, key.id, key.secret}};
    weir_document_destroy(&call->answer);
    status = weir_http_send(&client->http, &request, &call->reply, err);
    if (status != WEIR_OK || call->reply.code == 416) return status;
    bool readable =
        call->reply.body.size == 0 || weir_document_read_xml(&call->answer, weir_buf_bytes(&call->reply.body));
    /* Completing an upload can fail after its reply has begun with 200. */
    if (call->reply.code / 100 != 2 || *weir_document_text(&call->answer, "Code") != '\0')
        return judge_failure(client, call, &key, err);
    return readable ? WEIR_OK : weir_fail(err, WEIR_IO, "the answer from %s is not S3's XML", client->url);
}

weir_status weir_s3_send(weir_s3_client *client, weir_s3_call *call, weir_error *err) {
    const char *prefix = call->prefix ?: "";
    const char *name = call->name ?: "";
    weir_buf url = {0};
    weir_buf_printf(&url, "%s/", client->url);
    weir_url_add_path(&url, prefix);
    weir_url_add_path(&url, name);
    char separator = '?';
    for (size_t i = 0; i < WEIR_LENGTH(call->query); i++) {
        if (call->query[i].value == NULL) continue;
        weir_buf_printf(&url, "%c%s=", separator, call->query[i].name);
        weir_url_add_value(&url, call->query[i].value);
        separator = '&';
    }
    weir_status status;
    do {
        status = url.failed ? weir_out_of_memory(err) : send_once(client, call, (const char *)url.data, err);
    } while (weir_http_retry(&client->http, status, &call->retries));
    weir_buf_destroy(&url);
    if (status == WEIR_OK) return WEIR_OK;
    return weir_error_prefix(err, "%s s3://%s/%s%s", call->method, client->bucket, prefix, name);
}

void weir_s3_call_destroy(weir_s3_call *call) {
    weir_http_reply_destroy(&call->reply);
    weir_document_destroy(&call->answer);
}

weir_status weir_s3_perform(weir_s3_client *client, weir_s3_call *call, weir_error *err) {
    weir_status status = weir_s3_send(client, call, err);
    weir_s3_call_destroy(call);
    return status;
}
