/* input.h: a type, flattened for reading, and what CSV and JSON share in filling its fields. */
#ifndef WEIR_FORMATS_INPUT_H
#define WEIR_FORMATS_INPUT_H

#include "base/decimal.h"
#include "formats/format.h"
#include "record/text.h"

/* The `present` flag of an optional. */
typedef struct weir_presence {
    size_t offset;
    const struct weir_presence *outer;
} weir_presence;

/* A field at any depth. */
typedef struct weir_target {
    weir_kind kind; /* Never optional. */
    size_t offset;
    const weir_presence *presence; /* Of the nearest optional around it, or NULL. */
    bool optional;                 /* That optional is the field itself. */
    bool exact;                    /* Another field's column differs from this one's only in case or spacing. */
    const char *path;              /* "ship_to.city" */
    weir_string column;            /* Empty if the user said that there is none. */
    uint64_t name_hash;
} weir_target;

struct weir_input_format {
    const weir_type *type;
    weir_target *fields; /* Those that are not records. */
    size_t field_count;
    weir_target *nests; /* Nested records. */
    size_t nest_count;
    bool has_optionals;
    bool is_bare;         /* The type is not a record. */
    uint64_t fingerprint; /* The same for formats that put the same columns in the same places. */
    uint8_t delimiter;    /* 0 if it is to be found. */
    weir_value_style style;
    weir_layout message_layout;
};

/* Names match in any ASCII case, and with or without spaces, _ - and dots. A hash can be extended with more of a name.
 */
uint64_t weir_name_hash(uint64_t hash, weir_string name);

typedef enum weir_match { WEIR_NO_MATCH, WEIR_LOOSE_MATCH, WEIR_EXACT_MATCH } weir_match;
weir_match weir_target_match(const weir_target *target, weir_string name);

static inline void weir_mark_present(const weir_presence *presence, uint8_t *record) {
    for (; presence != NULL; presence = presence->outer) record[presence->offset] = true;
}

/* Once all values were read: whether one that was not is wanting. */
static inline bool weir_target_is_needed(const weir_target *target, const uint8_t *record) {
    return !target->optional && (target->presence == NULL || record[target->presence->offset]);
}

/* Sets the field and marks it present. A string points to `text`. Fails with WEIR_BAD_RECORD or WEIR_NO_MEMORY. */
weir_status weir_target_read(const weir_target *target, weir_string text, const weir_value_style *style,
                             weir_arena *scratch, uint8_t *record, weir_error *err);

/* Stores a number that weir_scan_plain found, if weir_scalar_read would give the same. */
WEIR_INLINE bool weir_store_plain(weir_kind kind, const weir_plain_number *number, const weir_value_style *style,
                                  void *value) {
    if (WEIR_UNLIKELY(style->mark == WEIR_MARK_UNKNOWN ? number->scale == 3
                                                       : style->mark == WEIR_MARK_COMMA && number->scale != 0))
        return false;
    /* The first number such as 1.234 is left to weir_scalar_read, which notes what its point was taken for. */
    if (number->scale == 3 && style->mark == WEIR_MARK_USUALLY_POINT && style->marks != NULL &&
        style->marks->first != WEIR_MARK_POINT && number->units >= 1000 && number->units < 1000000)
        return false;
    if (kind == WEIR_KIND_DOUBLE) return weir_plain_double(number, value);
    int64_t units = weir_plain_units(number);
    if (kind == WEIR_KIND_DECIMAL) {
        *(weir_decimal *)value = weir_decimal_of(units, number->scale);
        return true;
    }
    if (number->scale != 0) return false;
    if (kind == WEIR_KIND_INT32) return (*(int32_t *)value = (int32_t)units) == units;
    *(int64_t *)value = units;
    if (kind == WEIR_KIND_INT64) return true;
    if (style->time.unit == WEIR_EPOCH_UNKNOWN) return weir_is_plainly_ms((uint64_t)units);
    if (style->time.unit == WEIR_EPOCH_S) return !__builtin_mul_overflow(units, 1000, (int64_t *)value);
    return style->time.unit == WEIR_EPOCH_MS;
}

static inline bool weir_kind_is_numeric(weir_kind kind) {
    return kind >= WEIR_KIND_INT32 && kind <= WEIR_KIND_TIME;
}

/* Rejects the record added last, unless `status` is WEIR_OK. False if it is WEIR_NO_MEMORY. */
bool weir_settle_record(weir_records *records, void *record, weir_status status, const weir_error *err);

#endif
