/* scanner.h: steps through a short text that has no terminator. */
#ifndef WEIR_BASE_SCANNER_H
#define WEIR_BASE_SCANNER_H

#include <weir/values.h>

typedef struct weir_scanner {
    const char *at;
    const char *end;
} weir_scanner;

static inline weir_scanner weir_scanner_of(weir_string text) {
    return (weir_scanner){text.data, text.size != 0 ? text.data + text.size : text.data};
}

/* NUL at the end. */
static inline char weir_peek(const weir_scanner *text) {
    return text->at != text->end ? *text->at : (char)'\0';
}

/* Each steps over its argument if that comes next. */
static inline bool weir_skip(weir_scanner *text, char c) {
    if (text->at == text->end || *text->at != c) return false;
    text->at++;
    return true;
}

static inline bool weir_skip_text(weir_scanner *text, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(text->end - text->at) < size || memcmp(text->at, word, size) != 0) return false;
    text->at += size;
    return true;
}

#endif
