/* http.h: HTTP requests over kept-alive connections, and the pacing of retries. Calls may come from any thread.
 * A URL or header may hold a secret, so no message repeats one. */
#ifndef WEIR_STORAGE_HTTP_H
#define WEIR_STORAGE_HTTP_H

#include <pthread.h>
#include <stdio.h>
#include <weir/buffer.h>
#include <weir/error.h>

#include "base/settings.h"
#include "base/vector.h"

typedef struct weir_http_options {
    weir_duration connect_timeout;
    weir_duration stall_timeout; /* A request fails once no byte has moved for this long. */
    uint32_t retries;
    const char *ca_file; /* NULL for the system's certificates. Borrowed. */
} weir_http_options;

/* The settings that a kind of storage has for the options above. */
typedef struct weir_http_setting_names {
    const char *connect_timeout;
    const char *stall_timeout;
    const char *retries;
} weir_http_setting_names;

/* Fills in all but `ca_file`. Fails with WEIR_USAGE. */
weir_status weir_http_options_read(weir_settings settings, const weir_http_setting_names *names,
                                   weir_http_options *options, weir_error *err);

typedef struct weir_http {
    weir_http_options options;
    pthread_mutex_t mutex;
    WEIR_VECTOR(void *) idle; /* libcurl handles, each with its connections. */
} weir_http;

void weir_http_init(weir_http *http, const weir_http_options *options);
void weir_http_destroy(weir_http *http);

enum { WEIR_HTTP_HEADERS_MAX = 6 };

typedef struct weir_http_request {
    const char *method;
    const char *url;
    const char *headers[WEIR_HTTP_HEADERS_MAX]; /* "Name: value". NULLs are skipped. */
    weir_bytes body;                            /* Of a PUT or POST. */
    FILE *body_file;                            /* If set, the body is its first `body.size` bytes. */
    const char *wanted_header;
    const char *unix_socket; /* If set, it is used instead of the URL's host. */
    bool direct;             /* No proxy. */
    bool link_local;         /* The server is this machine's own: no proxy, and little patience. */
    struct {
        const char *scope; /* Set to sign the request: "aws:amz:REGION:s3". */
        const char *key_id;
        const char *secret;
    } signature;
} weir_http_request;

typedef struct weir_http_reply {
    long code;
    weir_buf *data;  /* If the caller sets it, the body of a reply that succeeds is appended here instead. */
    weir_buf body;   /* All-zero at first. Each request replaces it. */
    weir_buf header; /* Likewise: the value of `wanted_header`, NUL-terminated. */
} weir_http_reply;

/* Tries once, and follows no redirect. WEIR_OK for any whole reply, whatever its code; WEIR_IO if there was none;
 * WEIR_REFUSED if the server's certificate is not trusted. */
weir_status weir_http_send(weir_http *http, const weir_http_request *request, weir_http_reply *reply, weir_error *err);
void weir_http_reply_destroy(weir_http_reply *reply);

/* Whether to try again after `status`. If so, it has waited, for longer each time. `*retries` starts at 0. */
bool weir_http_retry(const weir_http *http, weir_status status, uint32_t *retries);

/* Whether a reply's code says that the same request may succeed later. */
static inline bool weir_http_is_transient(long code) {
    return code == 408 || code == 429 || (code >= 500 && code != 501);
}

/* Each appends `text` percent-encoded as SigV4 wants it, and keeps a NUL after the end. A path keeps its slashes. */
void weir_url_add_path(weir_buf *url, const char *text);
void weir_url_add_value(weir_buf *url, const char *text);

#endif
