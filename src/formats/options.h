/* options.h: what the user said about formats. All-zero is the default. */
#ifndef WEIR_FORMATS_OPTIONS_H
#define WEIR_FORMATS_OPTIONS_H

#include "base/settings.h"

typedef enum weir_format_kind { WEIR_FORMAT_AUTO, WEIR_FORMAT_CSV, WEIR_FORMAT_JSONL } weir_format_kind;

typedef struct weir_format_options {
    weir_format_kind input;
    weir_format_kind output;
    weir_settings columns; /* FIELD=HEADER, or INPUT.FIELD=HEADER when a job has several inputs. */
} weir_format_options;

#endif
