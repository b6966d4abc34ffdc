/* A shell's script only passes the words back to `weir completion --words`, so completion follows the tables. */
#include <stdio.h>

#include "cli/console.h"
#include "cli/remote.h"

static const char *const scripts[] = {
    "_weir() {\n"
    "    mapfile -t COMPREPLY < <(\"$1\" completion --words \"${COMP_WORDS[@]:1:COMP_CWORD}\" 2>/dev/null)\n"
    "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace\n"
    "}\n"
    "complete -o default -F _weir weir\n",

    "#compdef weir\n"
    "_weir() {\n"
    "    local -a found=(${(f)\"$($words[1] completion --words \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"})\n"
    "    if [[ $found[1] == *= ]]; then compadd -S '' -a found; elif (($#found)); then compadd -a found; else _files; "
    "fi\n"
    "}\n"
    "if [[ $funcstack[1] == _weir ]]; then _weir; else compdef _weir weir; fi\n",

    "function __weir_words\n"
    "    set -l typed (commandline -ct)\n"
    "    weir completion --words (commandline -opc)[2..] \"$typed\" 2>/dev/null\n"
    "end\n"
    "complete -c weir -f -n '__weir_words | string length -q' -a '(__weir_words)'\n",
};

/* A shell puts a candidate on the command line as it is, so only plain ones are offered. */
static void offer(const char *typed, const char *prefix, weir_string word, const char *suffix) {
    weir_path candidate = weir_path_of("%s" WEIR_STRING_FORMAT "%s", prefix, WEIR_STRING_ARGS(word), suffix);
    size_t plain = strspn(candidate.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.=");
    if (candidate.text[plain] == '\0' && strncmp(candidate.text, typed, strlen(typed)) == 0) puts(candidate.text);
}

static void offer_choices(const char *typed, const char *choices) {
    weir_string rest = weir_text(choices), choice;
    while (strchr(choices, '|') != NULL && weir_string_split(&rest, '|', &choice)) offer(typed, "", choice, "");
}

static void offer_commands(const char *typed, const char *group) {
    weir_string last = {0};
    for (const weir_command *const *command = weir_commands; *command != NULL; command++) {
        weir_string second = weir_text((*command)->name), first;
        weir_string_split(&second, ' ', &first);
        if (group == NULL && !weir_string_equal(first, last)) offer(typed, "", first, "");
        if (group != NULL && weir_string_is(first, group) && second.data != NULL) offer(typed, "", second, "");
        last = first;
    }
}

static void offer_jobs(const char *typed) {
    weir_client client;
    weir_error err;
    if (weir_client_init(&client, NULL, &(weir_logger){0}, &err) == WEIR_OK)
        for (size_t i = 0; i < client.jobs.count; i++) {
            offer(typed, "", weir_text(weir_document_text(&client.jobs.items[i].overview, "name")), "");
            offer(typed, "", weir_text(weir_document_text(&client.jobs.items[i].overview, "jid")), "");
        }
    weir_client_destroy(&client);
}

static void offer_values(const char *typed, const weir_option *option) {
    offer_choices(typed, option->value);
    for (const weir_option *each = weir_config_options; option->letter == 'D' && each->help != NULL; each++)
        if (each->key != NULL) offer(typed, "", weir_text(each->key), "=");
}

/* `words` end with the one that is being typed. Offering nothing lets the shell offer files. */
static void offer_arguments(const weir_command *command, char *const *words) {
    size_t operands = 0;
    weir_argument argument;
    weir_error err;
    while (words[1] != NULL) {
        if (weir_argument_next(command->options, &words, &argument, &err) != WEIR_OK) return;
        if (words[0] == NULL) {
            offer_values(argument.value, argument.option);
            return;
        }
        operands += argument.option == NULL;
    }
    const char *typed = words[0];
    if (typed[0] == '-') {
        for (const weir_option *option = command->options; option->help != NULL; option++)
            if (option->name != NULL) offer(typed, "--", weir_text(option->name), "");
    } else if (operands == 0 && command == &weir_help_command) {
        offer_commands(typed, NULL);
        offer(typed, "", weir_text("keys"), "");
    } else if (operands == 0 && strncmp(command->operands, "ID", 2) == 0) {
        offer_jobs(typed);
    } else if (operands == 0) {
        offer_choices(typed, command->operands);
    }
}

static void complete(char *const *words) {
    char *const *rest = words;
    const weir_command *command = weir_command_take(&rest);
    if (command != NULL && *rest != NULL)
        offer_arguments(command, rest);
    else if (words[1] == NULL)
        offer_commands(words[0], NULL);
    else if (words[2] == NULL)
        offer_commands(words[1], words[0]);
}

static int run_completion(char *const *argv) {
    if (argv[0] != NULL && strcmp(argv[0], "--words") == 0) {
        if (argv[1] != NULL) complete(argv + 1);
        return WEIR_EXIT_OK;
    }
    weir_operands operands;
    weir_error err;
    int shell = 0;
    weir_status status = weir_options_parse(weir_no_options, NULL, argv, 1, 1, &operands, &err);
    if (status == WEIR_OK) status = weir_choose(weir_completion_command.operands, operands.items[0], &shell, &err);
    if (status == WEIR_OK) fputs(scripts[shell], stdout);
    return weir_console_finish(status, &err);
}

const weir_command weir_completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "Print a shell's completion script",
    .details = "It completes commands, options, configuration keys and running jobs. An installed Weir has it already.",
    .examples = "source <(weir completion bash)",
    .options = weir_no_options,
    .run = run_completion,
};
