#include "graph/arguments.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/units.h"
#include "record/text.h"

typedef struct weir_argument {
    const char *name;
    const char *value;
    struct weir_argument *earlier;
} weir_argument;

static void remember(weir_job *job, weir_argument **list, weir_string name, const char *value) {
    weir_argument *argument = weir_job_alloc(job, sizeof *argument + name.size + 1);
    if (argument == NULL) return;
    *argument = (weir_argument){memcpy(argument + 1, name.data, name.size), value, *list};
    *list = argument;
}

static const weir_argument *find(const weir_argument *list, const char *name) {
    while (list != NULL && strcmp(list->name, name) != 0) list = list->earlier;
    return list;
}

static bool is_name(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

void weir_arguments_parse(weir_job *job, char *const *arguments) {
    for (; arguments != NULL && *arguments != NULL; arguments++) {
        if (!is_name(*arguments)) {
            weir_job_fail(job, (weir_site){0}, "job argument '%s' has no name; write it as --NAME VALUE", *arguments);
            return;
        }
        const char *name = *arguments + 2, *end = strchrnul(name, '='), *value = "true";
        if (*end == '=')
            value = end + 1;
        else if (arguments[1] != NULL && !is_name(arguments[1]))
            value = *++arguments;
        remember(job, &job->arguments, (weir_string){name, (size_t)(end - name)}, value);
    }
}

void weir_arguments_check_used(weir_job *job) {
    for (const weir_argument *given = job->arguments; given != NULL; given = given->earlier) {
        if (find(job->parameters, given->name) != NULL) continue;
        weir_nearest nearest = {.wanted = given->name};
        for (const weir_argument *asked = job->parameters; asked != NULL; asked = asked->earlier)
            weir_nearest_offer(&nearest, asked->name);
        if (nearest.best != NULL)
            weir_job_fail(job, (weir_site){0}, "the job has no argument --%s; the nearest is --%s", given->name,
                          nearest.best);
        else
            weir_job_fail(job, (weir_site){0},
                          "the job takes no arguments, and was given --%s; Weir's own options go before the --",
                          given->name);
    }
}

static const char *text_of(weir_job *job, const char *name, const char *fallback, weir_site site) {
    remember(job, &job->parameters, weir_text(name), NULL);
    const weir_argument *given = find(job->arguments, name);
    if (given != NULL) return given->value;
    if (fallback == NULL)
        weir_job_fail(job, site, "the job needs an argument; add `-- --%s VALUE` to the command", name);
    return fallback;
}

void *weir_job_param(weir_job *job, const char *name, const weir_type *type, const char *fallback, void *value,
                     weir_site site) {
    const char *text = text_of(job, name, fallback, site);
    weir_error problem;
    if (text != NULL && weir_value_parse(type, weir_text(text), value, &problem) != WEIR_OK)
        weir_job_fail(job, site, "argument --%s: %s", name, problem.message);
    return value;
}

weir_duration weir_job_param_duration(weir_job *job, const char *name, const char *fallback, weir_site site) {
    const char *text = text_of(job, name, fallback, site);
    weir_duration duration = 0;
    weir_error problem;
    if (text != NULL && weir_parse_duration(text, &duration, &problem) != WEIR_OK)
        weir_job_fail(job, site, "argument --%s: %s", name, problem.message);
    return duration;
}
