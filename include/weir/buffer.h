/* buffer.h: a growing run of bytes. All-zero is an empty buffer.
 * A failed allocation sticks in `failed`, so a series of appends needs one check at its end. */
#ifndef WEIR_BUFFER_H
#define WEIR_BUFFER_H

#include <weir/values.h>

typedef struct weir_buf {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} weir_buf;

WEIR_API void weir_buf_destroy(weir_buf *buf); /* Leaves it empty and usable. */
WEIR_API uint8_t *weir_buf_grow(weir_buf *buf, size_t extra);
/* Appends, and keeps a NUL after the end. */
WEIR_API void weir_buf_printf(weir_buf *buf, const char *format, ...) WEIR_PRINTF(2, 3);

/* Room for `extra` bytes at the end, or NULL. Add what you use to `size`. */
static inline uint8_t *weir_buf_reserve(weir_buf *buf, size_t extra) {
    return WEIR_LIKELY(buf->capacity - buf->size > extra) ? buf->data + buf->size : weir_buf_grow(buf, extra);
}

static inline void weir_buf_append(weir_buf *buf, const void *data, size_t size) {
    uint8_t *end = weir_buf_reserve(buf, size);
    if (end == NULL || size == 0) return;
    memcpy(end, data, size);
    buf->size += size;
}

/* Valid until `buf` changes. */
static inline weir_bytes weir_buf_bytes(const weir_buf *buf) {
    return (weir_bytes){buf->data, buf->size};
}

#endif
