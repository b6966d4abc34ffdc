/* commands.h: the table of commands, from which help, completion and the manual page are made. */
#ifndef WEIR_CLI_COMMANDS_H
#define WEIR_CLI_COMMANDS_H

#include "cli/options.h"

typedef struct weir_command {
    const char *name;     /* One word, or two: "state ls". */
    const char *operands; /* As the usage line shows them. Completion offers jobs for one that starts with "ID". */
    const char *summary;
    const char *details;  /* May be NULL. Lines are wrapped. */
    const char *examples; /* One a line. */
    const weir_option *options;
    /* `argv` follows the name, and holds no --help. Returns the exit status. */
    int (*run)(char *const *argv);
} weir_command;

/* Ends with NULL. */
extern const weir_command *const weir_commands[];
extern const weir_option weir_no_options[];

/* Takes the command's name from `*argv`. NULL, and takes nothing, if there is no such command. */
const weir_command *weir_command_take(char *const **argv);
/* Whether `word` is the first of the words of the command's name. */
bool weir_command_starts_with(const weir_command *command, const char *word);
bool weir_asks_for_help(char *const *argv);

void weir_print_command_help(const weir_command *command);
/* Of all commands, or of those whose names start with the word `group`. */
void weir_print_overview(const char *group);
void weir_print_manual(void);

extern const weir_command weir_run_command, weir_build_command, weir_package_command, weir_new_command,
    weir_test_command, weir_completion_command, weir_help_command;
extern const weir_command weir_rewind_command, weir_state_ls_command, weir_state_get_command, weir_state_dump_command,
    weir_state_diff_command, weir_state_check_command, weir_state_load_command, weir_state_import_flink_command;

/* The `weir` program. It lives in the library, beside the functions that jobs call. */
WEIR_API int weir_main(int argc, char **argv);

#endif
