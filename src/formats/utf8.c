#include "formats/utf8.h"

#include <stdio.h>

/* Of the first character, or 0 if it is not UTF-8. */
static size_t character_size(const char *text, size_t left) {
    uint8_t first = (uint8_t)text[0];
    if (first < 0x80) return 1;
    size_t size = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
    return size <= left && weir_is_utf8(text, size) ? size : 0;
}

void weir_append_as_utf8(weir_string text, weir_buf *out) {
    for (size_t at = 0, size; at < text.size; at += size != 0 ? size : 1) {
        size = character_size(text.data + at, text.size - at);
        if (size == 0)
            weir_buf_printf(out, "\\x%02X", (uint8_t)text.data[at]);
        else
            weir_buf_append(out, text.data + at, size);
    }
}

weir_excerpt weir_excerpt_of(weir_string text) {
    weir_excerpt excerpt;
    char *to = excerpt.text;
    size_t at = 0;
    while (at < text.size && to < excerpt.text + sizeof excerpt.text - sizeof "\\xNN...") {
        uint8_t first = (uint8_t)text.data[at];
        size_t size = character_size(text.data + at, text.size - at);
        bool control = (first < ' ' && first != '\t') || first == 0x7F ||
                       (size == 2 && first == 0xC2 && (uint8_t)text.data[at + 1] < 0xA0);
        if (size == 0 || control) {
            to += snprintf(to, sizeof "\\xNN", "\\x%02X", first);
            size = 1;
        } else {
            to = mempcpy(to, text.data + at, size);
        }
        at += size;
    }
    stpcpy(to, at < text.size ? "..." : "");
    return excerpt;
}
