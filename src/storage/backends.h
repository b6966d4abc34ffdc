/* backends.h: what weir_storage_open chooses from, and what the kinds of storage share. */
#ifndef WEIR_STORAGE_BACKENDS_H
#define WEIR_STORAGE_BACKENDS_H

#include "storage/storage.h"

/* Names that start with this, in any directory, are the storage's own: locks and unfinished uploads. */
#define WEIR_PRIVATE_PREFIX ".weir-"
#define WEIR_UPLOAD_PREFIX WEIR_PRIVATE_PREFIX "upload-"

/* The parts of SCHEME://AUTHORITY/PATH, borrowed. The path has no slash at either end, and is not percent-encoded. */
typedef struct weir_uri {
    weir_string scheme;
    weir_string authority;
    weir_string path;
} weir_uri;

weir_status weir_local_storage_open(const char *path, weir_storage **out, weir_error *err);
weir_status weir_s3_storage_open(const weir_uri *uri, weir_settings settings, weir_storage **out, weir_error *err);
weir_status weir_webhdfs_storage_open(const weir_uri *uri, weir_settings settings, weir_storage **out, weir_error *err);

/* 32 hexadecimal digits that no other call gives. */
typedef struct weir_token {
    char text[33];
} weir_token;

weir_token weir_token_new(void);

/* Who holds a claim, for the message that a second writer gets: "process 12 on host". */
typedef struct weir_holder {
    char text[128];
} weir_holder;

weir_holder weir_this_holder(void);

static inline bool weir_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *weir_last_part(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash != NULL ? slash + 1 : name;
}

/* Only root may look into the last one, which is at the top of many volumes. */
static inline bool weir_is_child_name(const char *name) {
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "lost+found") != 0;
}

/* Whether `name`, or a name below it, may start with `prefix`. */
static inline bool weir_may_hold_matches(const char *name, const char *prefix) {
    return weir_starts_with(name, prefix) || (weir_starts_with(prefix, name) && prefix[strlen(name)] == '/');
}

#endif
