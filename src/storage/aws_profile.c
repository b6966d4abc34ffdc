#include "storage/aws_profile.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"

const char *weir_aws_variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

const char *weir_aws_profile_value(const weir_document *profile, const char *name) {
    const char *value = weir_document_text(profile, name);
    return *value != '\0' ? value : NULL;
}

static weir_string without_prefix(weir_string text, const char *prefix) {
    size_t size = strlen(prefix);
    bool has_it = text.size >= size && memcmp(text.data, prefix, size) == 0;
    return has_it ? (weir_string){text.data + size, text.size - size} : text;
}

/* A heading is "[NAME]" or "[profile NAME]". */
static bool is_heading_of(weir_string line, const char *wanted) {
    weir_string inside;
    weir_string_split(&line, ']', &inside);
    inside = weir_string_trim(without_prefix(inside, "["));
    return weir_string_is(weir_string_trim(without_prefix(inside, "profile ")), wanted);
}

static weir_status read_section(FILE *file, const char *wanted, weir_document *profile, bool *found, weir_error *err) {
    weir_status status = WEIR_OK;
    char *text = NULL;
    size_t capacity = 0;
    for (bool inside = false; status == WEIR_OK && getline(&text, &capacity, file) >= 0;) {
        weir_string line = weir_string_trim(without_prefix(weir_text(text), "\xEF\xBB\xBF"));
        weir_string name;
        if (line.size == 0 || line.data[0] == '#' || line.data[0] == ';') continue;
        if (line.data[0] == '[') {
            inside = is_heading_of(line, wanted);
            *found |= inside;
        } else if (inside && weir_string_split(&line, '=', &name) && line.size != 0 &&
                   !weir_document_add(profile, weir_string_trim(name), weir_string_trim(line))) {
            status = weir_out_of_memory(err);
        }
    }
    free(text);
    return status;
}

weir_status weir_aws_profile_load(weir_document *profile, weir_error *err) {
    static const struct {
        const char *variable;
        const char *name;
    } files[] = {{"AWS_SHARED_CREDENTIALS_FILE", "credentials"}, {"AWS_CONFIG_FILE", "config"}};
    const char *wanted = weir_aws_variable("AWS_PROFILE");
    const char *home = weir_aws_variable("HOME");
    char paths[2][PATH_MAX];
    bool found = false;
    for (size_t i = 0; i < 2; i++) {
        const char *given = weir_aws_variable(files[i].variable);
        if (given != NULL)
            snprintf(paths[i], PATH_MAX, "%s", given);
        else
            snprintf(paths[i], PATH_MAX, "%s/.aws/%s", home != NULL ? home : "", files[i].name);
        FILE *file = fopen(paths[i], "re");
        if (file == NULL && (errno == ENOENT || errno == ENOTDIR)) continue;
        if (file == NULL) return weir_fail_errno(err, errno, "cannot read %s", paths[i]);
        weir_status status = read_section(file, wanted != NULL ? wanted : "default", profile, &found, err);
        (void)fclose(file);
        if (status != WEIR_OK) return status;
    }
    if (found || wanted == NULL) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "AWS_PROFILE names the profile '%s', which is neither in %s nor in %s", wanted,
                     paths[0], paths[1]);
}
