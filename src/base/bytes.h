/* bytes.h: numbers and strings in stored bytes. Fixed-width numbers are little-endian, and varints are LEB128. */
#ifndef WEIR_BASE_BYTES_H
#define WEIR_BASE_BYTES_H

#include <weir/buffer.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "Weir needs a 64-bit little-endian machine");

#define WEIR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WEIR_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WEIR_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum { WEIR_VARINT_MAX = 10 };

static inline uint32_t weir_load_u32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t weir_load_u64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline bool weir_bytes_equal(weir_bytes a, weir_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline int weir_bytes_compare(weir_bytes a, weir_bytes b) {
    size_t common = WEIR_MIN(a.size, b.size);
    int order = common == 0 ? 0 : memcmp(a.data, b.data, common);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline weir_bytes weir_string_bytes(weir_string string) {
    return (weir_bytes){(const uint8_t *)string.data, string.size};
}

static inline weir_string weir_bytes_string(weir_bytes bytes) {
    return (weir_string){(const char *)bytes.data, bytes.size};
}

/* Returns the end of what it wrote. */
static inline uint8_t *weir_store_varint(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline void weir_put_u8(weir_buf *buf, uint8_t value) {
    weir_buf_append(buf, &value, sizeof value);
}

static inline void weir_put_u32(weir_buf *buf, uint32_t value) {
    weir_buf_append(buf, &value, sizeof value);
}

static inline void weir_put_u64(weir_buf *buf, uint64_t value) {
    weir_buf_append(buf, &value, sizeof value);
}

static inline void weir_put_varint(weir_buf *buf, uint64_t value) {
    uint8_t *end = weir_buf_reserve(buf, WEIR_VARINT_MAX);
    if (end != NULL) buf->size = (size_t)(weir_store_varint(end, value) - buf->data);
}

static inline void weir_put_zeros(weir_buf *buf, size_t count) {
    uint8_t *zeros = weir_buf_reserve(buf, count);
    if (zeros == NULL) return;
    memset(zeros, 0, count);
    buf->size += count;
}

/* A varint length, then the bytes. */
static inline void weir_put_sized(weir_buf *buf, weir_bytes bytes) {
    weir_put_varint(buf, bytes.size);
    weir_buf_append(buf, bytes.data, bytes.size);
}

/* For messages: up to about `limit` bytes of `text`, with control characters escaped so that a terminal does not obey
 * them. */
void weir_put_printable(weir_buf *buf, weir_string text, size_t limit);

/* Reading past the end gives zeros and sets `failed`, so a series of reads needs one check at its end. */
typedef struct weir_reader {
    const uint8_t *next;
    size_t left;
    bool failed;
} weir_reader;

static inline weir_reader weir_reader_of(weir_bytes bytes) {
    return (weir_reader){bytes.data, bytes.size, false};
}

static inline weir_bytes weir_take(weir_reader *reader, size_t size) {
    if (WEIR_UNLIKELY(size > reader->left)) {
        reader->failed = true;
        reader->left = size = 0;
    }
    weir_bytes taken = {reader->next, size};
    if (size != 0) reader->next += size;
    reader->left -= size;
    return taken;
}

static inline uint8_t weir_take_u8(weir_reader *reader) {
    weir_bytes taken = weir_take(reader, 1);
    return taken.size != 0 ? taken.data[0] : 0;
}

static inline uint32_t weir_take_u32(weir_reader *reader) {
    weir_bytes taken = weir_take(reader, sizeof(uint32_t));
    return taken.size != 0 ? weir_load_u32(taken.data) : 0;
}

static inline uint64_t weir_take_u64(weir_reader *reader) {
    weir_bytes taken = weir_take(reader, sizeof(uint64_t));
    return taken.size != 0 ? weir_load_u64(taken.data) : 0;
}

static inline uint64_t weir_take_varint(weir_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = weir_take_u8(reader);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    reader->failed = true;
    return 0;
}

static inline weir_bytes weir_take_sized(weir_reader *reader) {
    return weir_take(reader, weir_take_varint(reader));
}

#endif
