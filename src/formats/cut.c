#include "formats/cut.h"

#include "formats/lanes.h"

enum { BLOCK = 4 * WEIR_LANES };

uint64_t weir_count_byte(weir_string text, uint8_t byte) {
    enum { BLOCKS_PER_SUM = 31 }; /* So that no lane's count overflows. */
    uint64_t count = 0;
    size_t at = 0;
    while (text.size - at >= BLOCK) {
        weir_matches counts = {0};
        for (size_t left = WEIR_MIN((text.size - at) / BLOCK, BLOCKS_PER_SUM); left > 0; left--, at += BLOCK) {
            const char *next = text.data + at;
            counts -= (weir_lanes_at(next) == byte) + (weir_lanes_at(next + 16) == byte) +
                      (weir_lanes_at(next + 32) == byte) + (weir_lanes_at(next + 48) == byte);
        }
        for (int lane = 0; lane < WEIR_LANES; lane++) count += (uint8_t)counts[lane];
    }
    for (; at < text.size; at++) count += (uint8_t)text.data[at] == byte;
    return count;
}

/* Like weir_find_either, for text that has no padding. */
WEIR_INLINE const char *find_either(const char *at, const char *end, uint8_t a, uint8_t b) {
    if (end - at > WEIR_LANES) at = weir_find_either(at, end - WEIR_LANES, a, b);
    while (at < end && (uint8_t)*at != a && (uint8_t)*at != b) at++;
    return at;
}

const char *weir_closing_quote(const char *at, const char *end) {
    for (; (at = find_either(at, end, '"', '"')) < end; at += 2)
        if (at + 1 == end || at[1] != '"') return at;
    return NULL;
}

static bool starts_cell(const char *start, const char *quote, uint8_t delimiter) {
    while (quote > start && weir_is_padding(quote[-1], delimiter)) quote--;
    return quote == start || quote[-1] == (char)delimiter;
}

const char *weir_record_end(const weir_layout *layout, const char *start, const char *end) {
    if (layout->kind != WEIR_FORMAT_CSV) return memchr(start, layout->newline, (size_t)(end - start));
    for (const char *at = start; (at = find_either(at, end, '"', layout->newline)) < end; at++) {
        if (*at != '"') return at;
        if (starts_cell(start, at, layout->delimiter) && (at = weir_closing_quote(at + 1, end)) == NULL) break;
    }
    return NULL;
}

WEIR_INLINE uint64_t block_bits(const char *block, uint8_t byte) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (int at = 0; at < BLOCK; at += WEIR_LANES)
        bits |= (uint64_t)weir_match_bits(weir_lanes_at(block + at) == byte) << at;
    return bits;
}

/* Passes whole records by counting quotes, for as long as every other quote starts a cell or doubles the one before. */
static const char *pass_tidy_records(const weir_layout *layout, const char *start, const char *end) {
    uint64_t was_inside = 0;
    uint64_t may_open = 1;
    for (const char *block = start; end - block >= BLOCK; block += BLOCK) {
        uint64_t quotes = block_bits(block, '"');
        uint64_t line_ends = block_bits(block, layout->newline);
        uint64_t marks = quotes | line_ends | block_bits(block, layout->delimiter);
        uint64_t inside = quotes;
#pragma GCC unroll 6
        for (int shift = 1; shift < BLOCK; shift *= 2) inside ^= inside << shift;
        inside ^= was_inside;
        if ((quotes & inside & ~(marks << 1 | may_open)) != 0) break;
        line_ends &= ~inside;
        if (line_ends != 0) start = block + BLOCK - __builtin_clzll(line_ends);
        was_inside = -(inside >> (BLOCK - 1));
        may_open = marks >> (BLOCK - 1);
    }
    return start;
}

static const char *after_last_record(const weir_layout *layout, const char *start, const char *end) {
    if (layout->kind != WEIR_FORMAT_CSV || memchr(start, '"', (size_t)(end - start)) == NULL) {
        const char *line_end = memrchr(start, layout->newline, (size_t)(end - start));
        return line_end != NULL ? line_end + 1 : start;
    }
    for (;;) {
        start = pass_tidy_records(layout, start, end);
        const char *line_end = weir_record_end(layout, start, end);
        if (line_end == NULL) return start;
        start = line_end + 1;
    }
}

weir_status weir_format_cut(const weir_layout *layout, weir_bytes bytes, bool at_end, weir_cut *cut, weir_error *err) {
    const char *start = (const char *)bytes.data;
    bool is_all = bytes.size <= WEIR_RECORD_TEXT_MAX;
    *cut = (weir_cut){.size = WEIR_MIN(bytes.size, WEIR_RECORD_TEXT_MAX)};
    if (bytes.size == 0) return WEIR_OK;
    if (!at_end || !is_all) cut->size = (size_t)(after_last_record(layout, start, start + cut->size) - start);
    cut->lines = weir_count_byte((weir_string){start, cut->size}, layout->newline);
    if (cut->size > 0 || is_all) return WEIR_OK;
    if (memchr(start, layout->newline, WEIR_RECORD_TEXT_MAX) == NULL)
        return weir_fail(err, WEIR_REFUSED,
                         "this line is longer than the %d MB that a record may have; split it or remove it",
                         WEIR_RECORD_TEXT_MAX >> 20);
    return weir_fail(
        err, WEIR_REFUSED,
        "a quote opens in this record and does not close within the %d MB that a record may have; close it",
        WEIR_RECORD_TEXT_MAX >> 20);
}
