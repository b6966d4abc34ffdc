#include <math.h>

#include "base/base64.h"
#include "formats/lanes.h"
#include "formats/output.h"
#include "formats/utf8.h"
#include "record/text.h"

/* Copies a string of 1 to 16 bytes that is sure to need no quotes or escapes. It reads nothing past the string. */
WEIR_INLINE bool copy_short_word(char *to, weir_string text) {
    size_t size = text.size;
    uint64_t first;
    uint64_t last;
    if (size - 4 <= 4) {
        first = last = weir_load_u32(text.data) | (uint64_t)weir_load_u32(text.data + size - 4) << 32;
        memcpy(to, &(uint32_t){(uint32_t)first}, 4);
        memcpy(to + size - 4, &(uint32_t){first >> 32}, 4);
    } else if (size - 8 <= 8) {
        first = weir_load_u64(text.data);
        last = weir_load_u64(text.data + size - 8);
        memcpy(to, &first, 8);
        memcpy(to + size - 8, &last, 8);
    } else if (size - 1 <= 2) {
        to[0] = text.data[0];
        to[size / 2] = text.data[size / 2];
        to[size - 1] = text.data[size - 1];
        first = WEIR_EACH_BYTE((uint8_t)text.data[0]);
        last = WEIR_EACH_BYTE('a') << 16 | (uint8_t)text.data[size / 2] << 8 | (uint8_t)text.data[size - 1];
    } else {
        return false;
    }
    typedef uint64_t words __attribute__((vector_size(WEIR_LANES)));
    weir_matches bytes = (weir_matches)(words){first, last}; /* Signed, so that all but ASCII is below the comma too. */
    return weir_match_bits((bytes <= ',') | (bytes == '\\')) == 0;
}

enum { HAS_QUOTE = 1, HAS_CONTROL = 2, HAS_COMMA = 4, HAS_BACKSLASH = 8, HAS_NON_ASCII = 16 };

WEIR_INLINE unsigned survey_lanes(weir_lanes lanes) {
    return (weir_match_bits(lanes == '"') ? HAS_QUOTE : 0) | (weir_match_bits(lanes < ' ') ? HAS_CONTROL : 0) |
           (weir_match_bits(lanes == ',') ? HAS_COMMA : 0) | (weir_match_bits(lanes == '\\') ? HAS_BACKSLASH : 0) |
           (weir_match_bits(lanes >= 0x80) ? HAS_NON_ASCII : 0);
}

static unsigned survey(weir_string text) {
    if (text.size < WEIR_LANES) {
        weir_lanes lanes = (weir_lanes){0} + 'a';
        if (text.size > 0) memcpy(&lanes, text.data, text.size);
        return survey_lanes(lanes);
    }
    unsigned found = survey_lanes(weir_lanes_at(text.data + text.size - WEIR_LANES));
    for (size_t at = 0; at + WEIR_LANES < text.size; at += WEIR_LANES)
        found |= survey_lanes(weir_lanes_at(text.data + at));
    return found;
}

void weir_append_json_escaped(weir_string text, weir_buf *out) {
    static const char named[] = "\"\\\n\r\t";
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        weir_buf_append(out, text.data + plain, i - plain);
        plain = i + 1;
        const char *name = memchr(named, c, sizeof named - 1);
        if (name != NULL)
            weir_buf_append(out, (char[]){'\\', "\"\\nrt"[name - named]}, 2);
        else
            weir_buf_printf(out, "\\u%04x", c);
    }
    weir_buf_append(out, text.data + plain, text.size - plain);
}

static void append_doubling_quotes(weir_string text, weir_buf *out) {
    weir_string part;
    for (bool first = true; weir_string_split(&text, '"', &part); first = false) {
        if (!first) weir_buf_append(out, "\"\"", 2);
        weir_buf_append(out, part.data, part.size);
    }
}

static bool looks_like_a_formula(weir_string text) {
    static const char *const starts[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    if (text.size > 0 && (text.data[0] == '\t' || text.data[0] == '\r')) return true;
    text = weir_string_trim(text);
    for (size_t i = 0; i < WEIR_LENGTH(starts); i++)
        if (text.size >= strlen(starts[i]) && memcmp(text.data, starts[i], strlen(starts[i])) == 0) return true;
    return false;
}

/* The reader drops unquoted padding and a leading byte order mark, and takes an unquoted empty cell for absent. */
static bool needs_quotes(weir_string text, unsigned found) {
    return (found & (HAS_QUOTE | HAS_CONTROL | HAS_COMMA)) || text.size == 0 || text.data[0] == ' ' ||
           text.data[text.size - 1] == ' ' || weir_without_mark(text).size != text.size;
}

static bool append_string(const weir_output_format *format, weir_string text, weir_buf *out) {
    unsigned found = survey(text);
    if ((found & HAS_NON_ASCII) && !weir_is_utf8(text.data, text.size)) return false;
    bool quoted = format->is_json || format->is_excel || needs_quotes(text, found);
    if (quoted) weir_put_u8(out, '"');
    if (format->is_excel && looks_like_a_formula(text)) weir_put_u8(out, '\'');
    if (format->is_json && (found & (HAS_QUOTE | HAS_CONTROL | HAS_BACKSLASH)))
        weir_append_json_escaped(text, out);
    else if (found & HAS_QUOTE)
        append_doubling_quotes(text, out);
    else
        weir_buf_append(out, text.data, text.size);
    if (quoted) weir_put_u8(out, '"');
    return true;
}

static void append_bytes(const weir_output_format *format, weir_bytes bytes, weir_buf *out) {
    bool quoted = format->is_json || bytes.size == 0;
    if (quoted) weir_put_u8(out, '"');
    if (format->is_excel && bytes.size > 0 && bytes.data[0] >> 2 == 62) weir_put_u8(out, '\''); /* It starts with +. */
    weir_base64_encode(bytes, out);
    if (quoted) weir_put_u8(out, '"');
}

/* A row that equals the header would be skipped on reading, so its first cell gets quotes. */
static void set_apart_from_header(const weir_output_format *format, size_t start, weir_buf *out) {
    if (!weir_bytes_equal((weir_bytes){out->data + start, out->size - start}, format->header)) return;
    size_t first = 0;
    while (format->header.data[first] != ',' && format->header.data[first] != '\n') first++;
    out->size = start;
    weir_buf_printf(out, "\"%.*s\"", (int)first, (const char *)format->header.data);
    weir_buf_append(out, format->header.data + first, format->header.size - first);
}

WEIR_INLINE char *put_text(char *to, weir_string text) {
    memcpy(to, text.data, WEIR_STEP_PADDING);
    for (size_t at = WEIR_STEP_PADDING; at < text.size; at += WEIR_STEP_PADDING)
        memcpy(to + at, text.data + at, WEIR_STEP_PADDING);
    return to + text.size;
}

WEIR_INLINE const char *encode(const weir_output_format *format, bool is_json, const uint8_t *record, weir_buf *out) {
    char *to = (char *)weir_buf_reserve(out, format->room);
    if (WEIR_UNLIKELY(to == NULL)) return NULL;
    const weir_output_step *last = format->steps + format->step_count - 1;
    for (const weir_output_step *step = format->steps; to = put_text(to, step->before), step < last; step++) {
        const void *value = record + step->offset;
        weir_kind kind = step->kind;
        if (kind == WEIR_KIND_STRING && !format->is_excel &&
            copy_short_word(to + is_json, *(const weir_string *)value)) {
            if (is_json) *to++ = '"';
            to += ((const weir_string *)value)->size;
            if (is_json) *to++ = '"';
        } else if (WEIR_LIKELY(kind >= WEIR_KIND_BOOL && kind <= WEIR_KIND_TIME)) {
            bool quoted = is_json && kind == WEIR_KIND_TIME;
            if (kind == WEIR_KIND_DOUBLE && WEIR_UNLIKELY(!isfinite(*(const double *)value))) {
                if (step->not_finite != NULL) return step->not_finite;
                quoted = is_json;
            }
            if (quoted) *to++ = '"';
            to = weir_scalar_write(to, kind, value);
            if (quoted) *to++ = '"';
        } else if (kind == WEIR_KIND_OPTIONAL) {
            if (*(const bool *)value) continue;
            to = mempcpy(to, step->absent.data, step->absent.size);
            step += step->inner_steps;
        } else if (kind != 0) {
            out->size = (size_t)((uint8_t *)to - out->data);
            if (kind == WEIR_KIND_BYTES)
                append_bytes(format, *(const weir_bytes *)value, out);
            else if (!append_string(format, *(const weir_string *)value, out))
                return step->not_utf8;
            to = (char *)weir_buf_reserve(out, format->room);
            if (to == NULL) return NULL;
        }
    }
    out->size = (size_t)((uint8_t *)to - out->data);
    return NULL;
}

const char *weir_format_encode(const weir_output_format *format, const void *record, weir_buf *out) {
    size_t start = out->size;
    const char *problem = format->is_json ? encode(format, true, record, out) : encode(format, false, record, out);
    if (WEIR_UNLIKELY(problem != NULL || out->failed))
        out->size = start;
    else if (WEIR_UNLIKELY(format->may_equal_header))
        set_apart_from_header(format, start, out);
    return problem;
}
