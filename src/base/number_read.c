/* A text is read twice, with a point and with a comma for its decimal mark. It is ambiguous if both readings work. */
#include "base/decimal.h"
#include "base/floating.h"
#include "base/number.h"
#include "base/scanner.h"

enum { TEXT_MAX = 400, EXPONENT_MAX = 99999 };

/* Its value is `digits`, which have no leading zeros, times 10 to the power of `exponent`. */
typedef struct reading {
    char digits[TEXT_MAX + WEIR_NUMBER_ROOM];
    int count;
    int exponent;
    bool negative;
    bool has_punctuation;
} reading;

static int take_digits(weir_scanner *text, reading *number) {
    const char *start = text->at;
    for (; text->at < text->end && weir_is_digit(*text->at); text->at++)
        if (number->count > 0 || *text->at != '0') number->digits[number->count++] = *text->at;
    return (int)(text->at - start);
}

static const char *take_separator(weir_scanner *text, char mark) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
    if (text->at == text->end || *text->at == mark) return NULL;
    for (size_t i = 0; i < WEIR_LENGTH(separators); i++)
        if (weir_skip_text(text, separators[i])) return separators[i];
    return NULL;
}

/* The groups after the first. They have three digits or, as in India, two in all but the last. */
static bool take_groups(weir_scanner *text, char mark, int first, reading *number) {
    const char *separator = take_separator(text, mark);
    if (separator == NULL) return true;
    if (first == 0 || first > 3 || number->count != first) return false;
    number->has_punctuation = separator[0] == ',' || separator[0] == '.';
    for (int width = 0;;) {
        int count = take_digits(text, number);
        if (!weir_skip_text(text, separator)) return count == 3;
        if (width == 0) width = count == 2 && first < 3 && separator[0] == ',' ? 2 : 3;
        if (count != width) return false;
    }
}

static bool take_exponent(weir_scanner *text, reading *number) {
    if (!weir_skip_text(text, "e") && !weir_skip_text(text, "E")) return true;
    bool negative = !weir_skip_text(text, "+") && weir_skip_text(text, "-");
    const char *start = text->at;
    int exponent = 0;
    for (; text->at < text->end && weir_is_digit(*text->at); text->at++)
        exponent = WEIR_MIN(exponent * 10 + (*text->at - '0'), EXPONENT_MAX);
    number->exponent += negative ? -exponent : exponent;
    return text->at > start;
}

static bool read_with(weir_string string, char mark, reading *number) {
    weir_scanner text = weir_scanner_of(string);
    number->count = number->exponent = 0;
    number->has_punctuation = false;
    number->negative = !weir_skip_text(&text, "+") && (weir_skip_text(&text, "-") || weir_skip_text(&text, "\u2212"));
    int whole = take_digits(&text, number);
    if (!take_groups(&text, mark, whole, number)) return false;
    if (text.at < text.end && *text.at == mark) {
        text.at++;
        number->has_punctuation = true;
        number->exponent = -take_digits(&text, number);
    }
    return (whole > 0 || number->exponent < 0) && take_exponent(&text, number) && text.at == text.end;
}

static const char *read_number(weir_string text, weir_decimal_mark mark, reading *number) {
    static const char not_a_number[] = "is not a number; write one such as -1234.56, with no unit";
    if (text.size == 0) return not_a_number;
    if (text.size > TEXT_MAX) return "is too long for a number";
    reading other;
    if (mark == WEIR_MARK_POINT || mark == WEIR_MARK_COMMA) {
        bool point = mark == WEIR_MARK_POINT;
        if (read_with(text, point ? '.' : ',', number)) return NULL;
        if (!read_with(text, point ? ',' : '.', &other)) return not_a_number;
        return point ? "has a decimal comma, but the decimal mark is a point"
                     : "has a decimal point, but the decimal mark is a comma";
    }
    if (!read_with(text, '.', number)) return read_with(text, ',', number) ? NULL : not_a_number;
    if (!number->has_punctuation || (mark == WEIR_MARK_USUALLY_POINT && memchr(text.data, '.', text.size) != NULL))
        return NULL;
    if (!read_with(text, ',', &other)) return NULL;
    return "is ambiguous: its mark may separate thousands or decimals; pass --decimal-mark point or --decimal-mark "
           "comma";
}

weir_decimal_mark weir_mark_taken_for(weir_string text) {
    bool has_point = memchr(text.data, '.', text.size) != NULL;
    if (text.size > TEXT_MAX || (!has_point && memchr(text.data, ',', text.size) == NULL)) return WEIR_MARK_UNKNOWN;
    reading number;
    if (!read_with(text, ',', &number)) return WEIR_MARK_UNKNOWN;
    if (!read_with(text, '.', &number)) return WEIR_MARK_COMMA;
    return has_point ? WEIR_MARK_POINT : WEIR_MARK_UNKNOWN;
}

static bool drop_last_zero(reading *number) {
    if (number->exponent >= 0 || (number->count > 0 && number->digits[number->count - 1] != '0')) return false;
    if (number->count > 0) number->count--;
    number->exponent++;
    return true;
}

static bool units_of(const reading *number, weir_int128 *units) {
    int zeros = number->count > 0 ? WEIR_MAX(number->exponent, 0) : 0;
    if (number->count + zeros > WEIR_DECIMAL_DIGITS) return false;
    *units = 0;
    for (int i = 0; i < number->count; i++) *units = *units * 10 + (number->digits[i] - '0');
    *units *= weir_wide_power_of_ten((unsigned)zeros);
    if (number->negative) *units = -*units;
    return true;
}

const char *weir_read_int64(weir_string text, weir_decimal_mark mark, int64_t *out) {
    reading number;
    const char *problem = read_number(text, mark, &number);
    if (problem != NULL) return problem;
    while (drop_last_zero(&number)) continue;
    if (number.exponent < 0) return "is not a whole number";
    weir_int128 units;
    if (!units_of(&number, &units) || units > INT64_MAX || units < INT64_MIN) return "does not fit in an int64";
    /* Spreadsheets save whole numbers of twelve digits or more as 1.23457E+11. */
    if (number.count > 0 && number.exponent > 0 && number.count + number.exponent >= 12)
        return "may have lost its last digits in a spreadsheet; write it in full";
    *out = (int64_t)units;
    return NULL;
}

const char *weir_read_decimal(weir_string text, weir_decimal_mark mark, weir_decimal *out) {
    reading number;
    const char *problem = read_number(text, mark, &number);
    if (problem != NULL) return problem;
    while (WEIR_MAX(number.count, -number.exponent) > WEIR_DECIMAL_DIGITS && drop_last_zero(&number)) continue;
    weir_int128 units;
    if (units_of(&number, &units) && weir_decimal_pack(units, (unsigned)WEIR_MAX(-number.exponent, 0), out))
        return NULL;
    return "has more than the 35 digits that a decimal holds";
}

const char *weir_read_double(weir_string text, weir_decimal_mark mark, double *out) {
    /* Text of this length in C's notation has no second reading. */
    bool long_and_plain = mark != WEIR_MARK_COMMA && text.size > 16 && weir_is_digit(text.data[text.size - 1]);
    if (long_and_plain && weir_double_from_chars(text.data, text.size, out)) return NULL;
    reading number;
    const char *problem = read_number(text, mark, &number);
    if (problem != NULL) return problem;
    char *end = number.digits + number.count;
    if (number.count == 0) *end++ = '0';
    *end++ = 'e';
    end = weir_write_int64(end, number.exponent);
    if (!weir_double_from_chars(number.digits, (size_t)(end - number.digits), out))
        return "is beyond the range of a double";
    if (number.negative) *out = -*out;
    return NULL;
}
