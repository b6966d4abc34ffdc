#include "storage/http.h"

#include <curl/curl.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    STALL_TIMEOUT_MS = 30000,
    LINK_LOCAL_TIMEOUT_MS = 2000,
    RETRIES = 5,
    RETRIES_MAX = 1000,
    FIRST_BACKOFF_MS = 100,
    BACKOFF_DOUBLINGS_MAX = 7,
    REPLY_BYTES_MAX = 256 << 20, /* Of replies other than a file's data. */
    TRANSFER_BUFFER_BYTES = 512 << 10,
};

typedef struct exchange {
    CURL *curl;
    weir_http_reply *reply;
    weir_bytes unsent;
} exchange;

static weir_status read_timeout(weir_settings settings, const char *name, weir_duration *out, weir_error *err) {
    const char *text = weir_settings_find(settings, name);
    if (text == NULL) return WEIR_OK;
    if (weir_parse_duration(text, out, err) != WEIR_OK) return weir_error_prefix(err, "%s", name);
    return *out > 0 ? WEIR_OK : weir_fail(err, WEIR_USAGE, "%s must be above 0", name);
}

weir_status weir_http_options_read(weir_settings settings, const weir_http_setting_names *names,
                                   weir_http_options *options, weir_error *err) {
    *options = (weir_http_options){CONNECT_TIMEOUT_MS, STALL_TIMEOUT_MS, RETRIES, NULL};
    const char *text = weir_settings_find(settings, names->retries);
    if (text != NULL) {
        char *end = NULL;
        unsigned long retries = strtoul(text, &end, 10);
        if (end == text || *end != '\0' || retries > RETRIES_MAX)
            return weir_fail(err, WEIR_USAGE, "%s is '%s'; give a number from 0 to %d", names->retries, text,
                             RETRIES_MAX);
        options->retries = (uint32_t)retries;
    }
    weir_status status = read_timeout(settings, names->connect_timeout, &options->connect_timeout, err);
    return status != WEIR_OK ? status : read_timeout(settings, names->stall_timeout, &options->stall_timeout, err);
}

void weir_http_init(weir_http *http, const weir_http_options *options) {
    *http = (weir_http){.options = *options, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void weir_http_destroy(weir_http *http) {
    for (size_t i = 0; i < http->idle.count; i++) curl_easy_cleanup(http->idle.items[i]);
    free(http->idle.items);
    pthread_mutex_destroy(&http->mutex);
}

void weir_http_reply_destroy(weir_http_reply *reply) {
    weir_buf_destroy(&reply->body);
    weir_buf_destroy(&reply->header);
}

static CURL *take_handle(weir_http *http) {
    pthread_mutex_lock(&http->mutex);
    CURL *curl = http->idle.count > 0 ? http->idle.items[--http->idle.count] : curl_easy_init();
    pthread_mutex_unlock(&http->mutex);
    return curl;
}

static void return_handle(weir_http *http, CURL *curl) {
    curl_easy_reset(curl);
    pthread_mutex_lock(&http->mutex);
    if (!weir_vector_push(&http->idle, curl)) curl_easy_cleanup(curl);
    pthread_mutex_unlock(&http->mutex);
}

static size_t receive(char *data, WEIR_UNUSED size_t one, size_t size, void *context) {
    const exchange *current = context;
    weir_http_reply *reply = current->reply;
    curl_easy_getinfo(current->curl, CURLINFO_RESPONSE_CODE, &reply->code);
    weir_buf *into = reply->data != NULL && reply->code / 100 == 2 ? reply->data : &reply->body;
    weir_buf_append(into, data, size);
    return into->failed || reply->body.size > REPLY_BYTES_MAX ? 0 : size;
}

static size_t supply(char *data, WEIR_UNUSED size_t one, size_t capacity, void *context) {
    weir_bytes *unsent = &((exchange *)context)->unsent;
    size_t size = WEIR_MIN(capacity, unsent->size);
    if (size == 0) return 0;
    memcpy(data, unsent->data, size);
    *unsent = (weir_bytes){unsent->data + size, unsent->size - size};
    return size;
}

static void set_body(exchange *current, const weir_http_request *request) {
    CURL *curl = current->curl;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body.size);
    if (request->body_file != NULL) {
        (void)fseek(request->body_file, 0, SEEK_SET);
        curl_easy_setopt(curl, CURLOPT_READDATA, request->body_file);
    } else {
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, supply);
        curl_easy_setopt(curl, CURLOPT_READDATA, current);
    }
}

static void configure(exchange *current, const weir_http_options *options, const weir_http_request *request) {
    CURL *curl = current->curl;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "weir/" WEIR_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)options->connect_timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)((options->stall_timeout - 1) / 1000 + 1));
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, current);
    if (options->ca_file != NULL) curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) set_body(current, request);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, request->unix_socket);
    if (request->direct || request->link_local) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (request->link_local) curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)LINK_LOCAL_TIMEOUT_MS);
    if (request->signature.scope != NULL) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request->signature.scope);
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->signature.key_id);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->signature.secret);
    }
}

static CURLcode perform(CURL *curl, const weir_http_request *request) {
    struct curl_slist *headers = NULL;
    CURLcode result = CURLE_OK;
    for (size_t i = 0; i < WEIR_HTTP_HEADERS_MAX && result == CURLE_OK; i++) {
        if (request->headers[i] == NULL) continue;
        struct curl_slist *longer = curl_slist_append(headers, request->headers[i]);
        if (longer == NULL)
            result = CURLE_OUT_OF_MEMORY;
        else
            headers = longer;
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (result == CURLE_OK) result = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return result;
}

static weir_status status_of_result(CURLcode result) {
    switch (result) {
    case CURLE_OUT_OF_MEMORY: return WEIR_NO_MEMORY;
    case CURLE_PEER_FAILED_VERIFICATION: return WEIR_REFUSED;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_SSL_CACERT_BADFILE: return WEIR_USAGE;
    default: return WEIR_IO;
    }
}

weir_status weir_http_send(weir_http *http, const weir_http_request *request, weir_http_reply *reply, weir_error *err) {
    reply->code = 0;
    reply->body.size = reply->header.size = 0;
    size_t data_before = reply->data != NULL ? reply->data->size : 0;
    exchange current = {take_handle(http), reply, request->body};
    if (current.curl == NULL) return weir_out_of_memory(err);
    char cause[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(current.curl, CURLOPT_ERRORBUFFER, cause);
    configure(&current, &http->options, request);
    CURLcode result = perform(current.curl, request);

    struct curl_header *header = NULL;
    bool found = request->wanted_header != NULL &&
                 curl_easy_header(current.curl, request->wanted_header, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    weir_buf_printf(&reply->header, "%s", found ? header->value : "");
    curl_easy_getinfo(current.curl, CURLINFO_RESPONSE_CODE, &reply->code);
    return_handle(http, current.curl);

    if (reply->header.failed || reply->body.failed || (reply->data != NULL && reply->data->failed))
        return weir_out_of_memory(err);
    if (result == CURLE_OK) return WEIR_OK;
    if (reply->data != NULL) reply->data->size = data_before;
    return weir_fail(err, status_of_result(result), "%s", cause[0] != '\0' ? cause : curl_easy_strerror(result));
}

bool weir_http_retry(const weir_http *http, weir_status status, uint32_t *retries) {
    if (status != WEIR_IO || *retries >= http->options.retries) return false;
    uint32_t longest_ms = (uint32_t)FIRST_BACKOFF_MS << WEIR_MIN(*retries, BACKOFF_DOUBLINGS_MAX);
    usleep((longest_ms - arc4random_uniform(longest_ms / 2)) * 1000);
    ++*retries;
    return true;
}

/* libcurl's own encoder allocates for each call, and cannot spare the slashes of a path. */
static void add_encoded(weir_buf *url, const char *text, const char *spared) {
    for (; *text != '\0'; text++) {
        unsigned char c = (unsigned char)*text;
        bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || strchr(spared, c) != NULL;
        weir_buf_printf(url, plain ? "%c" : "%%%02X", c);
    }
    weir_buf_printf(url, "%s", "");
}

void weir_url_add_path(weir_buf *url, const char *text) {
    add_encoded(url, text, "-._~/");
}

void weir_url_add_value(weir_buf *url, const char *text) {
    add_encoded(url, text, "-._~");
}
