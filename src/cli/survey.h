/* survey.h: the columns of a CSV file, with the types that its first rows suggest. */
#ifndef WEIR_CLI_SURVEY_H
#define WEIR_CLI_SURVEY_H

#include <weir/record.h>

#include "base/arena.h"
#include "base/vector.h"
#include "formats/options.h"

typedef struct weir_column {
    const char *header;
    unsigned kinds; /* A bit for each weir_kind that all its values can be read as. */
    size_t values;  /* Cells that are not empty, */
    size_t numbers; /* and those that are decimals. */
    bool has_gaps;
    bool has_leading_zero;
} weir_column;

/* All-zero is empty. */
typedef struct weir_survey {
    WEIR_VECTOR(weir_column) columns; /* Those with a header of their own. */
    weir_arena arena;
} weir_survey;

weir_status weir_survey_file(const char *path, const weir_format_options *options, weir_survey *survey,
                             weir_error *err);
void weir_survey_destroy(weir_survey *survey);

static inline bool weir_column_reads_as(const weir_column *column, weir_kind kind) {
    return column->values > 0 && (column->kinds >> kind & 1) != 0;
}

static inline bool weir_column_is_mostly_numbers(const weir_column *column) {
    return column->numbers * 2 > column->values;
}

#endif
