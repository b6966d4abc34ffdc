#include "connectors/input/unpack.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct weir_unpacker {
    ZSTD_DStream *zstd; /* NULL for gzip. */
    z_stream gzip;
    bool whole;
};

bool weir_may_be_packed(weir_bytes start) {
    return start.size == 0 || memchr(start.data, '\n', start.size) == NULL;
}

static bool is_zstd(uint32_t magic) {
    return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

weir_status weir_unpacker_new(weir_bytes start, weir_unpacker **out, weir_error *err) {
    *out = NULL;
    bool gzip = start.size >= 2 && start.data[0] == 0x1F && start.data[1] == 0x8B;
    if (!gzip && !(start.size >= WEIR_MAGIC_SIZE && is_zstd(weir_load_u32(start.data)))) return WEIR_OK;
    weir_unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (unpacker == NULL) return weir_out_of_memory(err);
    if (!gzip) unpacker->zstd = ZSTD_createDStream();
    if (gzip ? inflateInit2(&unpacker->gzip, GZIP_WINDOW_BITS) != Z_OK : unpacker->zstd == NULL) {
        free(unpacker);
        return weir_out_of_memory(err);
    }
    *out = unpacker;
    return WEIR_OK;
}

void weir_unpacker_free(weir_unpacker *unpacker) {
    if (unpacker == NULL) return;
    if (unpacker->zstd != NULL)
        ZSTD_freeDStream(unpacker->zstd);
    else
        inflateEnd(&unpacker->gzip);
    free(unpacker);
}

static weir_status damaged(const char *kind, const char *cause, weir_error *err) {
    return weir_fail(err, WEIR_REFUSED, "its %s data cannot be read (%s); replace it with a sound copy", kind, cause);
}

static weir_status unpack_zstd(weir_unpacker *unpacker, weir_bytes *in, size_t size, weir_buf *out, weir_error *err) {
    ZSTD_inBuffer from = {in->data, in->size, 0};
    ZSTD_outBuffer to = {out->data + out->size, size, 0};
    size_t result = ZSTD_decompressStream(unpacker->zstd, &to, &from);
    if (ZSTD_isError(result)) return damaged("zstd", ZSTD_getErrorName(result), err);
    *in = (weir_bytes){in->data + from.pos, in->size - from.pos};
    out->size += to.pos;
    unpacker->whole = result == 0;
    return WEIR_OK;
}

static weir_status unpack_gzip(weir_unpacker *unpacker, weir_bytes *in, size_t size, weir_buf *out, weir_error *err) {
    z_stream *stream = &unpacker->gzip;
    if (unpacker->whole) inflateReset(stream);
    stream->next_in = in->data;
    stream->avail_in = (uInt)in->size;
    stream->next_out = out->data + out->size;
    stream->avail_out = (uInt)size;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) return weir_out_of_memory(err);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return damaged("gzip", stream->msg != NULL ? stream->msg : zError(result), err);
    *in = (weir_bytes){stream->next_in, stream->avail_in};
    out->size += size - stream->avail_out;
    unpacker->whole = result == Z_STREAM_END;
    return WEIR_OK;
}

weir_status weir_unpack(weir_unpacker *unpacker, weir_bytes *in, size_t size, weir_buf *out, weir_error *err) {
    if (unpacker->whole && in->size == 0) return WEIR_OK;
    if (weir_buf_reserve(out, size) == NULL) return weir_out_of_memory(err);
    return (unpacker->zstd != NULL ? unpack_zstd : unpack_gzip)(unpacker, in, size, out, err);
}

bool weir_unpacker_is_whole(const weir_unpacker *unpacker) {
    return unpacker->whole;
}
