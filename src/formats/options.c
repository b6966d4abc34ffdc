#include "formats/options.h"

#include <strings.h>

#include "base/choice.h"
#include "base/error.h"

weir_status weir_format_choice(const char *option, const char *choices, const char *text, int *out, weir_error *err) {
    *out = 0;
    if (text == NULL) return WEIR_OK;
    if (weir_choose(choices, text, out, err) != WEIR_OK) return weir_error_prefix(err, "%s", option);
    ++*out;
    return WEIR_OK;
}

weir_status weir_format_named(const char *name, weir_format_kind *out, weir_error *err) {
    int index;
    weir_status status = weir_choose("csv|jsonl", name, &index, err);
    *out = index == 0 ? WEIR_FORMAT_CSV : WEIR_FORMAT_JSONL;
    return status;
}

static bool drop_ending(const char *path, size_t *size, const char *ending) {
    size_t length = strlen(ending);
    if (*size < length || strncasecmp(path + *size - length, ending, length) != 0) return false;
    *size -= length;
    return true;
}

weir_format_kind weir_format_of_path(const char *path) {
    size_t size = strlen(path);
    if (!drop_ending(path, &size, ".gz")) drop_ending(path, &size, ".zst");
    if (drop_ending(path, &size, ".csv") || drop_ending(path, &size, ".tsv")) return WEIR_FORMAT_CSV;
    if (drop_ending(path, &size, ".jsonl") || drop_ending(path, &size, ".ndjson") || drop_ending(path, &size, ".json"))
        return WEIR_FORMAT_JSONL;
    return WEIR_FORMAT_AUTO;
}

const char *weir_format_extension(weir_format_kind kind) {
    return kind == WEIR_FORMAT_JSONL ? "jsonl" : "csv";
}
