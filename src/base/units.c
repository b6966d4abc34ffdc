#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/decimal.h"
#include "base/number.h"
#include "base/time_text.h"

typedef struct unit {
    uint64_t size;
    const char *names; /* The first is the one that is printed. */
} unit;

static const unit durations[] = {
    {1, "ms milli millis millisecond milliseconds"},
    {1000, "s sec secs second seconds"},
    {60000, "min m mins minute minutes"},
    {3600000, "h hour hours"},
    {86400000, "d day days"},
    {0, NULL},
};

static const unit sizes[] = {
    {1, "B byte bytes"},
    {UINT64_C(1) << 10, "KB k kib kibibytes"},
    {UINT64_C(1) << 20, "MB m mib mebibytes"},
    {UINT64_C(1) << 30, "GB g gib gibibytes"},
    {UINT64_C(1) << 40, "TB t tib tebibytes"},
    {0, NULL},
};

static uint64_t size_of_unit(const unit *units, weir_string name) {
    for (; units->names != NULL; units++) {
        weir_string rest = weir_text(units->names);
        for (weir_string each; weir_string_split(&rest, ' ', &each);)
            if (each.size == name.size && strncasecmp(each.data, name.data, name.size) == 0) return units->size;
    }
    return 0;
}

/* A number with no unit counts in the smallest one, as in Flink. Fractions of that are dropped, but never to zero. */
static bool parse_amount(const char *text, const unit *units, int64_t *out) {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789.");
    weir_string name = weir_string_trim(weir_text(text + digits));
    uint64_t size = name.size == 0 ? 1 : size_of_unit(units, name);
    weir_decimal number;
    if (size == 0 || digits > 20 || weir_read_decimal((weir_string){text, digits}, WEIR_MARK_POINT, &number) != NULL)
        return false;
    weir_int128 amount = weir_decimal_units(number) * size / weir_wide_power_of_ten(weir_decimal_scale(number));
    *out = (int64_t)amount;
    return amount <= INT64_MAX && (amount > 0 || weir_decimal_units(number) == 0);
}

weir_status weir_parse_duration(const char *text, weir_duration *out, weir_error *err) {
    if (parse_amount(text, durations, out)) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "'%s' is not a duration; write one such as 200ms, 10s, 5min, 2h or 30d", text);
}

weir_status weir_parse_size(const char *text, uint64_t *out, weir_error *err) {
    int64_t size;
    if (!parse_amount(text, sizes, &size))
        return weir_fail(err, WEIR_USAGE, "'%s' is not a size; write one such as 64K, 512M or 2G", text);
    *out = (uint64_t)size;
    return WEIR_OK;
}

static weir_short_text amount_text(const char *sign, uint64_t amount, const unit *units) {
    while (units[1].names != NULL && amount >= units[1].size) units++;
    weir_uint128 tenths = ((weir_uint128)amount * 10 + units->size / 2) / units->size;
    char fraction[] = {tenths % 10 != 0 ? '.' : '\0', (char)('0' + tenths % 10), '\0'};
    weir_short_text out;
    snprintf(out.text, sizeof out.text, "%s%" PRIu64 "%s %.*s", sign, (uint64_t)(tenths / 10), fraction,
             (int)strcspn(units->names, " "), units->names);
    return out;
}

weir_short_text weir_duration_text(weir_duration duration) {
    if (duration < 0) return amount_text("-", -(uint64_t)duration, durations);
    return amount_text("", (uint64_t)duration, durations);
}

weir_short_text weir_size_text(uint64_t bytes) {
    return amount_text("", bytes, sizes);
}

weir_short_text weir_count_text(uint64_t count) {
    char digits[WEIR_NUMBER_ROOM];
    size_t size = (size_t)(weir_write_uint64(digits, count) - digits);
    weir_short_text out = {{0}};
    char *to = out.text;
    for (size_t i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0) *to++ = ',';
        *to++ = digits[i];
    }
    return out;
}

weir_short_text weir_time_text(weir_time time) {
    char text[WEIR_NUMBER_ROOM];
    weir_short_text out = {{0}};
    memcpy(out.text, text, (size_t)(weir_write_time(text, time) - text));
    return out;
}
