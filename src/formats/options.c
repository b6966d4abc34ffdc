#include "formats/options.h"

#include <strings.h>

weir_status weir_format_choice(const char *option, const char *text, const char *const *names, int *out,
                               weir_error *err) {
    *out = 0;
    if (text == NULL) return WEIR_OK;
    for (int i = 0; names[i] != NULL; i++) {
        *out = i + 1;
        if (strcasecmp(text, names[i]) == 0) return WEIR_OK;
    }
    weir_fail(err, WEIR_USAGE, "%s cannot be '%s'; it is %s", option, text, names[0]);
    for (int i = 1; names[i] != NULL; i++)
        weir_fail(err, WEIR_USAGE, "%s%s%s", err->message, names[i + 1] != NULL ? ", " : " or ", names[i]);
    return WEIR_USAGE;
}

weir_status weir_format_named(const char *name, weir_format_kind *out, weir_error *err) {
    int kind;
    weir_status status =
        weir_format_choice("the format", name, (const char *const[]){"csv", "jsonl", NULL}, &kind, err);
    if (status == WEIR_OK) *out = (weir_format_kind)kind;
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
