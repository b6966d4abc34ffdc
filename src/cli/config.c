#include "cli/config.h"

#include <fnmatch.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/nearest.h"
#include "cli/config_file.h"
#include "cli/options.h"

static bool has_key(const weir_option *option, const char *key) {
    for (size_t i = 0; i < WEIR_LENGTH(option->former_keys); i++)
        if (option->former_keys[i] != NULL && strcmp(option->former_keys[i], key) == 0) return true;
    return option->key != NULL && fnmatch(option->key, key, 0) == 0;
}

static weir_status apply(weir_run_config *config, const weir_option *option, const char *typed, const char *value,
                         weir_error *err) {
    if (weir_option_apply(option, config, typed, value, err) != WEIR_OK) return err->status;
    if (option->key == NULL) return WEIR_OK;
    weir_setting setting = {strchr(option->key, '*') != NULL ? typed : option->key, value};
    return weir_vector_push(&config->settings, setting) ? WEIR_OK : weir_out_of_memory(err);
}

/* Messages leave out the value of an unknown key, as it may be a secret. */
static weir_status set_key(void *context, const char *key, const char *value, weir_error *err) {
    weir_run_config *config = context;
    weir_nearest nearest = {.wanted = key};
    for (const weir_option *option = weir_config_options; option->help != NULL; option++) {
        if (has_key(option, key)) return apply(config, option, key, value, err);
        if (option->key != NULL) weir_nearest_offer(&nearest, option->key);
    }
    enum { SLIP = 2 };
    if (nearest.distance > SLIP && weir_is_ignored_flink_key(key))
        return weir_vector_push(&config->ignored, key) ? WEIR_OK : weir_out_of_memory(err);
    if (nearest.distance > strlen(key) / 3)
        return weir_fail(err, WEIR_USAGE, "unknown configuration key '%s'; `weir help keys` lists the keys", key);
    return weir_fail(err, WEIR_USAGE, "unknown configuration key '%s'; did you mean '%s'?", key, nearest.best);
}

static weir_status define(weir_run_config *config, const char *text, weir_error *err) {
    const char *equals = strchr(text, '=');
    if (equals == NULL) return weir_fail(err, WEIR_USAGE, "-D takes KEY=VALUE, with no space around the '='");
    const char *key = weir_arena_text(&config->arena, (weir_string){text, (size_t)(equals - text)});
    return key != NULL ? set_key(config, key, equals + 1, err) : weir_out_of_memory(err);
}

static bool is_named(const weir_argument *argument, const char *name) {
    return argument->option != NULL && strcmp(argument->option->name, name) == 0;
}

static weir_status take_file(weir_run_config *config, const weir_argument *argument, weir_error *err) {
    if (!is_named(argument, "config")) return WEIR_OK;
    return weir_config_file_read(argument->value, &config->arena, set_key, config, err);
}

static weir_status take_argument(weir_run_config *config, const weir_argument *argument, weir_error *err) {
    if (is_named(argument, "define")) return define(config, argument->value, err);
    if (argument->option != NULL) return apply(config, argument->option, argument->typed, argument->value, err);
    if (config->job_path != NULL)
        return weir_fail(
            err, WEIR_USAGE,
            "unexpected argument '%s'; input goes after --input (a file, or a directory of files), and the "
            "job's own arguments after --",
            argument->value);
    config->job_path = argument->value;
    return WEIR_OK;
}

static weir_status take_all(weir_run_config *config, char *const *argv,
                            weir_status (*take)(weir_run_config *, const weir_argument *, weir_error *),
                            weir_error *err) {
    while (*argv != NULL && strcmp(*argv, "--") != 0) {
        weir_argument argument;
        if (weir_argument_next(weir_config_options, &argv, &argument, err) != WEIR_OK) return err->status;
        if (take(config, &argument, err) != WEIR_OK) return err->status;
    }
    config->run.arguments = *argv != NULL ? argv + 1 : argv;
    return WEIR_OK;
}

static weir_settings settings_of(const weir_setting_list *list) {
    return (weir_settings){list->items, list->count};
}

weir_status weir_config_parse(weir_run_config *config, char *const *argv, weir_error *err) {
    *config = (weir_run_config){
        .run = {.parallelism = 1, .checkpoint_interval = WEIR_SECONDS(10), .checkpoints_retained = 1},
        .restart = weir_restart_defaults(),
    };
    if (take_all(config, argv, take_file, err) != WEIR_OK || take_all(config, argv, take_argument, err) != WEIR_OK)
        return err->status;
    config->run.inputs = settings_of(&config->inputs);
    config->run.outputs = settings_of(&config->outputs);
    config->run.io.skip_files = settings_of(&config->skip_files);
    config->run.io.new_files = settings_of(&config->new_files);
    config->run.io.format.columns = settings_of(&config->columns);
    config->run.io.settings = settings_of(&config->settings);
    if (config->log_file != NULL && !config->run.detached)
        return weir_fail(err, WEIR_USAGE, "--log-file is for a detached job; add -d, or redirect standard error");
    if (config->run.checkpoints_in_memory && config->run.checkpoint_dir != NULL)
        return weir_fail(err, WEIR_USAGE,
                         "checkpoints cannot go both to memory and to a directory; to keep them, leave out "
                         "--checkpoint-storage memory (or Flink's 'jobmanager')");
    return WEIR_OK;
}

void weir_config_destroy(weir_run_config *config) {
    free(config->ignored.items);
    free(config->inputs.items);
    free(config->outputs.items);
    free(config->columns.items);
    free(config->skip_files.items);
    free(config->new_files.items);
    free(config->settings.items);
    weir_arena_destroy(&config->arena);
}
