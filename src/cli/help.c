#include <stdio.h>

#include "base/bytes.h"
#include "cli/commands.h"
#include "cli/console.h"

enum { WIDTH = 100, OPTION_COLUMN = 32, COMMAND_COLUMN = 15, KEY_COLUMN = 6 };

/* Goes on from `column`, and starts each line at `indent`. */
static void print_wrapped(const char *text, int column, int indent) {
    if (column > 0 && column + 2 > indent) {
        putchar('\n');
        column = 0;
    }
    for (text += strspn(text, " "); *text != '\0'; text += strspn(text, " ")) {
        int size = (int)strcspn(text, " \n");
        if (size == 0 || (column > indent && column + 1 + size > WIDTH)) {
            putchar('\n');
            column = 0;
        }
        if (size > 0) column += printf("%*s%.*s", column > indent ? 1 : indent - column, "", size, text);
        text += WEIR_MAX(size, 1);
    }
    putchar('\n');
}

static void print_option(const weir_option *option) {
    int column = option->letter != '\0' ? printf("  -%c, --%s", option->letter, option->name)
                                        : printf("      --%s", option->name);
    if (option->value != NULL) column += printf(" %s", option->value);
    print_wrapped(option->help, column, OPTION_COLUMN);
}

void weir_print_command_help(const weir_command *command) {
    bool has_options = command->options->help != NULL;
    printf("Usage: weir %s%s%s%s\n\n%s.\n", command->name, has_options ? " [options]" : "",
           *command->operands != '\0' ? " " : "", command->operands, command->summary);
    if (command->details != NULL) print_wrapped(command->details, 0, 0);
    if (has_options) printf("\nOptions:\n");
    for (const weir_option *option = command->options; option->help != NULL; option++)
        if (option->name != NULL) print_option(option);
    printf("\nExamples:\n");
    weir_string rest = {command->examples, strlen(command->examples)}, line;
    while (weir_string_split(&rest, '\n', &line)) printf("  " WEIR_STRING_FORMAT "\n", WEIR_STRING_ARGS(line));
}

void weir_print_overview(const char *group) {
    if (group == NULL) printf("Weir runs stateful stream jobs, exactly once.\n\n");
    printf("Usage: weir COMMAND [options]\n\nCommands:\n");
    for (const weir_command *const *command = weir_commands; *command != NULL; command++)
        if (group == NULL || weir_command_starts_with(*command, group))
            print_wrapped((*command)->summary, printf("  %s", (*command)->name), COMMAND_COLUMN);
    printf("\n`weir COMMAND --help` gives a command's options, with examples.\n"
           "Exit status: 0 done or stopped on request; 1 failed, and a retry may help; 2 wrong usage;\n"
           "3 needs a person, as for a bad record or a refused restore.\n");
}

static void print_keys(void) {
    printf("Keys for `weir run -D KEY=VALUE` and `weir run --config FILE`:\n");
    for (const weir_option *option = weir_config_options; option->help != NULL; option++) {
        if (option->key == NULL) continue;
        printf("\n  %s=%s", option->key, option->value != NULL ? option->value : "true|false");
        if (option->name != NULL) printf("  (--%s)", option->name);
        putchar('\n');
        print_wrapped(option->help, 0, KEY_COLUMN);
    }
}

static int run_help(char *const *argv) {
    weir_error err;
    const weir_command *command = weir_command_take(&argv);
    if (command != NULL) {
        weir_print_command_help(command);
    } else if (*argv != NULL && strcmp(*argv, "keys") == 0) {
        print_keys();
    } else if (*argv != NULL && strcmp(*argv, "man") == 0) {
        weir_print_manual();
    } else {
        bool is_known = *argv == NULL;
        for (const weir_command *const *other = weir_commands; !is_known && *other != NULL; other++)
            is_known = weir_command_starts_with(*other, *argv);
        if (!is_known)
            return weir_console_finish(
                weir_fail(&err, WEIR_USAGE, "no help on '%s'; `weir help` lists the commands", *argv), &err);
        weir_print_overview(*argv);
    }
    return weir_console_finish(WEIR_OK, &err);
}

const weir_command weir_help_command = {
    .name = "help",
    .operands = "[COMMAND | keys | man]",
    .summary = "Describe a command, or the configuration keys",
    .examples = "weir help run\nweir help keys\nweir help man | man -l -",
    .options = weir_no_options,
    .run = run_help,
};
