/* webhdfs_client.h: calls to the WebHDFS interface of a cluster, with retries and failover. Thread-safe. */
#ifndef WEIR_STORAGE_WEBHDFS_CLIENT_H
#define WEIR_STORAGE_WEBHDFS_CLIENT_H

#include <stdatomic.h>

#include "storage/backends.h"
#include "storage/document.h"
#include "storage/http.h"

enum { WEIR_NAMENODES_MAX = 8 };

typedef struct weir_webhdfs_client {
    weir_arena arena;
    const char *location; /* For messages. */
    const char *root;     /* "/path", or empty. */
    const char *user;
    const char *namenodes[WEIR_NAMENODES_MAX]; /* "http://HOST:PORT" */
    unsigned namenode_count;
    atomic_uint failovers; /* Picks the NameNode that is tried next. */
    weir_http http;
} weir_webhdfs_client;

/* Makes no request. Destroy it whether or not this succeeds. */
weir_status weir_webhdfs_client_init(weir_webhdfs_client *client, const weir_uri *uri, weir_settings settings,
                                     weir_error *err);
void weir_webhdfs_client_destroy(weir_webhdfs_client *client);

typedef struct weir_webhdfs_call {
    const char *method;
    const char *name;      /* Below the root. */
    const char *operation; /* With any parameters, encoded: "OPEN&offset=0". */
    weir_bytes body;       /* For the DataNode, as in weir_http_request. */
    FILE *body_file;

    /* The outcome. Set `reply.data` to receive a file's bytes; any other body is read into `answer`. */
    weir_http_reply reply;
    weir_document answer;
    uint32_t retries; /* If not 0, an earlier try may have taken effect. */
} weir_webhdfs_call;

/* WEIR_NOT_FOUND for an absent file, and WEIR_EXISTS for a name that is taken or a directory that is not empty. */
weir_status weir_webhdfs_send(weir_webhdfs_client *client, weir_webhdfs_call *call, weir_error *err);
void weir_webhdfs_call_destroy(weir_webhdfs_call *call);
/* Both, for a call whose outcome is only its status. */
weir_status weir_webhdfs_perform(weir_webhdfs_client *client, weir_webhdfs_call *call, weir_error *err);

#endif
