/* tool.h: what the commands that work on snapshots share. */
#ifndef WEIR_CLI_STATE_TOOL_H
#define WEIR_CLI_STATE_TOOL_H

#include "cli/commands.h"
#include "cli/config.h"

typedef struct weir_tool {
    /* Options point at these. */
    const char *uid;
    const char *address;
    const char *format;
    const char *dialect;
    const char *flink_home;
    const char *jars;
    uint32_t top;
    bool exit_code;

    weir_operands operands;
    weir_run_config config; /* From -D and --config, and from a job with its options. */
    WEIR_VECTOR(char *) passed_on;
    weir_snapshot *snapshots[2];
    weir_buf out; /* For standard output. */
    bool has_written;
} weir_tool;

typedef struct weir_tool_spec {
    const weir_option *options;
    size_t least_operands;
    size_t most_operands;
    bool takes_job; /* What follows the operands is as for `weir run`. */
    weir_status (*run)(weir_tool *tool, weir_error *err);
} weir_tool_spec;

/* clang-format off */
#define WEIR_OPERATOR_OPTION \
    {.name = "operator", .value = "UID", .set = weir_set_text, .offset = offsetof(weir_tool, uid), \
     .help = "Only this operator."}
#define WEIR_STORAGE_OPTIONS \
    {.name = "config", .value = "FILE", .help = "Read configuration keys, such as those of S3, from a YAML file."}, \
    {.name = "define", .letter = 'D', .value = "KEY=VALUE", .help = "Set a configuration key."}
/* clang-format on */

/* Returns the exit status. */
int weir_tool_main(const weir_tool_spec *spec, char *const *argv);
/* Opens the snapshot that an operand names into `tool->snapshots`, and checks --operator against the first. */
weir_status weir_tool_open(weir_tool *tool, size_t operand, weir_error *err);
bool weir_tool_selects(const weir_tool *tool, const weir_operator_info *info);
/* Writes `tool->out` once there is enough of it. */
weir_status weir_tool_flush(weir_tool *tool, weir_error *err);
/* The operators of the job that follows the operands. */
weir_status weir_tool_declare_job(weir_tool *tool, weir_manifest **out, weir_error *err);
/* Whether it is an input or output of that job for which the command line named no place. */
bool weir_is_unplaced(const weir_operator_info *declared);

/* Fails with `status`, naming the nearest uid. */
weir_status weir_fail_no_operator(const weir_manifest *manifest, const char *uid, weir_status status, weir_error *err);

#endif
