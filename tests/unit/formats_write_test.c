/* What is written is exact, and reads back the same. */
#include <math.h>

#include "base/decimal.h"
#include "record/codec.h"
#include "support/check.h"
#include "support/reading.h"

WEIR_RECORD(inner, (int32, small), (optional(string), label));
WEIR_RECORD(nested, (string, name), (optional(inner), part), (bytes, blob), (bool, flag), (optional(time), at));
WEIR_RECORD(flat, (optional(string), label), (int64, count), (double, ratio), (optional(decimal), sum), (time, at),
            (string, name));
WEIR_RECORD(words, (string, a), (string, b));
WEIR_RECORD(maybes, (optional(string), a), (optional(int64), b));

static weir_string random_text(uint64_t *seed, weir_arena *arena) {
    static const char *const parts[] = {
        "a", "b",  "007", "user", "5\" disk", "sixteen-or-more-bytes", ",",    ";",   "\"", "\n",  "\r",
        " ", "\t", "\\",  "é",    "😀",        "\xEF\xBB\xBF",          "\x01", "---", "|",  "null"};
    const char *text = "";
    for (uint64_t count = random_below(seed, 4); count > 0; count--)
        text = weir_arena_printf(arena, "%s%s", text, parts[random_below(seed, WEIR_LENGTH(parts))]);
    return weir_text(text);
}

static int64_t random_integer(uint64_t *seed) {
    return (int64_t)weir_mix(random_below(seed, UINT32_MAX)) >> random_below(seed, 64);
}

static void fill(const weir_type *type, void *value, uint64_t *seed, weir_arena *arena) {
    int64_t number = random_integer(seed);
    switch (type->kind) {
    case WEIR_KIND_BOOL: *(bool *)value = number & 1; break;
    case WEIR_KIND_INT32: *(int32_t *)value = (int32_t)number; break;
    case WEIR_KIND_INT64:
    case WEIR_KIND_TIME: *(int64_t *)value = number; break;
    case WEIR_KIND_DOUBLE: *(double *)value = (double)number * pow(10, (double)random_below(seed, 60) - 40); break;
    case WEIR_KIND_DECIMAL:
        weir_decimal_pack((weir_int128)number * (random_integer(seed) >> 12), (unsigned)random_below(seed, 36), value);
        break;
    case WEIR_KIND_STRING: *(weir_string *)value = random_text(seed, arena); break;
    case WEIR_KIND_BYTES: *(weir_bytes *)value = weir_string_bytes(random_text(seed, arena)); break;
    case WEIR_KIND_OPTIONAL:
        ((bool *)value)[type->inner->size] = number & 1;
        if (number & 1) fill(type->inner, value, seed, arena);
        break;
    case WEIR_KIND_RECORD:
        for (size_t i = 0; i < type->field_count; i++)
            fill(type->fields[i].type, (uint8_t *)value + type->fields[i].offset, seed, arena);
    }
}

static void round_trip(const weir_type *type, weir_format_kind kind) {
    uint64_t seed = type->size;
    weir_arena arena = {0};
    weir_buf text = {0};
    weir_buf written = {0};
    weir_error err;
    const weir_output_format *format;
    weir_format_options options = {.input = kind};
    assert_ok(weir_output_format_new(&options, kind, type, &arena, &format, &err), &err);
    weir_buf_append(&text, weir_format_header(format).data, weir_format_header(format).size);
    for (int i = 0; i < 5000; i++) {
        void *value = weir_arena_zeroed(&arena, 1, type->size);
        fill(type, value, &seed, &arena);
        assert_null(weir_format_encode(format, value, &text));
        weir_value_encode(type, value, &written);
    }
    for (size_t step = 7; step < 100000; step *= 11) {
        reading file;
        weir_buf read = {0};
        const char *failure = strchr(read_text(&file, type, &options, weir_buf_bytes(&text), step), '!');
        if (failure != NULL) fail_msg("%.300s", failure);
        for (size_t at = 0; at < file.values.size; at += type->size)
            weir_value_encode(type, file.values.data + at, &read);
        assert_true(weir_bytes_equal(weir_buf_bytes(&read), weir_buf_bytes(&written)));
        weir_buf_destroy(&read);
        reading_destroy(&file);
    }
    weir_buf_destroy(&text);
    weir_buf_destroy(&written);
    weir_arena_destroy(&arena);
}

static void random_records_read_back_the_same(void **state) {
    (void)state;
    const weir_type *types[] = {WEIR_TYPE(nested),         WEIR_TYPE(flat),   WEIR_TYPE(words),
                                WEIR_TYPE(maybes),         WEIR_TYPE(string), WEIR_TYPE(optional(decimal)),
                                WEIR_TYPE(optional(inner))};
    for (size_t i = 0; i < WEIR_LENGTH(types); i++) {
        round_trip(types[i], WEIR_FORMAT_CSV);
        round_trip(types[i], WEIR_FORMAT_JSONL);
    }
}

/* `expected` is the header and the record, or a part of why it is refused. */
static void check(const weir_type *type, weir_format_options options, const void *record, const char *expected) {
    weir_arena arena = {0};
    weir_buf text = {0};
    weir_error err;
    const weir_output_format *format;
    assert_ok(weir_output_format_new(&options, options.output, type, &arena, &format, &err), &err);
    weir_bytes header = weir_format_header(format);
    weir_buf_append(&text, header.data, header.size);
    const char *problem = weir_format_encode(format, record, &text);
    if (problem != NULL) {
        assert_contains(problem, expected);
        assert_int_equal(text.size, header.size);
    } else {
        weir_put_u8(&text, 0);
        assert_string_equal(text.data, expected);
    }
    weir_buf_destroy(&text);
    weir_arena_destroy(&arena);
}

#define writes(record, type, expected, ...) \
    check(WEIR_TYPE(type), (weir_format_options){__VA_ARGS__}, &(record), expected)

static void records_have_one_plain_form(void **state) {
    (void)state;
    nested record = {weir_text("a \"b\""),
                     {{-5, {.present = false}}, true},
                     {(const uint8_t *)"hi", 2},
                     true,
                     {1700000000250, true}};
    writes(record, nested,
           "name,part.small,part.label,blob,flag,at\n\"a \"\"b\"\"\",-5,,aGk=,true,2023-11-14T22:13:20.250Z\n");
    writes(record, nested,
           "{\"name\":\"a \\\"b\\\"\",\"part\":{\"small\":-5,\"label\":null},\"blob\":\"aGk=\",\"flag\":true,"
           "\"at\":\"2023-11-14T22:13:20.250Z\"}\n",
           .output = WEIR_FORMAT_JSONL);
    words like_the_header = {weir_text("a"), weir_text("b")};
    writes(like_the_header, words, "a,b\n\"a\",b\n");
}

static void in_the_excel_dialect_a_formula_stays_text(void **state) {
    (void)state;
    words record = {weir_text("=1+1"), weir_text(" @cmd")};
    writes(record, words, "a,b\n=1+1,\" @cmd\"\n");
    writes(record, words,
           "\xEF\xBB\xBF"
           "a,b\r\n\"'=1+1\",\"' @cmd\"\r\n",
           .dialect = "excel");
    maybes negative = {{weir_text("-5"), true}, {-5, true}};
    writes(negative, maybes,
           "\xEF\xBB\xBF"
           "a,b\r\n\"'-5\",-5\r\n",
           .dialect = "excel");
}

static void what_would_not_read_back_is_refused(void **state) {
    (void)state;
    words cut_short = {weir_text("long enough, with a comma"), {"é", 1}};
    writes(cut_short, words, "b is not UTF-8");
    double ratio = -INFINITY;
    writes(ratio, double, "NaN or infinite");
    writes(ratio, double, "\"-Infinity\"\n", .output = WEIR_FORMAT_JSONL, .non_finite = true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_read_back_the_same),
        cmocka_unit_test(records_have_one_plain_form),
        cmocka_unit_test(in_the_excel_dialect_a_formula_stays_text),
        cmocka_unit_test(what_would_not_read_back_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
