/* utf8.h: checking text, and showing text that may be anything. */
#ifndef WEIR_FORMATS_UTF8_H
#define WEIR_FORMATS_UTF8_H

#include <weir/buffer.h>

#include "formats/json_tokens.h"

#define WEIR_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define WEIR_NOT_UTF8 "is not UTF-8; pass the file's encoding, such as --encoding windows-1252"

static inline weir_string weir_without_mark(weir_string text) {
    if (text.size < 3 || memcmp(text.data, WEIR_BYTE_ORDER_MARK, 3) != 0) return text;
    return (weir_string){text.data + 3, text.size - 3};
}

/* Writes \xNN for bytes that are not UTF-8. */
void weir_append_as_utf8(weir_string text, weir_buf *out);
/* The inside of a JSON string. `text` is UTF-8. */
void weir_append_json_escaped(weir_string text, weir_buf *out);

/* The start of a text, safe to print in a message: control characters are \xNN too. */
typedef struct weir_excerpt {
    char text[320];
} weir_excerpt;

weir_excerpt weir_excerpt_of(weir_string text);

#endif
