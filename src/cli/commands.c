#include "cli/commands.h"

#include <stdio.h>

#include "base/nearest.h"
#include "cli/console.h"
#include "cli/remote.h"

/* clang-format off */
const weir_command *const weir_commands[] = {
    &weir_new_command,
    &weir_run_command,
    &weir_test_command,
    &weir_build_command,
    &weir_package_command,
    &weir_list_command,
    &weir_savepoint_command,
    &weir_checkpoint_command,
    &weir_stop_command,
    &weir_cancel_command,
    &weir_rewind_command,
    &weir_state_ls_command,
    &weir_state_get_command,
    &weir_state_dump_command,
    &weir_state_diff_command,
    &weir_state_check_command,
    &weir_state_load_command,
    &weir_state_import_flink_command,
    &weir_completion_command,
    &weir_help_command,
    NULL,
};
/* clang-format on */

const weir_option weir_no_options[] = {{0}};

bool weir_command_starts_with(const weir_command *command, const char *word) {
    size_t size = strcspn(command->name, " ");
    return strlen(word) == size && strncmp(command->name, word, size) == 0;
}

const weir_command *weir_command_take(char *const **argv) {
    char *const *words = *argv;
    for (const weir_command *const *command = weir_commands; words[0] != NULL && *command != NULL; command++) {
        if (!weir_command_starts_with(*command, words[0])) continue;
        const char *second = strchr((*command)->name, ' ');
        if (second != NULL && (words[1] == NULL || strcmp(second + 1, words[1]) != 0)) continue;
        *argv += second != NULL ? 2 : 1;
        return *command;
    }
    return NULL;
}

bool weir_asks_for_help(char *const *argv) {
    for (; *argv != NULL && strcmp(*argv, "--") != 0; argv++)
        if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0) return true;
    return false;
}

static int answer_unknown(char *const *words) {
    const char *group = NULL;
    weir_nearest nearest = {.wanted = words[0] != NULL ? words[0] : ""};
    for (const weir_command *const *command = weir_commands; *command != NULL; command++) {
        if (weir_command_starts_with(*command, nearest.wanted)) group = nearest.wanted;
        weir_nearest_offer(&nearest, (*command)->name);
    }
    const char *unknown = words[group != NULL];
    if (unknown == NULL || weir_asks_for_help(words)) {
        weir_print_overview(group);
        return unknown == NULL ? WEIR_EXIT_USAGE : WEIR_EXIT_OK;
    }
    if (group != NULL)
        weir_console_say("error: `weir %s` has no command '%s'; --help lists its commands", group, unknown);
    else if (strchr(unknown, '.') != NULL)
        weir_console_say("error: unknown command '%s'; did you mean `weir run %s`?", unknown, unknown);
    else if (nearest.distance <= strlen(unknown) / 2 + 1)
        weir_console_say("error: unknown command '%s'; did you mean `weir %s`?", unknown, nearest.best);
    else
        weir_console_say("error: unknown command '%s'; `weir help` lists the commands", unknown);
    return WEIR_EXIT_USAGE;
}

int weir_main(int argc, char **argv) {
    char *const *words = argv + (argc > 0);
    if (words[0] != NULL && (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-v") == 0)) {
        printf("weir %s\n", WEIR_VERSION);
        return WEIR_EXIT_OK;
    }
    const weir_command *command = weir_command_take(&words);
    if (command == NULL) return answer_unknown(words);
    bool is_completing = command == &weir_completion_command && words[0] != NULL && words[1] != NULL;
    if (is_completing || !weir_asks_for_help(words)) return command->run(words);
    weir_print_command_help(command);
    return WEIR_EXIT_OK;
}
