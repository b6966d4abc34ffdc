/* The manual page, in roff. */
#include <stdio.h>

#include "cli/commands.h"

static void print_escaped(const char *text) {
    for (const char *c = text; *c != '\0'; c++) {
        if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\'')) fputs("\\&", stdout);
        if (strchr("\\-`", *c) != NULL)
            fputs(*c == '\\' ? "\\e" : *c == '-' ? "\\-" : "\\(ga", stdout);
        else
            putchar(*c);
    }
}

static void print_line(const char *markup, const char *text, const char *ending) {
    fputs(markup, stdout);
    print_escaped(text);
    printf("%s\n", ending);
}

static void print_item(const char *dashes, const char *name, const weir_option *option) {
    printf(".TP\n\\fB");
    if (*dashes != '\0' && option->letter != '\0') printf("\\-%c, ", option->letter);
    fputs(dashes, stdout);
    print_escaped(name);
    print_line("\\fI ", option->value != NULL ? option->value : "", "\\fR");
    print_line("", option->help, "");
}

static void print_command(const weir_command *command) {
    print_line(".SS \"weir ", command->name, "\"");
    printf("\\fBweir %s\\fR%s", command->name, command->options->help != NULL ? " [options]" : "");
    print_line(" ", command->operands, "");
    print_line(".PP\n", command->summary, ".");
    if (command->details != NULL) print_line("", command->details, "");
    for (const weir_option *option = command->options; option->help != NULL; option++)
        if (option->name != NULL) print_item("\\-\\-", option->name, option);
    print_line(".PP\n.EX\n", command->examples, "\n.EE");
}

void weir_print_manual(void) {
    puts(".TH WEIR 1 \"\" \"Weir " WEIR_VERSION "\"\n.ad l\n.nh\n"
         ".SH NAME\nweir \\- run stateful stream jobs, exactly once\n"
         ".SH SYNOPSIS\n\\fBweir\\fR \\fICOMMAND\\fR [options]\n"
         ".SH DESCRIPTION\nA job is one C file that keeps state for each key of a stream. With a checkpoint directory, "
         "each record counts once in state and in committed output, whatever crashes. Messages go to standard error.\n"
         ".SH COMMANDS");
    for (const weir_command *const *command = weir_commands; *command != NULL; command++) print_command(*command);
    puts(".SH CONFIGURATION KEYS\nFor \\fBweir run \\-D\\fR and \\fB\\-\\-config\\fR.");
    for (const weir_option *option = weir_config_options; option->help != NULL; option++)
        if (option->key != NULL) print_item("", option->key, option);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.BR CC \", \" WEIR_CFLAGS\nThe compiler for jobs, and more arguments for it.\n"
         ".TP\n.B WEIR_CACHE_DIR\nWhere compiled jobs are kept. Default: ~/.cache/weir.\n"
         ".TP\n.B WEIR_RUNTIME_DIR\nWhere running jobs have their sockets. Default: /tmp/weir\\-UID.\n"
         ".TP\n.B WEIR_TOKEN\nThe token for \\-\\-listen and \\-m.\n"
         ".SH EXIT STATUS\n"
         ".TP\n0\nDone, or stopped on request.\n.TP\n1\nFailed, and a retry may help.\n.TP\n2\nWrong usage.\n"
         ".TP\n3\nNeeds a person, as for a bad record or a refused restore.\n"
         ".SH SEE ALSO\nThe manual and the examples in share/doc/weir.");
}
