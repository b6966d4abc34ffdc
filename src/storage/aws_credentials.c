#include "storage/aws_credentials.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "record/text.h"
#include "storage/aws_profile.h"
#include "storage/disk.h"

#define CONTAINER_HOST "http://169.254.170.2"
#define INSTANCE_HOST "http://169.254.169.254"
#define RENEW_AHEAD WEIR_MINUTES(5)

enum { TOKEN_FILE_BYTES_MAX = 64 << 10 };

/* One search. A provider gives WEIR_NOT_FOUND if it is not set up, and the next one is asked. */
typedef struct search {
    const weir_aws_credentials *credentials;
    weir_aws_key *key;
    weir_document profile;
    weir_document answer;
    weir_http_reply reply;
    weir_arena arena;
} search;

static bool copy_text(char *to, size_t capacity, const char *text) {
    return snprintf(to, capacity, "%s", text != NULL ? text : "") < (int)capacity && strpbrk(to, "\r\n") == NULL;
}

static weir_status set_key(weir_aws_key *key, const char *id, const char *secret, const char *token, weir_error *err) {
    if (id == NULL && secret == NULL) return WEIR_NOT_FOUND;
    if (!copy_text(key->id, sizeof key->id, id) || !copy_text(key->secret, sizeof key->secret, secret) ||
        !copy_text(key->token, sizeof key->token, token))
        return weir_fail(err, WEIR_USAGE, "the key is too long, or holds a line break");
    if (key->id[0] == '\0' || key->secret[0] == '\0')
        return weir_fail(err, WEIR_USAGE, "both an access key id and a secret key are needed");
    return WEIR_OK;
}

static weir_status set_temporary_key(search *from, const char *token_name, weir_error *err) {
    const weir_document *answer = &from->answer;
    const char *expiration = weir_document_text(answer, "Expiration");
    if (weir_value_parse(WEIR_TYPE(time), weir_text(expiration), &from->key->expires, err) != WEIR_OK)
        return weir_fail(err, WEIR_IO, "the answer holds no key with a time of expiry");
    return set_key(from->key, weir_document_text(answer, "AccessKeyId"), weir_document_text(answer, "SecretAccessKey"),
                   weir_document_text(answer, token_name), err);
}

/* Read for each use, since the platform rotates it. */
static weir_status read_token_file(search *from, const char *path, const char **token, weir_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        weir_fail_errno(err, errno, "cannot read the token file %s", path);
        return err->status = WEIR_USAGE;
    }
    weir_buf bytes = {0};
    weir_status status = weir_disk_read(fd, 0, TOKEN_FILE_BYTES_MAX, &bytes, path, err);
    close(fd);
    if (status == WEIR_OK) {
        *token = weir_arena_text(&from->arena, weir_string_trim(weir_bytes_string(weir_buf_bytes(&bytes))));
        if (*token == NULL) status = weir_out_of_memory(err);
    }
    weir_buf_destroy(&bytes);
    return status;
}

/* The body of a refusal may repeat the token, so only its code is passed on. */
static weir_status ask(search *from, const weir_http_request *request, weir_error *err) {
    if (request->url == NULL) return weir_out_of_memory(err);
    weir_status status = weir_http_send(from->credentials->http, request, &from->reply, err);
    if (status != WEIR_OK || from->reply.code == 200) return status;
    (void)weir_document_read_xml(&from->answer, weir_buf_bytes(&from->reply.body));
    const char *code = weir_document_text(&from->answer, "Code");
    bool transient = weir_http_is_transient(from->reply.code) || strcmp(code, "IDPCommunicationError") == 0 ||
                     strcmp(code, "Throttling") == 0;
    return weir_fail(err, transient ? WEIR_IO : WEIR_REFUSED, "the answer was HTTP %ld%s%s", from->reply.code,
                     *code != '\0' ? " " : "", code);
}

static weir_status ask_for_json_key(search *from, const weir_http_request *request, weir_error *err) {
    weir_status status = ask(from, request, err);
    if (status != WEIR_OK) return status;
    (void)weir_document_read_json(&from->answer, weir_buf_bytes(&from->reply.body));
    return set_temporary_key(from, "Token", err);
}

static weir_status assume_role(search *from, const char *role, const char *token_path, weir_error *err) {
    if (role == NULL || token_path == NULL) return WEIR_NOT_FOUND;
    const char *token = NULL;
    weir_status status = read_token_file(from, token_path, &token, err);
    if (status != WEIR_OK) return status;
    const char *region = from->credentials->region;
    weir_buf form = {0};
    weir_buf_printf(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName=");
    weir_url_add_value(&form, weir_aws_variable("AWS_ROLE_SESSION_NAME") ?: "weir");
    weir_buf_printf(&form, "&RoleArn=");
    weir_url_add_value(&form, role);
    weir_buf_printf(&form, "&WebIdentityToken=");
    weir_url_add_value(&form, token);
    weir_http_request request = {.method = "POST",
                                 .url =
                                     weir_aws_variable("AWS_ENDPOINT_URL_STS") ?: weir_aws_variable("AWS_ENDPOINT_URL"),
                                 .headers = {"Content-Type: application/x-www-form-urlencoded"},
                                 .body = weir_buf_bytes(&form)};
    if (request.url == NULL)
        request.url = weir_arena_printf(&from->arena, "https://sts.%s.%s/", region, weir_aws_domain(region));
    status = form.failed ? weir_out_of_memory(err) : ask(from, &request, err);
    weir_buf_destroy(&form);
    if (status != WEIR_OK) return status;
    (void)weir_document_read_xml(&from->answer, weir_buf_bytes(&from->reply.body));
    return set_temporary_key(from, "SessionToken", err);
}

static weir_status from_settings(search *from, weir_error *err) {
    return set_key(from->key, from->credentials->given_id, from->credentials->given_secret, NULL, err);
}

static weir_status from_variables(search *from, weir_error *err) {
    return set_key(from->key, weir_aws_variable("AWS_ACCESS_KEY_ID"), weir_aws_variable("AWS_SECRET_ACCESS_KEY"),
                   weir_aws_variable("AWS_SESSION_TOKEN"), err);
}

static weir_status from_web_identity(search *from, weir_error *err) {
    return assume_role(from, weir_aws_variable("AWS_ROLE_ARN"), weir_aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE"), err);
}

static weir_status from_profile(search *from, weir_error *err) {
    /* Passing over these would quietly act as someone else. */
    static const char *const unsupported[] = {"role_arn", "sso_session", "sso_start_url", "credential_process"};
    const weir_document *profile = &from->profile;
    weir_status status = weir_aws_profile_load(&from->profile, err);
    if (status != WEIR_OK) return status;
    status = assume_role(from, weir_aws_profile_value(profile, "role_arn"),
                         weir_aws_profile_value(profile, "web_identity_token_file"), err);
    if (status != WEIR_NOT_FOUND) return status;
    for (size_t i = 0; i < WEIR_LENGTH(unsupported); i++)
        if (weir_aws_profile_value(profile, unsupported[i]) != NULL)
            return weir_fail(err, WEIR_USAGE,
                             "Weir cannot use its '%s'; first run: eval \"$(aws configure "
                             "export-credentials --format env)\"",
                             unsupported[i]);
    return set_key(from->key, weir_aws_profile_value(profile, "aws_access_key_id"),
                   weir_aws_profile_value(profile, "aws_secret_access_key"),
                   weir_aws_profile_value(profile, "aws_session_token"), err);
}

static weir_status from_container(search *from, weir_error *err) {
    const char *relative = weir_aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *full = weir_aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (relative == NULL && full == NULL) return WEIR_NOT_FOUND;
    const char *token = weir_aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_path = weir_aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    weir_status status = token_path != NULL ? read_token_file(from, token_path, &token, err) : WEIR_OK;
    if (status != WEIR_OK) return status;
    weir_http_request request = {
        .method = "GET",
        .url = relative != NULL ? weir_arena_printf(&from->arena, CONTAINER_HOST "%s", relative) : full,
        .headers = {token != NULL ? weir_arena_printf(&from->arena, "Authorization: %s", token) : NULL},
        .link_local = true};
    return ask_for_json_key(from, &request, err);
}

static weir_string reply_line(const search *from) {
    weir_string rest = weir_bytes_string(weir_buf_bytes(&from->reply.body));
    weir_string line = weir_text("");
    if (rest.size != 0) weir_string_split(&rest, '\n', &line);
    return weir_string_trim(line);
}

/* Version 2 of the instance metadata service: a session token, the role's name, and then its key. */
static weir_status from_instance(search *from, weir_error *err) {
    if (strcasecmp(weir_aws_variable("AWS_EC2_METADATA_DISABLED") ?: "", "true") == 0) return WEIR_NOT_FOUND;
    const char *host = weir_aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") ?: INSTANCE_HOST;
    const char *slash = host[strlen(host) - 1] == '/' ? "" : "/";
    weir_arena *arena = &from->arena;
    weir_http_request request = {.method = "PUT",
                                 .url = weir_arena_printf(arena, "%s%slatest/api/token", host, slash),
                                 .headers = {"X-aws-ec2-metadata-token-ttl-seconds: 60"},
                                 .link_local = true};
    weir_status status = ask(from, &request, err);
    /* Silence means that this is no EC2 instance, unless the service has answered before. */
    if (status == WEIR_IO && from->reply.code == 0 && from->credentials->key.origin == NULL) return WEIR_NOT_FOUND;
    if (status != WEIR_OK) return status;
    weir_string session = reply_line(from);
    request.method = "GET";
    request.headers[0] = weir_arena_printf(arena, "X-aws-ec2-metadata-token: %.*s", WEIR_STRING_ARGS(session));
    request.url = weir_arena_printf(arena, "%s%slatest/meta-data/iam/security-credentials/", host, slash);
    status = ask(from, &request, err);
    if (status != WEIR_OK) return from->reply.code == 404 ? WEIR_NOT_FOUND : status;
    weir_string role = reply_line(from);
    request.url = weir_arena_printf(arena, "%s%.*s", request.url, WEIR_STRING_ARGS(role));
    return ask_for_json_key(from, &request, err);
}

static weir_status find_key(const weir_aws_credentials *credentials, weir_aws_key *key, weir_error *err) {
    static const struct {
        const char *origin;
        weir_status (*find)(search *from, weir_error *err);
    } providers[] = {
        {"s3.access-key and s3.secret-key", from_settings},
        {"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", from_variables},
        {"the web identity role", from_web_identity},
        {"the AWS profile", from_profile},
        {"the container's role", from_container},
        {"the instance's role", from_instance},
    };
    search from = {.credentials = credentials, .key = key};
    weir_status status = WEIR_NOT_FOUND;
    for (size_t i = 0; i < WEIR_LENGTH(providers) && status == WEIR_NOT_FOUND; i++) {
        *key = (weir_aws_key){.origin = providers[i].origin, .expires = WEIR_TIME_MAX};
        status = providers[i].find(&from, err);
    }
    weir_document_destroy(&from.profile);
    weir_document_destroy(&from.answer);
    weir_http_reply_destroy(&from.reply);
    weir_arena_destroy(&from.arena);
    if (status == WEIR_NOT_FOUND)
        return weir_fail(err, WEIR_USAGE,
                         "no AWS credentials were found; set AWS_ACCESS_KEY_ID and "
                         "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the job a role");
    return status == WEIR_OK ? WEIR_OK : weir_error_prefix(err, "no credentials from %s", key->origin);
}

void weir_aws_credentials_init(weir_aws_credentials *credentials, weir_http *http) {
    *credentials = (weir_aws_credentials){.http = http, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void weir_aws_credentials_destroy(weir_aws_credentials *credentials) {
    explicit_bzero(&credentials->key, sizeof credentials->key);
    pthread_mutex_destroy(&credentials->mutex);
}

weir_status weir_aws_credentials_get(weir_aws_credentials *credentials, weir_aws_key *key, weir_error *err) {
    weir_clock clock = weir_system_clock();
    weir_time now = weir_clock_now(&clock);
    weir_status status = WEIR_OK;
    pthread_mutex_lock(&credentials->mutex);
    if (now >= credentials->renew_at) {
        status = find_key(credentials, key, err);
        if (status == WEIR_OK) credentials->key = *key;
        /* While the provider is down, a key that has not expired yet still serves. Near its end, ask ever more often.
         */
        weir_duration left = credentials->key.expires - now;
        if (left > 0) status = WEIR_OK;
        credentials->renew_at = now + WEIR_MAX(left - RENEW_AHEAD, left / 2);
    }
    *key = credentials->key;
    pthread_mutex_unlock(&credentials->mutex);
    return status;
}

void weir_aws_credentials_expire(weir_aws_credentials *credentials) {
    pthread_mutex_lock(&credentials->mutex);
    credentials->renew_at = credentials->key.expires = 0;
    pthread_mutex_unlock(&credentials->mutex);
}
