#include "connectors/location.h"

#include "base/error.h"
#include "connectors/endpoint.h"
#include "connectors/input/listing.h"

weir_status weir_resolve_location(const char *location, bool keep_last, weir_arena *arena, const char **out,
                                  weir_error *err) {
    location = weir_without_file_scheme(location);
    weir_string whole = weir_text(location);
    while (whole.size > 1 && location[whole.size - 1] == '/') whole.size--;
    *out = weir_arena_text(arena, whole);
    if (*out == NULL) return weir_out_of_memory(err);
    if (weir_is_uri(location)) return WEIR_OK;

    const char *last = keep_last ? weir_last_part(*out) : "";
    const char *above = keep_last ? weir_arena_printf(arena, "%.*s.", (int)(last - *out), *out) : *out;
    weir_storage *storage = NULL;
    weir_status status = above != NULL ? weir_local_storage_open(above, &storage, err) : weir_out_of_memory(err);
    if (status != WEIR_OK) return status == WEIR_IO ? weir_fail(err, WEIR_USAGE, "%s", err->message) : status;
    bool needs_slash = keep_last && strcmp(storage->location, "/") != 0;
    *out = weir_arena_printf(arena, "%s%s%s", storage->location, needs_slash ? "/" : "", last);
    weir_storage_free(storage);
    return *out != NULL ? WEIR_OK : weir_out_of_memory(err);
}

/* What follows `directory` in `path`: "" if they are the same, and NULL if `path` is not inside it. */
static const char *below(const char *directory, const char *path) {
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    if (strncmp(path, directory, length) != 0) return NULL;
    return path[length] == '/' ? path + length + 1 : path[length] == '\0' ? "" : NULL;
}

static weir_status check_apart(const char *input, const char *written, weir_arena *arena, weir_error *err) {
    weir_selection selection;
    const char *root = NULL;
    const char *place = NULL;
    weir_status status = weir_selection_init(&selection, weir_without_file_scheme(input), err);
    if (status == WEIR_OK)
        status = weir_resolve_location(*selection.root ? selection.root : ".", false, arena, &root, err);
    if (status == WEIR_OK) status = weir_resolve_location(written, false, arena, &place, err);
    const char *name = status == WEIR_OK ? below(root, place) : NULL;
    if (name == NULL) return status;

    const char *part = weir_arena_printf(arena, "%s%spart-0000000001-000.csv", name, *name != '\0' ? "/" : "");
    if (part == NULL) return weir_out_of_memory(err);
    if (!weir_selects(&selection, part) && (*name == '\0' || !weir_selects(&selection, name))) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE,
                     "the job writes %s, and --input %s would read that back; write somewhere else, or narrow the "
                     "input with a quoted pattern such as 'orders-*.csv'",
                     written, input);
}

weir_status weir_check_apart(const char *input, const char *written, weir_error *err) {
    if (strcmp(input, "-") == 0 || strcmp(written, "-") == 0 || weir_starts_with(written, "/dev/std") ||
        weir_starts_with(input, "kafka://"))
        return WEIR_OK;
    weir_arena arena = {0};
    weir_status status = check_apart(input, written, &arena, err);
    weir_arena_destroy(&arena);
    return status;
}
