#include "snapshot/envelope.h"

#include "base/hash.h"

enum { MAGIC_SIZE = 8, HEAD_SIZE = MAGIC_SIZE + sizeof(uint32_t), CHECKSUM_SIZE = sizeof(uint64_t) };

size_t weir_envelope_begin(const weir_envelope *envelope, weir_buf *out) {
    size_t start = out->size;
    weir_buf_append(out, envelope->magic, MAGIC_SIZE);
    weir_put_u32(out, envelope->version);
    return start;
}

void weir_envelope_end(size_t start, weir_buf *out) {
    if (!out->failed) weir_put_u64(out, weir_hash((weir_bytes){out->data + start, out->size - start}));
}

weir_status weir_envelope_open(const weir_envelope *envelope, weir_bytes bytes, weir_reader *body, weir_error *err) {
    if (bytes.size < HEAD_SIZE + CHECKSUM_SIZE) return weir_fail(err, WEIR_CORRUPT, "it is cut short");
    if (memcmp(bytes.data, envelope->magic, MAGIC_SIZE) != 0)
        return weir_fail(err, WEIR_CORRUPT, "it does not start with %s", envelope->magic);
    bytes.size -= CHECKSUM_SIZE;
    if (weir_hash(bytes) != weir_load_u64(bytes.data + bytes.size))
        return weir_fail(err, WEIR_CORRUPT, "it fails its checksum");
    uint32_t version = weir_load_u32(bytes.data + MAGIC_SIZE);
    if (version != envelope->version)
        return weir_fail(err, WEIR_REFUSED,
                         "it has format %u, and Weir " WEIR_VERSION " reads format %u; use the version that wrote it",
                         version, envelope->version);
    *body = weir_reader_of((weir_bytes){bytes.data + HEAD_SIZE, bytes.size - HEAD_SIZE});
    return WEIR_OK;
}

void weir_put_text(weir_buf *out, const char *text) {
    weir_put_varint(out, text != NULL ? strlen(text) + 1 : 0);
    if (text != NULL) weir_buf_append(out, text, strlen(text));
}

const char *weir_take_text(weir_reader *reader, weir_arena *arena) {
    uint64_t size = weir_take_varint(reader);
    if (size == 0) return NULL;
    const char *text = weir_arena_text(arena, weir_bytes_string(weir_take(reader, size - 1)));
    if (text == NULL) reader->failed = true;
    return text;
}
