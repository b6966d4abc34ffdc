/* aws_credentials.h: finds AWS credentials where AWS's own tools look, and renews those that expire. Thread-safe. */
#ifndef WEIR_STORAGE_AWS_CREDENTIALS_H
#define WEIR_STORAGE_AWS_CREDENTIALS_H

#include "storage/http.h"

typedef struct weir_aws_key {
    char id[256];
    char secret[256];
    char token[8192];   /* Empty unless the key is temporary. */
    const char *origin; /* For messages: "the instance's role". */
    weir_time expires;
} weir_aws_key;

typedef struct weir_aws_credentials {
    weir_http *http;
    const char *region;
    const char *given_id; /* From settings, or NULL. */
    const char *given_secret;
    pthread_mutex_t mutex;
    weir_aws_key key;
    weir_time renew_at;
} weir_aws_credentials;

/* Looks for nothing yet. The caller then sets `region` and any given key, which are borrowed like `http`. */
void weir_aws_credentials_init(weir_aws_credentials *credentials, weir_http *http);
void weir_aws_credentials_destroy(weir_aws_credentials *credentials);

/* WEIR_USAGE if there are none, and WEIR_IO if their provider failed. */
weir_status weir_aws_credentials_get(weir_aws_credentials *credentials, weir_aws_key *key, weir_error *err);
/* The server says that the key has expired, so the next call looks for another. */
void weir_aws_credentials_expire(weir_aws_credentials *credentials);

#endif
