/* s3_client.h: signed calls to one S3 bucket, with retries, and errors that say what to do. Thread-safe. */
#ifndef WEIR_STORAGE_S3_CLIENT_H
#define WEIR_STORAGE_S3_CLIENT_H

#include "storage/aws_credentials.h"
#include "storage/document.h"

typedef struct weir_s3_client {
    weir_arena arena;
    const char *bucket;
    const char *url; /* Of the bucket, with no slash at its end. */
    const char *region;
    const char *scope;
    weir_http http;
    weir_aws_credentials credentials;
} weir_s3_client;

/* Copies what it needs of `settings`, and makes no request. Destroy it whether or not this succeeds. */
weir_status weir_s3_client_init(weir_s3_client *client, weir_string bucket, weir_settings settings, weir_error *err);
void weir_s3_client_destroy(weir_s3_client *client);

typedef struct weir_s3_call {
    const char *method;
    const char *prefix; /* The key is these two joined. Both are NULL for a call on the bucket. */
    const char *name;
    weir_setting query[4]; /* Sorted by name, as libcurl signs them as they are. Those with no value are skipped. */
    const char *headers[3];
    weir_bytes body;
    const char *wanted_header;

    /* The outcome. Set `reply.data` to receive an object's bytes; any other body is read into `answer`. */
    weir_http_reply reply;
    weir_document answer;
    uint32_t retries; /* If not 0, an earlier try may have taken effect. */
} weir_s3_call;

/* WEIR_NOT_FOUND for an absent key or upload, and WEIR_EXISTS if a condition fails. A range past the end is empty. */
weir_status weir_s3_send(weir_s3_client *client, weir_s3_call *call, weir_error *err);
void weir_s3_call_destroy(weir_s3_call *call);
/* Both, for a call whose outcome is only its status. */
weir_status weir_s3_perform(weir_s3_client *client, weir_s3_call *call, weir_error *err);

#endif
