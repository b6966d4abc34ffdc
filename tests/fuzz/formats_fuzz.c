/* Any file gives the same records in one chunk, in small chunks, and without the quick ways of decoding. */
#include "formats/csv.h"
#include "formats/json.h"
#include "support/reading.h"

WEIR_RECORD(inner, (int32, x), (optional(bytes), y));
WEIR_RECORD(payment, (string, a), (decimal, b), (time, c));
WEIR_RECORD(sparse, (optional(string), a), (optional(double), b), (optional(bool), c));
WEIR_RECORD(nested, (optional(int64), a), (optional(inner), b));

static void require_same(const weir_buf *a, const weir_buf *b) {
    if (weir_bytes_equal(weir_buf_bytes(a), weir_buf_bytes(b))) return;
    fprintf(stderr, "%s\ndiffers from\n%s\n", a->data, b->data);
    abort();
}

static void list_carefully(reading *file, weir_string text, weir_buf *listing) {
    weir_error err;
    weir_cut head;
    weir_layout layout;
    weir_format_head(file->format, file->layout.kind, weir_string_bytes(text), true, &layout, &head, &err);
    weir_cell *cells = weir_arena_alloc(&file->arena, layout.column_count * sizeof *cells);
    uint8_t *record = weir_arena_alloc(&file->arena, file->type->size);
    for (weir_string rest = {text.data + head.size, text.size - head.size}; rest.size > 0;) {
        uint64_t line = weir_count_byte((weir_string){text.data, text.size - rest.size}, layout.newline) + 1;
        weir_string row = weir_take_record(&layout, &rest);
        bool is_csv = layout.kind == WEIR_FORMAT_CSV;
        if (is_csv ? !weir_csv_is_record(&layout, row) : !weir_json_is_record(row)) continue;
        weir_status status = is_csv ? weir_csv_read(file->format, &layout, row, cells, &file->arena, record, &err)
                                    : weir_json_read(file->format, file->decoder.json, row, &file->arena, record, &err);
        if (status == WEIR_OK)
            weir_value_print(file->type, record, listing);
        else
            weir_buf_printf(listing, "!%" PRIu64 ": %s", line, err.message);
        weir_buf_printf(listing, "\n");
    }
}

/* The first byte picks the type and options, and the second the size of chunks. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const weir_type *types[] = {WEIR_TYPE(payment), WEIR_TYPE(sparse), WEIR_TYPE(nested), WEIR_TYPE(optional(string))};
    const weir_type *type = types[data[0] & 3];
    weir_format_options options = {.input = data[0] & 4 ? WEIR_FORMAT_JSONL : WEIR_FORMAT_AUTO,
                                   .decimal_mark = data[0] & 8 ? "comma" : NULL,
                                   .epoch_unit = data[0] & 16 ? "s" : NULL};
    weir_bytes text = {data + 2, size - 2};
    reading whole;
    reading pieces;
    bool refused = strncmp(read_text(&whole, type, &options, text, SIZE_MAX), "!!", 2) == 0;
    read_text(&pieces, type, &options, text, data[1] + 1U);
    require_same(&whole.listing, &pieces.listing);
    if (!refused && whole.listing.size > 0) {
        pieces.listing.size = 0;
        list_carefully(&whole, weir_bytes_string(padded_copy(&whole.arena, text)), &pieces.listing);
        require_same(&whole.listing, &pieces.listing);
    }
    weir_error err;
    void *record = weir_arena_alloc(&whole.arena, type->size);
    weir_format_decode_one(whole.format, options.input, &whole.decoder, padded_copy(&whole.arena, text), &whole.arena,
                           record, &err);
    reading_destroy(&whole);
    reading_destroy(&pieces);
    return 0;
}
