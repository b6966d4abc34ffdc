/* Numbers, times, durations and sizes as text. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weir/connector.h>

#include "base/calendar.h"
#include "base/units.h"
#include "record/text.h"
#include "support/check.h"

typedef struct example {
    const char *text;
    const char *expected; /* As it is written again, or ! and a part of the problem. */
} example;

static void check(weir_kind kind, weir_value_style style, const example *examples) {
    for (const example *each = examples; each->text != NULL; each++) {
        weir_decimal value;
        char text[WEIR_NUMBER_ROOM] = "";
        const char *problem = weir_scalar_read(kind, weir_text(each->text), &style, &value);
        if (problem == NULL) *weir_scalar_write(text, kind, &value) = '\0';
        if (each->expected[0] == '!' ? problem == NULL || strstr(problem, each->expected + 1) == NULL
                                     : strcmp(text, each->expected) != 0)
            fail_msg("'%s' gave '%s' rather than '%s'", each->text, problem != NULL ? problem : text, each->expected);
    }
}

#define EXAMPLES(...) ((const example[]){__VA_ARGS__, {NULL, NULL}})

/* clang-format off */
static void decimals_keep_every_digit(void **state) {
    (void)state;
    check(WEIR_KIND_DECIMAL, (weir_value_style){0}, EXAMPLES(
        {"1.50", "1.50"}, {"-0.05", "-0.05"}, {"+.5", "0.5"}, {"5.", "5"}, {"1.5e3", "1500"}, {"15E-4", "0.0015"},
        {"12,5", "12.5"}, {"0,234", "0.234"}, {"1234,567", "1234.567"}, {"1.234.567", "1234567"},
        {"1,234,567.8", "1234567.8"}, {"12,34,567", "1234567"}, {"1\u00A0234,567", "1234.567"}, {"0e99999999999", "0"},
        {"99999999999999999999999999999999999", "99999999999999999999999999999999999"},
        {"1e-35", "0.00000000000000000000000000000000001"}, {"1e35", "!35 digits"}, {"1e-36", "!35 digits"},
        {"1,234", "!ambiguous"}, {"1,23,4", "!not a number"}, {"1.2.3", "!not a number"}, {"12 34", "!not a number"},
        {"$5", "!not a number"}, {"5-", "!not a number"}, {".", "!not a number"}, {"1e", "!not a number"}));
    check(WEIR_KIND_DECIMAL, (weir_value_style){.mark = WEIR_MARK_COMMA}, EXAMPLES({"1.5", "!has a decimal point"}));
}

static void whole_numbers_are_never_rounded(void **state) {
    (void)state;
    check(WEIR_KIND_INT64, (weir_value_style){0}, EXAMPLES(
        {"-9223372036854775808", "-9223372036854775808"}, {"9223372036854775808", "!does not fit"}, {"007", "7"},
        {"17850.0", "17850"}, {"0.00", "0"}, {"1e3", "1000"}, {"1.5", "!not a whole"}, {"1.23457E+11", "!spreadsheet"}));
}

static void doubles_are_short_and_plain(void **state) {
    (void)state;
    check(WEIR_KIND_DOUBLE, (weir_value_style){0}, EXAMPLES(
        {"100000.0", "100000"}, {"0.30000000000000004", "0.30000000000000004"}, {"-0", "-0"}, {"1e-6", "0.000001"},
        {"1.5e-7", "1.5e-7"}, {"1e20", "100000000000000000000"}, {"1e21", "1e21"}, {"5e-324", "5e-324"},
        {"1e999", "!range"}, {"inf", "!not a number"}, {"0x10", "!not a number"}));
}

static void times_are_read_in_their_usual_forms(void **state) {
    (void)state;
    const char *noon = "2024-05-13T12:00:00Z";
    check(WEIR_KIND_TIME, (weir_value_style){0}, EXAMPLES(
        {noon, noon}, {"2024-05-13 12:00", noon}, {"2024-05-13T08:00:00-0400", noon}, {"2024-05-13 14:00:00+02", noon},
        {"20240513T120000Z", noon}, {"2024/05/13 12:00:00 UTC", noon}, {"13.05.2024 12:00", noon},
        {"5/13/2024 12:00:00 PM", noon}, {"13 May 2024 12:00", noon}, {"May 13, 2024, 12:00 pm", noon},
        {"1715601600000", noon}, {"1715601600000.0", noon}, {"2024-05-13T12:00:00.1239Z", "2024-05-13T12:00:00.123Z"},
        {"2024-02-29", "2024-02-29T00:00:00Z"}, {"1000", "1970-01-01T00:00:01Z"}, {"-1", "1969-12-31T23:59:59.999Z"},
        {"2023-02-29", "!not a date"}, {"2024-05-13 25:00", "!not a time"}, {"2024-05-13 12:00 CET", "!offset"},
        {"1/2/2024", "!--date-order"}, {"13/05/24", "!two digits"}, {"1715601600", "!seconds or"}, {"12.5", "!seconds or"},
        {"1715601600000000", "!--epoch-unit us"}, {"20240513", "!may be a date"}, {"202405131200", "!may be a date"},
        {"1.7156E+12", "!spreadsheet"}, {"+999999999-01-01", "!too far"}, {"soon", "!not a time"}));
    check(WEIR_KIND_TIME, (weir_value_style){.time.unit = WEIR_EPOCH_S}, EXAMPLES({"1715601600.25", "2024-05-13T12:00:00.250Z"}));
    check(WEIR_KIND_TIME, (weir_value_style){.time.unit = WEIR_EPOCH_NS}, EXAMPLES({"1715601600000000001", noon}));
    check(WEIR_KIND_TIME, (weir_value_style){.time.order = WEIR_MONTH_FIRST}, EXAMPLES({"13/05/2024", "!not a date"}));
}

static void a_zone_knows_its_changes_of_the_clock(void **state) {
    (void)state;
    weir_value_style style = {0};
    assert_false(weir_zone_load("/etc/localtime", &style.time.zone));
    assert_true(weir_zone_load("Europe/Paris", &style.time.zone));
    check(WEIR_KIND_TIME, style, EXAMPLES(
        {"2024-01-15 12:00", "2024-01-15T11:00:00Z"}, {"2124-07-15 12:00:00.5", "2124-07-15T10:00:00.500Z"},
        {"2024-07-15 12:00Z", "2024-07-15T12:00:00Z"}, {"2024-03-31 02:30", "!skip"}, {"2024-10-27 02:30", "!twice"}));
    weir_time jump;
    weir_time local = weir_days_of_date((weir_date){2024, 3, 31}) * WEIR_DAY_MS + WEIR_MINUTES(150) + 1;
    assert_int_equal(weir_zone_instant(style.time.zone, local, &jump), WEIR_LOCAL_SKIPPED);
    assert_string_equal(weir_time_text(jump).text, "2024-03-31T01:00:00Z");
    assert_int_equal(weir_zone_offset_ms(style.time.zone, jump - 1), WEIR_HOURS(1));
    assert_int_equal(weir_zone_offset_ms(style.time.zone, jump), WEIR_HOURS(2));
    assert_int_equal(weir_zone_offset_ms((weir_zone){0}, jump), 0);
}
/* clang-format on */

static void dates_agree_with_the_c_library(void **state) {
    (void)state;
    for (int64_t days = -800000; days < 800000; days += 3) {
        struct tm expected;
        gmtime_r(&(time_t){days * 86400}, &expected);
        weir_date date = weir_date_of_days(days);
        assert_true(date.year == expected.tm_year + 1900 && date.month == expected.tm_mon + 1 &&
                    date.day == expected.tm_mday);
        assert_true(weir_date_is_valid(date) && weir_days_of_date(date) == days);
        assert_int_equal(weir_date_is_valid((weir_date){date.year, date.month, date.day + 1}),
                         weir_date_of_days(days + 1).day != 1);
    }
}

static void numbers_agree_with_the_c_library(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t bits = weir_mix(i);
        char text[WEIR_NUMBER_ROOM] = "";
        char expected[WEIR_NUMBER_ROOM];
        *weir_write_int64(text, (int64_t)bits >> i % 64) = '\0';
        snprintf(expected, sizeof expected, "%lld", (long long)bits >> i % 64);
        assert_string_equal(text, expected);

        double value = (double)(bits >> i % 64) / pow(10, (double)(i % 23));
        if (i % 5 == 0) memcpy(&value, &bits, sizeof value);
        if (!isfinite(value)) continue;
        char *end = weir_write_double(text, value);
        *end = '\0';
        double read = 0;
        assert_null(weir_read_double(weir_text(text), WEIR_MARK_POINT, &read));
        assert_true(strtod(text, NULL) == value && read == value);
        weir_plain_number plain;
        if (weir_scan_plain(text, &plain) == end && weir_plain_double(&plain, &read)) assert_true(read == value);
    }
}

static void durations_and_sizes_take_units(void **state) {
    (void)state;
    weir_error err;
    weir_duration duration;
    uint64_t size;
    assert_ok(weir_parse_duration("1.5min", &duration, &err), &err);
    assert_int_equal(duration, 90000);
    assert_ok(weir_parse_duration("10 Seconds", &duration, &err), &err);
    assert_int_equal(duration, 10000);
    assert_ok(weir_parse_size("2 gb", &size, &err), &err);
    assert_int_equal(size, UINT64_C(2) << 30);
    static const char *const wrong[] = {"", "s", "-1s", "1 week", "0.1ms", "1.2.3s", "99999999999999999d"};
    for (size_t i = 0; i < WEIR_LENGTH(wrong); i++)
        assert_fails(weir_parse_duration(wrong[i], &duration, &err), WEIR_USAGE, &err, "not a duration");
    assert_string_equal(weir_duration_text(1500).text, "1.5 s");
    assert_string_equal(weir_size_text(512 << 20).text, "512 MB");
    assert_string_equal(weir_count_text(1234567).text, "1,234,567");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_keep_every_digit),
        cmocka_unit_test(whole_numbers_are_never_rounded),
        cmocka_unit_test(doubles_are_short_and_plain),
        cmocka_unit_test(times_are_read_in_their_usual_forms),
        cmocka_unit_test(a_zone_knows_its_changes_of_the_clock),
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(numbers_agree_with_the_c_library),
        cmocka_unit_test(durations_and_sizes_take_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
