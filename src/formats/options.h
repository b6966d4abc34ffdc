/* options.h: what the user said about formats. All-zero is the default. */
#ifndef WEIR_FORMATS_OPTIONS_H
#define WEIR_FORMATS_OPTIONS_H

#include <stdbool.h>
#include <weir/error.h>

#include "base/settings.h"

typedef enum weir_format_kind { WEIR_FORMAT_AUTO, WEIR_FORMAT_CSV, WEIR_FORMAT_JSONL } weir_format_kind;

/* The texts are as the user typed them, or NULL. They are checked when a format is made. */
typedef struct weir_format_options {
    weir_format_kind input;
    weir_format_kind output;
    weir_settings columns;    /* FIELD=HEADER, or INPUT.FIELD=HEADER when a job has several inputs. */
    const char *delimiter;    /* Of CSV input: one character, "tab" or "spaces". */
    const char *decimal_mark; /* "point" or "comma". */
    const char *date_order;   /* "dmy" or "mdy". */
    const char *epoch_unit;   /* "s", "ms", "us" or "ns". */
    const char *time_zone;    /* Of times that name none: "Europe/Paris". */
    const char *encoding;     /* Of input, as iconv names it. */
    const char *dialect;      /* Of CSV output: "exact" or "excel". */
    bool zone_is_required;    /* The job has calendar windows, so a time with no zone is not taken for UTC. */
    bool non_finite;          /* Reads and writes NaN and the infinities, as a tool that shows state must. */
    struct weir_marks *marks; /* Where readers note the decimal marks that they meet, or NULL. */
} weir_format_options;

/* "csv" or "jsonl". Fails with WEIR_USAGE. */
weir_status weir_format_named(const char *name, weir_format_kind *out, weir_error *err);
/* By the ending, also before .gz or .zst. WEIR_FORMAT_AUTO if that says nothing. */
weir_format_kind weir_format_of_path(const char *path);
/* "csv" or "jsonl". */
const char *weir_format_extension(weir_format_kind kind);

/* Like weir_choose, but it counts from 1, and gives 0 if `text` is NULL. */
weir_status weir_format_choice(const char *option, const char *choices, const char *text, int *out, weir_error *err);

#endif
