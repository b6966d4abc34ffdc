/* location.h: what --input and --output name, as paths. */
#ifndef WEIR_CONNECTORS_LOCATION_H
#define WEIR_CONNECTORS_LOCATION_H

#include "base/arena.h"
#include "storage/backends.h"

static inline const char *weir_without_file_scheme(const char *location) {
    return weir_starts_with(location, "file:///") ? location + strlen("file://") : location;
}

static inline bool weir_is_uri(const char *location) {
    return strstr(location, "://") != NULL;
}

/* One spelling for a place, whether or not it exists: absolute, with links resolved, and with no last slash. With
 * `keep_last`, its last part stays as it is, so that a link there may be pointed elsewhere. */
weir_status weir_resolve_location(const char *location, bool keep_last, weir_arena *arena, const char **out,
                                  weir_error *err);

#endif
