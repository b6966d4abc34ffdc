#include "storage/backends.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

weir_status weir_storage_open(const char *location, weir_settings settings, weir_storage **out, weir_error *err) {
    (void)settings;
    *out = NULL;
    if (weir_starts_with(location, "file:///")) return weir_local_storage_open(location + strlen("file://"), out, err);
    const char *separator = strstr(location, "://");
    if (separator == NULL) return weir_local_storage_open(location, out, err);
    return weir_fail(err, WEIR_USAGE, "there is no storage for %.*s://; give a path", (int)(separator - location),
                     location);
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
