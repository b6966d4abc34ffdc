#include "storage/backends.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

static weir_uri split_uri(const char *location, const char *separator) {
    const char *authority = separator + strlen("://");
    size_t authority_size = strcspn(authority, "/");
    const char *path = authority + authority_size;
    weir_uri uri = {
        {location, (size_t)(separator - location)}, {authority, authority_size}, weir_text(path + strspn(path, "/"))};
    while (uri.path.size > 0 && uri.path.data[uri.path.size - 1] == '/') uri.path.size--;
    return uri;
}

static weir_status refuse_hdfs_rpc(const weir_uri *uri, weir_error *err) {
    const char *at = memrchr(uri->authority.data, '@', uri->authority.size);
    const char *start = at != NULL ? at + 1 : uri->authority.data;
    weir_string host = {start, strcspn(start, ":/")};
    if (host.size == 0) host = weir_text("NAMENODE");
    return weir_fail(err, WEIR_USAGE,
                     "Weir reaches HDFS through WebHDFS, not hdfs://; write webhdfs://%.*s:9870/%.*s, with "
                     "the NameNode's HTTP port, or swebhdfs:// with its HTTPS port",
                     WEIR_STRING_ARGS(host), WEIR_STRING_ARGS(uri->path));
}

weir_status weir_storage_open(const char *location, weir_settings settings, weir_storage **out, weir_error *err) {
    *out = NULL;
    if (weir_starts_with(location, "file:///")) return weir_local_storage_open(location + strlen("file://"), out, err);
    const char *separator = strstr(location, "://");
    if (separator == NULL)
        return weir_local_storage_open(location + (weir_starts_with(location, "file:/") ? strlen("file:") : 0), out,
                                       err);
    weir_uri uri = split_uri(location, separator);
    /* Flink has a scheme for each of its two S3 clients. */
    if (weir_string_is(uri.scheme, "s3") || weir_string_is(uri.scheme, "s3a") || weir_string_is(uri.scheme, "s3p"))
        return weir_s3_storage_open(&uri, settings, out, err);
    if (weir_string_is(uri.scheme, "webhdfs") || weir_string_is(uri.scheme, "swebhdfs"))
        return weir_webhdfs_storage_open(&uri, settings, out, err);
    if (weir_string_is(uri.scheme, "hdfs")) return refuse_hdfs_rpc(&uri, err);
    return weir_fail(err, WEIR_USAGE,
                     "there is no storage for this %.*s:// location; give a path, file:///PATH, s3://BUCKET/PATH or "
                     "webhdfs://HOST:PORT/PATH",
                     WEIR_STRING_ARGS(uri.scheme));
}

void weir_storage_free(weir_storage *storage) {
    if (storage != NULL) storage->ops->free(storage);
}

weir_status weir_storage_put(weir_storage *storage, const char *name, weir_bytes bytes, weir_error *err) {
    weir_upload *upload = NULL;
    weir_status status = storage->ops->create(storage, name, &upload, err);
    if (status != WEIR_OK) return status;
    status = upload->write(upload, bytes, err);
    if (status == WEIR_OK) return upload->finish(upload, err);
    upload->abandon(upload);
    return status;
}

weir_status weir_storage_get(weir_storage *storage, const char *name, weir_buf *out, weir_error *err) {
    return storage->ops->read(storage, name, 0, UINT64_MAX, out, err);
}

weir_token weir_token_new(void) {
    uint64_t random[2];
    arc4random_buf(random, sizeof random);
    weir_token token;
    snprintf(token.text, sizeof token.text, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return token;
}

weir_holder weir_this_holder(void) {
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    weir_holder holder;
    snprintf(holder.text, sizeof holder.text, "process %d on %s", (int)getpid(), host);
    return holder;
}
