/* record.h: records are plain structs with a descriptor.
 * The descriptor gives CSV, JSON, key selection, the binary codec, state inspection and schema evolution.
 *
 *     WEIR_RECORD(order, (string, id), (decimal, price), (optional(string), coupon), (address, ship_to));
 *
 * Wherever a macro takes a type, it is one of bool, int32, int64, double, decimal, time, string, bytes, a record's
 * name, or optional(one of those). An optional is a struct of `value` and `present`. */
#ifndef WEIR_RECORD_H
#define WEIR_RECORD_H

#include <weir/macros.h>
#include <weir/values.h>

/* These numbers are stored in snapshots. */
typedef enum weir_kind {
    WEIR_KIND_BOOL = 1,
    WEIR_KIND_INT32,
    WEIR_KIND_INT64,
    WEIR_KIND_DOUBLE,
    WEIR_KIND_DECIMAL,
    WEIR_KIND_TIME,
    WEIR_KIND_STRING,
    WEIR_KIND_BYTES,
    WEIR_KIND_RECORD,
    WEIR_KIND_OPTIONAL, /* The value at offset 0, then a bool at `inner->size`. */
} weir_kind;

typedef struct weir_type weir_type;

/* The last two may follow a field's name: (string, user, .column = "customer.id"). */
typedef struct weir_field {
    const char *name;
    const weir_type *type;
    size_t offset;
    const char *column;   /* The CSV header or dotted JSON path that it is read from, if not its name. */
    const char *formerly; /* Its name in earlier snapshots. */
} weir_field;

struct weir_type {
    weir_kind kind;
    const char *name;
    size_t size;
    const weir_field *fields; /* Of a record. */
    size_t field_count;
    const weir_type *inner; /* Of an optional. */
};

typedef struct weir_context weir_context;

/* Where a function's results go. `emit` copies what it keeps. */
typedef struct weir_collector {
    void (*emit)(struct weir_collector *collector, const void *record);
} weir_collector;

/* The C type, the descriptor and the collector of a type. */
#define WEIR_C(type) WEIR_PASTE(weir_c_, type)
#define WEIR_TYPE(type) (&WEIR_PASTE(weir_type_, type))
#define WEIR_OUT(type) WEIR_PASTE(weir_out_, type)
#define weir_c_optional(type) weir_optional_##type
#define weir_type_optional(type) weir_type_optional_##type

#define WEIR_RECORD(record, ...) \
    typedef struct record { \
        WEIR_EACH(WEIR_MEMBER, record, __VA_ARGS__) \
    } record; \
    static const weir_field weir_fields_##record[] = {WEIR_EACH(WEIR_FIELD, record, __VA_ARGS__)}; \
    static const weir_type weir_type_##record = {.kind = WEIR_KIND_RECORD, \
                                                 .name = #record, \
                                                 .size = sizeof(record), \
                                                 .fields = weir_fields_##record, \
                                                 .field_count = WEIR_COUNT(__VA_ARGS__)}; \
    WEIR_COMPANIONS(record, record)

/* Passes a record on: weir_emit(out, (user_total){...}). */
#define weir_emit(out, ...) WEIR_EMIT(WEIR_UNIQUE, out, __VA_ARGS__)

/* The rest is machinery. */

#define WEIR_EMIT(local, out, ...) \
    do { \
        WEIR_CHECKED(__typeof__((out)->record[0]), local, \
                     "this is not the type that the function declares as its output", __VA_ARGS__); \
        (out)->collector.emit(&(out)->collector, &(local)); \
    } while (0)

#define WEIR_MEMBER(record, field) WEIR_MEMBER_ field
#define WEIR_MEMBER_(type, member, ...) WEIR_C(type) member;
#define WEIR_FIELD(record, field) WEIR_APPLY(WEIR_FIELD_, record, WEIR_UNWRAP field)
#define WEIR_FIELD_(record, of, member, ...) \
    {.name = #member, .type = WEIR_TYPE(of), .offset = offsetof(record, member), __VA_ARGS__},

#define WEIR_COMPANIONS(token, c_type) \
    typedef c_type weir_c_##token; \
    typedef struct { \
        weir_collector collector; \
        c_type record[]; /* Never there: it carries the type. */ \
    } weir_out_##token; \
    typedef struct { \
        c_type value; \
        bool present; \
    } weir_optional_##token; \
    WEIR_UNUSED static const weir_type weir_type_optional_##token = {.kind = WEIR_KIND_OPTIONAL, \
                                                                     .name = "optional", \
                                                                     .size = sizeof(weir_optional_##token), \
                                                                     .inner = &weir_type_##token}

#define WEIR_SCALAR(token, c_type) \
    WEIR_API extern const weir_type weir_type_##token; \
    WEIR_COMPANIONS(token, c_type)

WEIR_SCALAR(boolean, bool);
WEIR_SCALAR(int32, int32_t);
WEIR_SCALAR(int64, int64_t);
WEIR_SCALAR(double, double);
WEIR_SCALAR(decimal, weir_decimal);
WEIR_SCALAR(time, weir_time);
WEIR_SCALAR(string, weir_string);
WEIR_SCALAR(bytes, weir_bytes);

/* Before C23, `bool` is a macro for _Bool, and may arrive here as either. */
#define weir_c_bool weir_c_boolean
#define weir_c__Bool weir_c_boolean
#define weir_type_bool weir_type_boolean
#define weir_type__Bool weir_type_boolean
#define weir_out_bool weir_out_boolean
#define weir_out__Bool weir_out_boolean
#define weir_optional_bool weir_optional_boolean
#define weir_optional__Bool weir_optional_boolean
#define weir_type_optional_bool weir_type_optional_boolean
#define weir_type_optional__Bool weir_type_optional_boolean

#endif
