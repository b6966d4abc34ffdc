/* vectors.h: the cases of a vector file, and what each kind of file needs to run them. See vectors/README.md. */
#ifndef WEIR_TESTS_VECTORS_H
#define WEIR_TESTS_VECTORS_H

#include <weir/testing.h>

#include "base/arena.h"
#include "base/vector.h"

typedef WEIR_VECTOR(const char *) word_list;

typedef struct vector_line {
    int number;
    const char *text;     /* Up to " => ". */
    const char *expected; /* NULL if the line has no result. */
    word_list words;
} vector_line;

typedef struct vector_case {
    vector_line header;
    WEIR_VECTOR(vector_line) lines;
} vector_case;

/* One run of one case. */
typedef struct trial {
    const vector_case *vectors;
    const char *backend;
    uint64_t memory_bytes;
    uint64_t seed;      /* 0 for the run that is never restored. */
    bool reads_expired; /* A savepoint would remove what the case expects to see. */
    weir_test *test;
    weir_arena arena;
    word_list result; /* Of the current line. */
} trial;

/* For each line, `step` adds the words of its result. It returns false if it does not know the operation. */
typedef struct vector_format {
    const char *file;
    void (*start)(trial *run);
    bool (*step)(trial *run, const vector_line *line);
    bool (*applies)(const vector_line *line); /* NULL if all lines do. */
    bool restorable;                          /* Restores between its lines must make no difference. */
} vector_format;

const char *option_text(const trial *run, const char *name); /* "" if the case has no such option. */
int64_t option_number(const trial *run, const char *name);
bool line_is(const vector_line *line, const char *operation);
int64_t line_number_at(const vector_line *line, size_t word);

void add_word(trial *run, const char *format, ...) WEIR_PRINTF(2, 3);
/* Numbers by value, and other words as strcmp does. */
void sort_words(const char **words, size_t count);

extern const vector_format state_format, return_expired_format, timer_format, operator_state_format, key_group_format,
    window_format;

#endif
