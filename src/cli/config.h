/* config.h: what `weir run` is told by its options, by -D and by a configuration file.
 * Parsing prints nothing and changes nothing outside, so any host of a job can use it. */
#ifndef WEIR_CLI_CONFIG_H
#define WEIR_CLI_CONFIG_H

#include "base/vector.h"
#include "cli/restart.h"
#include "runtime/run.h"

typedef WEIR_VECTOR(weir_setting) weir_setting_list;

typedef struct weir_run_config {
    weir_run_options run; /* All but `job`, `code_hash` and `logger`. `io.settings` has every key that was set. */
    const char *job_path; /* NULL if none was given. */
    weir_restart_policy restart;
    const char *savepoint_dir;
    const char *target;
    const char *listen;
    const char *token_file;
    const char *report;
    const char *log_file;
    bool logs_json;
    bool quiet;
    WEIR_VECTOR(const char *) ignored; /* Flink's keys that were given, and have no meaning here. */

    /* What `run` points to. */
    weir_setting_list inputs;
    weir_setting_list outputs;
    weir_setting_list columns;
    weir_setting_list skip_files;
    weir_setting_list new_files;
    weir_setting_list settings;
    weir_arena arena;
} weir_run_config;

/* `argv` holds what follows `weir run`, ends with NULL, and outlives `config`. The command line wins over --config.
 * Fails with WEIR_USAGE. Destroy `config` either way. */
weir_status weir_config_parse(weir_run_config *config, char *const *argv, weir_error *err);
void weir_config_destroy(weir_run_config *config);

#endif
