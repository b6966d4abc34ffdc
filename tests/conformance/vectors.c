#include "vectors.h"

const char *option_text(const trial *run, const char *name) {
    const word_list *words = &run->vectors->header.words;
    size_t length = strlen(name);
    for (size_t i = 2; i < words->count; i++)
        if (strncmp(words->items[i], name, length) == 0 && words->items[i][length] == '=')
            return words->items[i] + length + 1;
    return "";
}

int64_t option_number(const trial *run, const char *name) {
    return strtoll(option_text(run, name), NULL, 10);
}

bool line_is(const vector_line *line, const char *operation) {
    return line->words.count != 0 && strcmp(line->words.items[0], operation) == 0;
}

int64_t line_number_at(const vector_line *line, size_t word) {
    return word < line->words.count ? strtoll(line->words.items[word], NULL, 10) : 0;
}

void add_word(trial *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *word = weir_arena_printf_v(&run->arena, format, arguments);
    va_end(arguments);
    if (word == NULL || !weir_vector_push(&run->result, word)) abort();
}

static int compare_words(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    char *a_end, *b_end;
    long long x = strtoll(a, &a_end, 10), y = strtoll(b, &b_end, 10);
    return *a_end == '\0' && *b_end == '\0' ? (x > y) - (x < y) : strcmp(a, b);
}

void sort_words(const char **words, size_t count) {
    if (count > 1) qsort((void *)words, count, sizeof *words, compare_words);
}
