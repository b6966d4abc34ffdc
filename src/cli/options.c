#include "cli/options.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/units.h"

weir_status weir_set_text(void *field, const char *text, weir_error *err) {
    if (*text == '\0') return weir_fail(err, WEIR_USAGE, "the value is empty");
    *(const char **)field = text;
    return WEIR_OK;
}

weir_status weir_set_switch(void *field, const char *text, weir_error *err) {
    int index;
    weir_status status = weir_choose("false|true", text, &index, err);
    *(bool *)field = index == 1;
    return status;
}

weir_status weir_set_count(void *field, const char *text, weir_error *err) {
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end != '\0' || count < 1 || count > INT32_MAX)
        return weir_fail(err, WEIR_USAGE, "'%s' is not a whole number from 1 to %d", text, INT32_MAX);
    *(uint32_t *)field = (uint32_t)count;
    return WEIR_OK;
}

weir_status weir_set_number(void *field, const char *text, weir_error *err) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(number) || number < 0)
        return weir_fail(err, WEIR_USAGE, "'%s' is not a number from 0 up", text);
    *(double *)field = number;
    return WEIR_OK;
}

weir_status weir_set_delay(void *field, const char *text, weir_error *err) {
    return weir_parse_duration(text, field, err);
}

weir_status weir_set_duration(void *field, const char *text, weir_error *err) {
    weir_status status = weir_parse_duration(text, field, err);
    if (status == WEIR_OK && *(weir_duration *)field <= 0) return weir_fail(err, WEIR_USAGE, "it must be 1ms or more");
    return status;
}

weir_status weir_set_size(void *field, const char *text, weir_error *err) {
    weir_status status = weir_parse_size(text, field, err);
    if (status == WEIR_OK && *(uint64_t *)field == 0) return weir_fail(err, WEIR_USAGE, "it must be more than 0");
    return status;
}

weir_status weir_option_apply(const weir_option *option, void *target, const char *typed, const char *text,
                              weir_error *err) {
    if (option->set == NULL || option->set((char *)target + option->offset, text, err) == WEIR_OK) return WEIR_OK;
    return weir_error_prefix(err, "%.*s", (int)strcspn(typed, "="), typed);
}

/* What follows `name` in `word`, if that is nothing or "=VALUE". */
static const char *after_name(const char *word, const char *name) {
    if (name == NULL || strncmp(word, name, strlen(name)) != 0) return NULL;
    word += strlen(name);
    return *word == '\0' || *word == '=' ? word : NULL;
}

static const weir_option *find_option(const weir_option *table, const char *word, const char **attached) {
    for (const weir_option *option = table; option->help != NULL; option++) {
        const char *rest = after_name(word, option->flink_name);
        if (rest == NULL && word[1] == '-') rest = after_name(word + 2, option->name);
        if (rest == NULL) continue;
        *attached = *rest == '=' ? rest + 1 : NULL;
        return option;
    }
    for (const weir_option *option = table; option->help != NULL; option++) {
        if (option->letter != word[1] || (word[2] != '\0' && option->value == NULL)) continue;
        *attached = word[2] != '\0' ? word + 2 : NULL;
        return option;
    }
    return NULL;
}

static weir_status refuse_unknown(const weir_option *table, const char *word, weir_error *err) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    weir_nearest nearest = {.wanted = name + strspn(name, "-")};
    for (const weir_option *option = table; option->help != NULL; option++)
        if (option->name != NULL) weir_nearest_offer(&nearest, option->name);
    if (nearest.best == NULL || nearest.distance > strlen(nearest.wanted) / 2)
        return weir_fail(err, WEIR_USAGE, "unknown option %s; --help lists the options", name);
    return weir_fail(err, WEIR_USAGE, "unknown option %s; did you mean --%s?", name, nearest.best);
}

weir_status weir_argument_next(const weir_option *table, char *const **argv, weir_argument *out, weir_error *err) {
    const char *word = *(*argv)++;
    *out = (weir_argument){.typed = word, .value = word};
    if (word[0] != '-' || word[1] == '\0') return WEIR_OK;
    const char *attached = NULL;
    out->option = find_option(table, word, &attached);
    if (out->option == NULL) return refuse_unknown(table, word, err);
    if (attached != NULL) {
        out->value = attached;
    } else if (out->option->value == NULL) {
        out->value = "true";
    } else if (**argv == NULL || strncmp(**argv, "--", 2) == 0) {
        return weir_fail(err, WEIR_USAGE, "%s needs a value: %s %s", word, word, out->option->value);
    } else {
        out->value = *(*argv)++;
    }
    return WEIR_OK;
}

weir_status weir_options_parse(const weir_option *table, void *target, char *const *argv, size_t least, size_t most,
                               weir_operands *operands, weir_error *err) {
    *operands = (weir_operands){0};
    bool options_ended = false;
    while (*argv != NULL) {
        weir_argument argument = {0};
        if (options_ended) {
            argument.value = *argv++;
        } else if (strcmp(*argv, "--") == 0) {
            options_ended = true;
            argv++;
            continue;
        } else if (weir_argument_next(table, &argv, &argument, err) != WEIR_OK) {
            return err->status;
        }
        if (argument.option != NULL) {
            if (weir_option_apply(argument.option, target, argument.typed, argument.value, err) != WEIR_OK)
                return err->status;
        } else if (operands->count < WEIR_MIN(most, WEIR_OPERANDS_MAX)) {
            operands->items[operands->count++] = argument.value;
        } else {
            return weir_fail(err, WEIR_USAGE, "unexpected argument '%s'; --help shows the usage", argument.value);
        }
    }
    if (operands->count < least) return weir_fail(err, WEIR_USAGE, "an argument is missing; --help shows the usage");
    return WEIR_OK;
}
