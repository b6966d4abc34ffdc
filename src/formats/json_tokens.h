/* json_tokens.h: simdjson, for C. It checks a whole JSON text, and reports each value with its place in that text. */
#ifndef WEIR_FORMATS_JSON_TOKENS_H
#define WEIR_FORMATS_JSON_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_json_kind {
    WEIR_JSON_OBJECT,
    WEIR_JSON_ARRAY,
    WEIR_JSON_STRING,
    WEIR_JSON_WORD, /* Should be a number, true, false or null. The caller checks, so that no digit is lost. */
} weir_json_kind;

typedef struct weir_json_token {
    weir_json_kind kind;
    unsigned depth;  /* The outermost value has 0. */
    const char *key; /* NULL in an array, where `key_size` is the index. */
    size_t key_size;
    const char *raw; /* A string or word as it is written. */
    size_t raw_size;
    const char *text; /* A string without quotes and escapes, valid until the next walk. Otherwise `raw`. */
    size_t text_size;
} weir_json_token;

typedef enum weir_json_result {
    WEIR_JSON_DONE,
    WEIR_JSON_STOPPED, /* The visitor returned false. */
    WEIR_JSON_INVALID,
    WEIR_JSON_NO_MEMORY,
} weir_json_result;

typedef struct weir_json_parser weir_json_parser;
typedef bool weir_json_visitor(void *context, const weir_json_token *token);

weir_json_parser *weir_json_parser_new(void);
void weir_json_parser_free(weir_json_parser *parser);
/* `text` is an object or array with 64 readable bytes after it. Parents come first; the visitor limits the depth. */
weir_json_result weir_json_walk(weir_json_parser *parser, const char *text, size_t size, weir_json_visitor *visit,
                                void *context);

bool weir_is_utf8(const char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
