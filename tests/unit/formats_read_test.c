/* Files as people save them give the clean file's records or a message, wherever they are cut. */
#include "formats/csv.h"
#include "formats/encoding.h"
#include "support/check.h"
#include "support/reading.h"

WEIR_RECORD(payment, (string, user_id), (decimal, amount), (time, timestamp));
WEIR_RECORD(note, (string, who), (optional(string), what), (optional(int32), count));
WEIR_RECORD(address, (string, city), (optional(int64), zip));
WEIR_RECORD(order, (string, user, .column = "customer.id"), (optional(address), ship_to), (double, price));

#define HEAD "user_id,amount,timestamp\n"
#define CLEAN \
    "{user_id: 007, amount: 1234.50, timestamp: 2023-11-14T22:13:20Z}\n" \
    "{user_id: Zoë Lee, amount: -3.25, timestamp: 1970-01-01T00:00:01Z}\n"
#define FIRST "007,1234.50,1700000000000"
#define SECOND "Zoë Lee,-3.25,1000"
#define FIRST_JSON "{\"user_id\":\"007\",\"amount\":1234.50,\"timestamp\":1700000000000}"
#define SECOND_JSON "{\"user_id\":\"Zoë Lee\",\"amount\":-3.25,\"timestamp\":1000}"

/* An expectation that starts with ! is a part of a message. */
static void check(const weir_type *type, weir_format_options options, const char *text, const char *expected) {
    size_t size = strlen(text);
    for (size_t step = 1; step <= WEIR_MAX(size, 1); step++) {
        reading file;
        const char *listing = read_text(&file, type, &options, (weir_bytes){(const uint8_t *)text, size}, step);
        if (expected[0] == '!' ? strstr(listing, expected + 1) == NULL : strcmp(listing, expected) != 0)
            fail_msg("in steps of %zu,\n%s\ngave\n%s\nrather than\n%s", step, text, listing, expected);
        reading_destroy(&file);
    }
}

#define reads(type, text, expected, ...) check(WEIR_TYPE(type), (weir_format_options){__VA_ARGS__}, text, expected)
#define COLUMN(field, header) .columns = {&(weir_setting){field, header}, 1}

static const char *const forms[] = {
    HEAD FIRST "\n" SECOND "\n",
    HEAD FIRST "\n" SECOND,
    "\xEF\xBB\xBF" HEAD FIRST "\n" SECOND "\n",
    "user_id,amount,timestamp\r\n" FIRST "\r\n" SECOND "\r\n",
    "user_id,amount,timestamp\r" FIRST "\r" SECOND "\r",
    "\n" HEAD "\n" FIRST "\r\n  \n,,\n" SECOND "\n\n,,\n",
    "Payments, \"May\nsize 5\",,\nExported: 2024-05-01\n\n" HEAD FIRST "\n" SECOND "\n",
    "\"Unclosed title\n" HEAD FIRST "\n" SECOND "\n",
    HEAD FIRST "\n" HEAD "\xEF\xBB\xBFuser_id,amount,timestamp\r\n" SECOND "\n",
    "user_id;amount;timestamp\n007;1.234,50;1700000000000\nZoë Lee;-3,25;1000\n",
    "sep=:\nuser_id:amount:timestamp\n007:1 234,50:1700000000000\nZoë Lee:−3,25:1000\n",
    "user_id\tamount\ttimestamp\n007\t1,234.50\t1700000000000\nZoë Lee\t-3.25\t1000\n",
    "| user_id | amount | timestamp |\n|---|---:|---|\n| 007 | 1'234.50 | 1700000000000 |\n| Zoë Lee | -3.25 | 1000 "
    "|\n",
    "User ID   Amount  Timestamp\n-------  -------  ---\n007      1234.50  2023-11-14 22:13:20\nZoë Lee    -3.25  "
    "1000\n",
    "user_id amount timestamp\n007 1234.50 1700000000000\n\"Zoë Lee\" -3.25 1000\n",
    "TIMESTAMP,Remarks,Amount ,userId\n1700000000000,\"a,\n\"\"b\"\"\",1234.50,007\n1000,5\" disk,-3.25,Zoë Lee\n",
    "user_id, amount, timestamp\n 007 , \"1,234.50\" ,\t2023-11-15T03:43:20+05:30\n \"Zoë Lee\", -3.25 , 1000 \n",
    "\"user_id\",\"amount\",\"timestamp\"\n\"007\",\"1.23450E+03\",\"1700000000000\"\n\"\",\"\",\"\"\n\"Zoë "
    "Lee\",\"-3.25\",\"1000\"\n",
    "user_id,amount,timestamp,\n" FIRST ",\n" SECOND "\n",
    HEAD FIRST ",\n" SECOND ",,\n",
    "user_id,amount,timestamp,old\n" FIRST ",caf\xE9\n" SECOND ",\n",
    FIRST_JSON "\n" SECOND_JSON "\n",
    "\xEF\xBB\xBF" FIRST_JSON "\r\n \r\n\r\n" SECOND_JSON,
    FIRST_JSON "\r" SECOND_JSON "\r",
    "{ \"Timestamp\": \"2023-11-14T22:13:20Z\", \"amount\": \"1,234.50\", \"userId\": \"007\", \"x\": [1e999, {}] }\n"
    "{\"user_\\u0069d\":\"Zo\\u00eb Lee\",\"amount\":-325e-2,\"timestamp\":\"1000\",\"id\":123456789012345678901234}\n",
};

static void each_form_gives_the_clean_records(void **state) {
    (void)state;
    for (size_t i = 0; i < WEIR_LENGTH(forms); i++) reads(payment, forms[i], CLEAN);
    reads(payment, "", "");
    reads(payment, HEAD, "");
    reads(payment, "user_id~amount~timestamp\n007~1234.50~1700000000000\nZoë Lee~-3.25~1000\n", CLEAN,
          .delimiter = "~");
    reads(payment, "who,amount,timestamp\n" FIRST "\n" SECOND, CLEAN, COLUMN("user_id", "Who"));
    reads(payment, "who,amount,timestamp\n" FIRST "\n" SECOND, CLEAN, COLUMN("input.user_id", "who"));
    reads(payment, forms[0], CLEAN, COLUMN("other.user_id", "who"));
}

static void a_head_that_arrives_in_pieces_gives_the_same_layout(void **state) {
    (void)state;
    for (size_t i = 0; i < WEIR_LENGTH(forms); i++) {
        reading file;
        weir_bytes text = weir_string_bytes(weir_text(forms[i]));
        read_text(&file, WEIR_TYPE(payment), &(weir_format_options){0}, text, SIZE_MAX);
        weir_layout layout;
        weir_cut head;
        weir_error err;
        weir_status status = WEIR_NOT_FOUND;
        for (text.size = 0; status == WEIR_NOT_FOUND && forms[i][text.size++] != '\0';)
            status = weir_format_head(file.format, WEIR_FORMAT_AUTO, text, false, &layout, &head, &err);
        assert_ok(status, &err);
        layout.flags |= file.layout.flags & WEIR_CSV_MAY_GROUP; /* The first rows may add that caution. */
        assert_memory_equal(&layout, &file.layout, sizeof layout);
        reading_destroy(&file);
    }
}

static void what_is_ambiguous_names_the_option_that_settles_it(void **state) {
    (void)state;
    reads(payment, HEAD "a,\"1,234\",1\n", "!2: amount: '1,234' is ambiguous");
    reads(payment, HEAD "a,\"1,234\",1\n", "!amount: 1234,", .decimal_mark = "point");
    reads(payment, HEAD "a,\"1,234\",1\n", "!amount: 1.234,", .decimal_mark = "comma");
    reads(payment, HEAD "a,1.234,1\n", "!amount: 1.234,");
    reads(payment, HEAD "a,1.234,1\n", "!amount: 1234,", .decimal_mark = "comma");
    reads(payment, "user_id;amount;timestamp\na;1.234;1\n", "!--decimal-mark");
    reads(payment, "user_id\tamount\ttimestamp\na\t1.234\t1\nb\t2,5\t1\n", "!2: amount: '1.234' is ambiguous");
    reads(payment, HEAD "a,1,01/02/2024\n", "!--date-order");
    reads(payment, HEAD "a,1,01/02/2024\n", "!2024-02-01T", .date_order = "dmy");
    reads(payment, HEAD "a,1,1700000000\n", "!--epoch-unit s");
    reads(payment, HEAD "a,1,1700000000\n", "!2023-11-14T22:13:20Z", .epoch_unit = "s");
    reads(payment, HEAD "a,1,45413\n", "!count of days");
    reads(payment, HEAD "a,1,45413\n", "!00:00:45.413Z", .epoch_unit = "ms");
    reads(payment, HEAD "a,1,2024-07-01 12:00\n", "!2024-07-01T10:00:00Z", .time_zone = "Europe/Paris");
    reads(payment, HEAD "a,1,2024-07-01 12:00\n", "!--time-zone", .zone_is_required = true);
    reads(payment, HEAD "caf\xE9,1,1\n", "!2: user_id: 'caf\\xE9' is not UTF-8; pass the file's encoding");
    reads(payment, "\xFF\xFEu", "!--encoding utf-16");
    reads(payment, "User ID,userId,amount,timestamp\n", "!two columns for 'user_id'");
    reads(payment, "User ID,user_id,amount,timestamp\na,b,1,1\n", "!user_id: b,");
}

static void a_bad_row_names_its_line_and_spares_the_others(void **state) {
    (void)state;
    reads(payment, "Title\n" HEAD "\"a\nb\",1,1\n\nc,n/a,1\n" SECOND "\n",
          "!6: amount: 'n/a' is not a number; write one such as -1234.56, with no unit\n{user_id: Zoë");
    reads(payment, HEAD "a,12,50,1\n", "!2: the row has 4 cells, but there are 3 columns");
    reads(note, "who,count,what\na,1,234,\n", "!2: the row has 4 cells");
    reads(payment, HEAD "a,1\n", "!2: the row has 2 cells");
    reads(payment, HEAD "Total,2243.81,\n", "!2: timestamp is empty");
    reads(payment, HEAD "\"a\"b,1,1\n" SECOND, "!2: text follows a closing quote");
    reads(payment, HEAD FIRST "\n\"a,1,1\n" SECOND, "!3: a quote opens and never closes");
    reads(payment, HEAD "a,\x1b[2J,1\n", "!'\\x1B[2J'");
    reads(note, "who,what,count\na,b,2147483648\n", "!does not fit in an int32");
    reads(order, "customer.id,ship_to.city,ship_to.zip,price\na,,,NaN\n", "!'NaN' is not a number");
}

static void a_wrong_head_or_option_stops_the_file(void **state) {
    (void)state;
    reads(payment, "user,amount,timestamp\n" FIRST,
          "!no column 'user_id'; name the right column with --column user_id=HEADER");
    reads(payment, FIRST "\n" SECOND "\n", "!Add a header");
    reads(payment, FIRST "\n" HEAD SECOND "\n", "!stands above the header");
    reads(payment, FIRST_JSON, "!--input-format jsonl", .input = WEIR_FORMAT_CSV);
    reads(payment, "[\n  {\n", "!one JSON array");
    reads(payment, "{\n  \"user_id\": 1\n}\n", "!several lines");
    reads(payment, "PK\3\4....\n", "!save the sheet as CSV");
    reads(payment, HEAD, "!whose nearest is 'amount'", COLUMN("amont", "sum"));
    reads(payment, HEAD, "!not optional", COLUMN("amount", ""));
    reads(payment, HEAD, "!--delimiter", .delimiter = "\"");
    reads(payment, HEAD, "!--date-order", .date_order = "ymd");
    reads(payment, HEAD, "!tz database", .time_zone = "Mars/Olympus");
    reads(payment, HEAD, "!iconv -l", .encoding = "runes");
}

static void an_empty_cell_is_absent_and_empty_quotes_are_text(void **state) {
    (void)state;
    reads(note, "who,what,count\n,\"\",\na,,3\n", "{who: , what: , count: null}\n{who: a, what: null, count: 3}\n");
    reads(note, "\"who\",\"what\",\"count\"\n\"a\",\"\",\"\"\n", "{who: a, what: null, count: null}\n");
    reads(note, "who  what  count\na             3\nb    x y\n",
          "{who: a, what: null, count: 3}\n{who: b, what: x y, count: null}\n");
    reads(note, "who,what\na,b\n", "!say that there is none with --column count=");
    reads(note, "who,what\na,b\n", "{who: a, what: b, count: null}\n", COLUMN("count", ""));
}

static void nested_fields_are_named_by_path(void **state) {
    (void)state;
    const char *expected = "{user: 17, ship_to: {city: Oslo, zip: 150}, price: 1.5}\n"
                           "{user: b, ship_to: {city: Rome, zip: null}, price: 2}\n"
                           "{user: c, ship_to: null, price: 3}\n{user: d, ship_to: null, price: 4}\n";
    reads(order,
          "{\"customer\":{\"id\":17},\"ship_to\":{\"city\":\"Oslo\",\"zip\":150},\"price\":1.5}\n"
          "{\"customer\":{\"id\":\"b\"},\"ship_to\":{\"city\":\"Rome\",\"zip\":null},\"price\":2}\n"
          "{\"customer\":{\"id\":\"c\"},\"ship_to\":null,\"price\":3}\n{\"customer.id\":\"d\",\"price\":4}\n",
          expected);
    reads(order, "customer.id,ship_to.city,ship_to.zip,price\n17,Oslo,150,1.5\nb,Rome,,2\nc,,,3\nd,,,4\n", expected);
    reads(order, "{\"customer\":{\"id\":1},\"items\":[{\"p\":7},{\"p\":8}]}", "!price: 8}",
          COLUMN("price", "items.1.p"));
    reads(order, "{\"customer\":{\"id\":1},\"ship_to\":5,\"price\":1}", "!ship_to is not an object");
    reads(order, "{\"customer\":{\"id\":1},\"ship_to\":{},\"price\":1}", "!ship_to.city is missing");
}

static void json_decimals_never_pass_through_a_double(void **state) {
    (void)state;
    reads(payment, FIRST_JSON "\n{\"user_id\":\"a\",\"amount\":12345678901234567890.123456789012345,\"timestamp\":1}\n",
          "!amount: 12345678901234567890.123456789012345,");
    reads(payment, FIRST_JSON "\n{\"user_id\":\"a\",\"amount\":1.234,\"timestamp\":1}\n", "!amount: 1.234,",
          .decimal_mark = "comma");
}

static void bad_json_is_refused_also_where_it_is_not_read(void **state) {
    (void)state;
    static const char *const values[] = {"01",       "1.",  "-",       "+1",      "tru",         "NaN",
                                         "[1,,2]",   "[1}", "{\"a\"}", "\"\\x\"", "\"\t\"",      "\"\\ud800\"",
                                         "\"\xE9\"", "1 2", "1,",      "1}{",     "1} {\"a\":1", ""};
    for (size_t i = 0; i < WEIR_LENGTH(values); i++) {
        char text[200];
        snprintf(text, sizeof text, "{\"who\":\"a\",\"x\":1}\n{\"who\":\"b\",\"x\":%s}\n", values[i]);
        reads(note, text, "!!2: ");
        snprintf(text, sizeof text, "{\"who\":\"a\",\"count\":1}\n{\"who\":\"b\",\"count\":%s}\n", values[i]);
        reads(note, text, "!!2: ");
    }
    reads(note, "{\"who\":\"a\"}\n{\"who\":null}\n", "!2: who is null");
    reads(note, "{\"who\":\"a\",\"who\":\"b\"}\n", "!who is given twice");
    reads(note, "{\"who\":{\"id\":1}}\n", "!--column who=who.KEY");
}

static void a_message_is_one_record(void **state) {
    (void)state;
    static const char *const messages[] = {FIRST, FIRST "\r\n", FIRST_JSON, FIRST_JSON, " " FIRST_JSON "\n"};
    reading file;
    read_text(&file, WEIR_TYPE(payment), &(weir_format_options){0}, (weir_bytes){0}, 1);
    weir_error err;
    payment record;
    for (size_t i = 0; i < WEIR_LENGTH(messages); i++) {
        weir_bytes message = padded_copy(&file.arena, weir_string_bytes(weir_text(messages[i])));
        assert_ok(
            weir_format_decode_one(file.format, WEIR_FORMAT_AUTO, &file.decoder, message, &file.arena, &record, &err),
            &err);
        assert_true(weir_string_is(record.user_id, "007") && record.timestamp == 1700000000000);
    }
    weir_bytes two = padded_copy(&file.arena, weir_string_bytes(weir_text(FIRST "\n" SECOND)));
    assert_fails(weir_format_decode_one(file.format, WEIR_FORMAT_CSV, &file.decoder, two, &file.arena, &record, &err),
                 WEIR_BAD_RECORD, &err, "several rows");
    reading_destroy(&file);
}

static void check_long(const char *start, char filler, size_t count, const char *words) {
    weir_buf text = {0};
    weir_buf_printf(&text, "%s", start);
    memset(weir_buf_reserve(&text, count), filler, count);
    text.size += count;
    weir_buf_printf(&text, "}\n");
    reading file;
    assert_contains(read_text(&file, WEIR_TYPE(payment), &(weir_format_options){0}, weir_buf_bytes(&text), 8 << 20),
                    words);
    reading_destroy(&file);
    weir_buf_destroy(&text);
}

static void what_is_past_a_limit_is_refused(void **state) {
    (void)state;
    check_long(HEAD "\"a", '\n', WEIR_RECORD_TEXT_MAX, "does not close within the 16 MB");
    check_long(HEAD, 'a', WEIR_RECORD_TEXT_MAX, "longer than the 16 MB");
    check_long("{\"a\":", '[', 100000, "nested more than 128 deep");
    check_long("", ',', WEIR_RECORD_TEXT_MAX, "at most 16384 columns");
    check_long(HEAD "a,", '9', 1000, "the row has 2 cells");
}

static void other_encodings_convert_in_any_pieces(void **state) {
    (void)state;
    static const uint8_t utf16[] = {0xFF, 0xFE, 'Z', 0, 0xEB, 0, 0x3D, 0xD8, 0x00, 0xDE, 0x00, 0xDE, 'a', 0};
    weir_transcoder *transcoder;
    weir_error err;
    weir_buf out = {0};
    assert_ok(weir_transcoder_new("utf-16", &transcoder, &err), &err);
    weir_bytes in = {utf16, 0};
    for (size_t i = 0; i < 10; i++) {
        in.size++;
        assert_ok(weir_transcode(transcoder, &in, &out, &err), &err);
    }
    assert_true(weir_string_is(weir_bytes_string(weir_buf_bytes(&out)), "Zë😀"));
    in.size += 4;
    assert_fails(weir_transcode(transcoder, &in, &out, &err), WEIR_REFUSED, &err, "--encoding");
    weir_transcoder_free(transcoder);
    weir_buf_destroy(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_the_clean_records),
        cmocka_unit_test(a_head_that_arrives_in_pieces_gives_the_same_layout),
        cmocka_unit_test(what_is_ambiguous_names_the_option_that_settles_it),
        cmocka_unit_test(a_bad_row_names_its_line_and_spares_the_others),
        cmocka_unit_test(a_wrong_head_or_option_stops_the_file),
        cmocka_unit_test(an_empty_cell_is_absent_and_empty_quotes_are_text),
        cmocka_unit_test(nested_fields_are_named_by_path),
        cmocka_unit_test(json_decimals_never_pass_through_a_double),
        cmocka_unit_test(bad_json_is_refused_also_where_it_is_not_read),
        cmocka_unit_test(a_message_is_one_record),
        cmocka_unit_test(what_is_past_a_limit_is_refused),
        cmocka_unit_test(other_encodings_convert_in_any_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
