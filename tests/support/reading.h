/* reading.h: reads a text as a source would, for tests of the formats. It stands in for the task's side of
 * weir_records, so only one file of a program may include it. */
#ifndef WEIR_TESTS_READING_H
#define WEIR_TESTS_READING_H

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/format.h"
#include "record/text.h"

typedef struct reading {
    weir_records records; /* First, so that a pointer to it is one to this. */
    const weir_type *type;
    const weir_input_format *format;
    weir_layout layout;
    weir_decoder decoder;
    weir_arena arena;
    uint8_t *first;
    char **causes;
    weir_buf listing; /* A line for each record: its fields, or "!LINE: cause". */
    weir_buf values;  /* The good records, as structs. */
} reading;

void *weir_records_grow(weir_records *records, size_t count) {
    (void)records, (void)count;
    abort(); /* There is room for a record for each byte. */
}

void weir_records_reject(weir_records *records, const char *format, ...) {
    reading *self = (reading *)records;
    va_list arguments;
    va_start(arguments, format);
    self->causes[(size_t)(records->next - self->first) / records->record_size - 1] =
        weir_arena_printf_v(&self->arena, format, arguments);
    va_end(arguments);
}

/* The padding is digits, which a scan that runs past the end would take. */
static weir_bytes padded_copy(weir_arena *arena, weir_bytes text) {
    uint8_t *copy = weir_arena_alloc(arena, text.size + WEIR_CHUNK_PADDING);
    memset(mempcpy(copy, text.data, text.size), '7', WEIR_CHUNK_PADDING);
    return (weir_bytes){copy, text.size};
}

static void decode_chunk(reading *self, weir_bytes text, uint64_t lines_before) {
    weir_bytes chunk = padded_copy(&self->arena, text);
    size_t size = self->type->size;
    self->first = memset(malloc(text.size * size), 0xAA, text.size * size);
    self->causes = calloc(text.size, sizeof *self->causes);
    self->records = (weir_records){self->first, self->first + text.size * size, size};
    if (!weir_format_decode(self->format, &self->layout, &self->decoder, chunk, &self->arena, &self->records)) abort();
    size_t count = (size_t)(self->records.next - self->first) / size;
    weir_buf raw = {0};
    for (size_t i = 0; i < count; i++) {
        if (self->causes[i] != NULL) {
            uint64_t line = lines_before + weir_format_locate(&self->layout, &self->decoder, chunk, i, &raw) + 1;
            weir_buf_printf(&self->listing, "!%" PRIu64 ": %s", line, self->causes[i]);
        } else {
            weir_value_print(self->type, self->first + i * size, &self->listing);
            weir_buf_append(&self->values, self->first + i * size, size);
        }
        weir_buf_printf(&self->listing, "\n");
    }
    /* Locating counts the same records as decoding, and the chunk is unchanged. */
    raw.size = 0;
    weir_format_locate(&self->layout, &self->decoder, chunk, count, &raw);
    if (raw.size != 0 || memcmp(chunk.data, text.data, text.size) != 0) abort();
    if (count > 0) weir_format_locate(&self->layout, &self->decoder, chunk, count - 1, &raw);
    if (count > 0 && raw.size == 0) abort();
    weir_buf_destroy(&raw);
    free(self->first);
    free(self->causes);
}

/* Takes `step` more bytes at a time. What stops the whole file is listed as "!! cause". */
static const char *read_text(reading *self, const weir_type *type, const weir_format_options *options, weir_bytes text,
                             size_t step) {
    *self = (reading){.type = type};
    weir_buf_printf(&self->listing, "%s", "");
    weir_error err;
    weir_cut cut = {0};
    weir_status status = weir_input_format_new(options, "input", type, &self->arena, &self->format, &err);
    if (status == WEIR_OK)
        status = weir_format_head(self->format, options->input, text, true, &self->layout, &cut, &err);
    uint64_t lines = cut.lines;
    for (size_t at = cut.size, end = at; status == WEIR_OK && at < text.size; at += cut.size, lines += cut.lines) {
        end += WEIR_MIN(step, text.size - end);
        status = weir_format_cut(&self->layout, (weir_bytes){text.data + at, end - at}, end == text.size, &cut, &err);
        if (status == WEIR_OK && cut.size > 0) decode_chunk(self, (weir_bytes){text.data + at, cut.size}, lines);
    }
    if (status != WEIR_OK && status != WEIR_NOT_FOUND) weir_buf_printf(&self->listing, "!! %s", err.message);
    return (const char *)self->listing.data;
}

static void reading_destroy(reading *self) {
    weir_decoder_destroy(&self->decoder);
    weir_arena_destroy(&self->arena);
    weir_buf_destroy(&self->listing);
    weir_buf_destroy(&self->values);
}

#endif
