/* options.h: tables of options. One row gives an option's parsing, its configuration key, its help and its completion.
 */
#ifndef WEIR_CLI_OPTIONS_H
#define WEIR_CLI_OPTIONS_H

#include <weir/buffer.h>
#include <weir/error.h>

#include "base/choice.h"

/* Parses `text` into a field. The message of a failure says what was expected. */
typedef weir_status weir_option_setter(void *field, const char *text, weir_error *err);

/* A table ends with a row that has no `help`. */
typedef struct weir_option {
    const char *name; /* Without dashes, or NULL if it has only a key. */
    char letter;
    const char *flink_name; /* Another spelling, with its dashes. */
    const char *value;      /* "DIR", "N" or "a|b", or NULL for a switch. */
    const char *key;        /* For -D and --config. One that ends with '*' stands for all that start like it. */
    const char *former_keys[2];
    weir_option_setter *set; /* NULL for a key that lower layers read from their settings. */
    size_t offset;           /* Of the field. */
    const char *help;
} weir_option;

weir_option_setter weir_set_text;     /* const char *, not empty */
weir_option_setter weir_set_switch;   /* bool */
weir_option_setter weir_set_count;    /* uint32_t, from 1 */
weir_option_setter weir_set_number;   /* double, from 0 */
weir_option_setter weir_set_duration; /* weir_duration, above 0 */
weir_option_setter weir_set_delay;    /* weir_duration, from 0 */
weir_option_setter weir_set_size;     /* uint64_t, above 0 */

/* Sets the option's field of `target`. A failure names the option as `typed`. */
weir_status weir_option_apply(const weir_option *option, void *target, const char *typed, const char *text,
                              weir_error *err);

/* An option with its value, or an operand. */
typedef struct weir_argument {
    const weir_option *option;
    const char *typed;
    const char *value;
} weir_argument;

/* Takes one argument from `*argv`, which must not be at its end. Unlike getopt_long it keeps no global state, takes
 * Flink's `-full`, and accepts no abbreviations, which a new option would break. */
weir_status weir_argument_next(const weir_option *table, char *const **argv, weir_argument *out, weir_error *err);

enum { WEIR_OPERANDS_MAX = 8 };

typedef struct weir_operands {
    const char *items[WEIR_OPERANDS_MAX]; /* NULL past `count`. */
    size_t count;
} weir_operands;

/* Applies all of `argv` to `target`, and insists on `least` to `most` operands. */
weir_status weir_options_parse(const weir_option *table, void *target, char *const *argv, size_t least, size_t most,
                               weir_operands *operands, weir_error *err);

/* Of `weir run`. They set the fields of a weir_run_config. */
extern const weir_option weir_config_options[];
/* Whether Flink has `key`, though it means nothing here. */
bool weir_is_ignored_flink_key(const char *key);

#endif
