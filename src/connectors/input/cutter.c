#include "connectors/input/cutter.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/error.h"
#include "state/call.h"

enum { CHUNK_VERSION = 1, CHUNK_BYTES = 128 << 10, HEAD_BYTES = 16 << 10 };

weir_status weir_cutter_init(weir_cutter *cutter, const weir_text_input *input, weir_origin origin, const char *name,
                             weir_error *err) {
    *cutter = (weir_cutter){.input = input, .name = name};
    return weir_inflow_init(&cutter->inflow, origin, input->endpoint->options->format.encoding, err);
}

void weir_cutter_destroy(weir_cutter *cutter) {
    weir_inflow_destroy(&cutter->inflow);
    weir_buf_destroy(&cutter->ahead);
}

static weir_status read_into(weir_cutter *cutter, size_t size, weir_buf *out, weir_error *err) {
    weir_status status = weir_inflow_read(&cutter->inflow, size, out, &cutter->dry, err);
    return status == WEIR_OK ? WEIR_OK : weir_error_prefix(err, "%s", cutter->name);
}

weir_status weir_cutter_read_ahead(weir_cutter *cutter, size_t size, weir_error *err) {
    return read_into(cutter, size, &cutter->ahead, err);
}

static void pass_ahead(weir_cutter *cutter, size_t size) {
    if (size == 0) return;
    weir_digest_add(&cutter->digest, (weir_bytes){cutter->ahead.data, size});
    cutter->ahead.size -= size;
    memmove(cutter->ahead.data, cutter->ahead.data + size, cutter->ahead.size);
}

weir_status weir_cutter_pass_head(weir_cutter *cutter, bool at_end, weir_error *err) {
    weir_format_kind kind = cutter->input->endpoint->options->format.input;
    if (kind == WEIR_FORMAT_AUTO) kind = weir_format_of_path(cutter->name);
    while (!cutter->has_layout) {
        weir_status status = at_end ? WEIR_OK : weir_cutter_read_ahead(cutter, HEAD_BYTES + cutter->ahead.size, err);
        if (status != WEIR_OK || cutter->ahead.size == 0) return status;
        weir_cut head;
        status = weir_format_head(cutter->input->format, kind, weir_buf_bytes(&cutter->ahead), at_end, &cutter->layout,
                                  &head, err);
        if (status == WEIR_NOT_FOUND && (at_end || cutter->dry)) return WEIR_OK;
        if (status == WEIR_NOT_FOUND) continue;
        if (status != WEIR_OK) return weir_error_prefix(err, "%s", cutter->name);
        pass_ahead(cutter, head.size);
        cutter->lines = head.lines;
        cutter->has_layout = true;
    }
    return WEIR_OK;
}

/* Reads straight into the chunk, so that only the part of a record that ends it is copied. */
static weir_status fill(weir_cutter *cutter, bool at_end, weir_buf *chunk, size_t start, weir_cut *cut,
                        weir_error *err) {
    for (size_t size = CHUNK_BYTES;; size = WEIR_MAX(size, chunk->size)) {
        weir_status status = at_end ? WEIR_OK : read_into(cutter, size, chunk, err);
        if (status != WEIR_OK || chunk->size == start) return status;
        weir_bytes text = {chunk->data + start, chunk->size - start};
        if (weir_format_cut(&cutter->layout, text, at_end, cut, err) != WEIR_OK)
            return weir_error_prefix(err, "%s:%" PRIu64, cutter->name, cutter->lines + 1);
        if (cut->size != 0 || at_end || cutter->dry) return WEIR_OK;
    }
}

weir_status weir_cutter_next(weir_cutter *cutter, bool at_end, weir_buf *chunk, weir_bytes *text, weir_error *err) {
    *text = (weir_bytes){0};
    weir_status status = weir_cutter_pass_head(cutter, at_end, err);
    if (status != WEIR_OK || !cutter->has_layout) return status;

    weir_put_u8(chunk, CHUNK_VERSION);
    weir_buf_append(chunk, &cutter->layout, sizeof cutter->layout);
    weir_put_u64(chunk, cutter->lines);
    weir_put_sized(chunk, weir_string_bytes(weir_text(cutter->name)));
    size_t start = chunk->size;
    weir_buf_append(chunk, cutter->ahead.data, cutter->ahead.size);
    weir_cut cut = {0};
    status = chunk->failed ? weir_out_of_memory(err) : fill(cutter, at_end, chunk, start, &cut, err);
    if (status == WEIR_OK) {
        cutter->ahead.size = 0;
        weir_buf_append(&cutter->ahead, chunk->data + start + cut.size, chunk->size - start - cut.size);
        if (cutter->ahead.failed) status = weir_out_of_memory(err);
    }
    chunk->size = status == WEIR_OK && cut.size != 0 ? start + cut.size : 0;
    if (chunk->size == 0) return status;
    *text = (weir_bytes){chunk->data + start, cut.size};
    weir_digest_add(&cutter->digest, *text);
    cutter->lines += cut.lines;
    return WEIR_OK;
}

weir_status weir_cutter_skip_to(weir_cutter *cutter, uint64_t offset, weir_error *err) {
    while (cutter->digest.offset < offset) {
        uint64_t left = offset - cutter->digest.offset;
        if (cutter->ahead.size == 0) {
            weir_status status = weir_cutter_read_ahead(cutter, WEIR_MIN(left, CHUNK_BYTES), err);
            if (status != WEIR_OK || (cutter->dry && cutter->ahead.size == 0)) return status;
        }
        pass_ahead(cutter, WEIR_MIN(left, cutter->ahead.size));
    }
    return WEIR_OK;
}

weir_status weir_cutter_jump_to(weir_cutter *cutter, uint64_t offset, uint64_t chain, weir_error *err) {
    uint64_t block = offset - offset % WEIR_DIGEST_BLOCK;
    if (block > cutter->digest.offset + cutter->ahead.size && weir_inflow_seek(&cutter->inflow, block)) {
        cutter->ahead.size = 0;
        cutter->digest.offset = block;
        cutter->digest.chain = chain;
    }
    return weir_cutter_skip_to(cutter, offset, err);
}

WEIR_INSTANCE(decoder, weir_decoder);

typedef struct opened_chunk {
    const weir_layout *layout;
    uint64_t lines_before;
    weir_string name;
    weir_bytes text;
} opened_chunk;

static bool open_chunk(weir_context *ctx, weir_bytes chunk, opened_chunk *out) {
    weir_reader reader = weir_reader_of(chunk);
    uint8_t version = weir_take_u8(&reader);
    out->layout = (const weir_layout *)weir_take(&reader, sizeof *out->layout).data;
    out->lines_before = weir_take_u64(&reader);
    out->name = weir_bytes_string(weir_take_sized(&reader));
    out->text = weir_take(&reader, reader.left);
    if (version == CHUNK_VERSION && !reader.failed) return true;
    weir_fail_job(ctx, WEIR_REFUSED, "the snapshot holds unread input from another kind of source, or a later Weir");
    return false;
}

static void decode_chunk(weir_context *ctx, weir_bytes bytes, weir_records *records) {
    const weir_text_input *input = weir_config(ctx);
    opened_chunk chunk;
    if (!open_chunk(ctx, bytes, &chunk)) return;
    if (!weir_format_decode(input->format, chunk.layout, weir_instance(ctx, decoder), chunk.text,
                            weir_call_of(ctx)->scratch, records))
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    else
        weir_convention_check(input->convention, ctx, chunk.name);
}

static void locate_record(weir_context *ctx, weir_bytes bytes, size_t number, weir_buf *place, weir_buf *text) {
    opened_chunk chunk;
    if (!open_chunk(ctx, bytes, &chunk)) return;
    uint64_t line = chunk.lines_before +
                    weir_format_locate(chunk.layout, weir_instance(ctx, decoder), chunk.text, number, text) + 1;
    weir_buf_printf(place, WEIR_STRING_FORMAT ":%" PRIu64, WEIR_STRING_ARGS(chunk.name), line);
}

static void close_decoder(weir_context *ctx) {
    weir_decoder_destroy(weir_instance(ctx, decoder));
}

void weir_decode_chunks(weir_source *source, const weir_text_input *input) {
    source->type = input->endpoint->type;
    source->decode = decode_chunk;
    source->locate = locate_record;
    source->decoder = decoder;
    source->close_decoder = close_decoder;
    source->config = input;
}
