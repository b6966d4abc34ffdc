#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void weir_buf_destroy(weir_buf *buf) {
    free(buf->data);
    *buf = (weir_buf){0};
}

uint8_t *weir_buf_grow(weir_buf *buf, size_t extra) {
    size_t capacity = WEIR_MAX(buf->size + extra + 1, buf->capacity * 2);
    capacity = WEIR_MAX(capacity, 64);
    uint8_t *data = !buf->failed && extra < SIZE_MAX / 4 ? realloc(buf->data, capacity) : NULL;
    if (data == NULL) {
        buf->failed = true;
        return NULL;
    }
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->size;
}

void weir_buf_printf(weir_buf *buf, const char *format, ...) {
    for (size_t needed = 64; weir_buf_reserve(buf, needed) != NULL;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf((char *)buf->data + buf->size, buf->capacity - buf->size, format, arguments);
        va_end(arguments);
        needed = length < 0 ? SIZE_MAX / 2 : (size_t)length;
        if (needed < buf->capacity - buf->size) {
            buf->size += needed;
            return;
        }
    }
}

void weir_put_printable(weir_buf *buf, weir_string text, size_t limit) {
    enum { LONGEST_CHARACTER = 4 };
    size_t done = 0;
    for (; done < text.size; done++) {
        uint8_t byte = (uint8_t)text.data[done];
        bool continues_character = (byte & 0xC0) == 0x80;
        if (done >= limit + (continues_character ? LONGEST_CHARACTER : 0)) break;
        if ((byte < ' ' && byte != '\t') || byte == 0x7F)
            weir_buf_printf(buf, "\\x%02X", byte);
        else
            weir_put_u8(buf, byte);
    }
    if (done < text.size) weir_buf_printf(buf, "...");
}
