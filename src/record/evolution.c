#include "record/evolution.h"

#include <stdio.h>
#include <weir/arithmetic.h>

#include "base/error.h"
#include "base/nearest.h"
#include "record/codec.h"

static const weir_field *field_named(const weir_type *record, const char *name) {
    for (size_t i = 0; name != NULL && i < record->field_count; i++)
        if (strcmp(record->fields[i].name, name) == 0) return &record->fields[i];
    return NULL;
}

static const weir_field *saved_field(const weir_type *saved, const weir_field *declared) {
    const weir_field *same = field_named(saved, declared->name);
    return same != NULL ? same : field_named(saved, declared->formerly);
}

static size_t claims_on(const weir_field *field, const weir_type *saved, const weir_type *declared) {
    size_t claims = 0;
    for (size_t i = 0; i < declared->field_count; i++) claims += saved_field(saved, &declared->fields[i]) == field;
    return claims;
}

/* Whether the bytes of one scalar, as a value or as a key, mean the same as the other. */
static bool reads_as(weir_kind from, weir_kind to) {
    return from == to || (from == WEIR_KIND_INT64 && to == WEIR_KIND_TIME) ||
           (from == WEIR_KIND_TIME && to == WEIR_KIND_INT64) || (from == WEIR_KIND_STRING && to == WEIR_KIND_BYTES);
}

static bool widens(weir_kind from, weir_kind to) {
    if (from == WEIR_KIND_INT32) return to == WEIR_KIND_INT64 || to == WEIR_KIND_DOUBLE || to == WEIR_KIND_DECIMAL;
    return from == WEIR_KIND_INT64 && to == WEIR_KIND_DECIMAL;
}

bool weir_keys_agree(const weir_type *saved, const weir_type *declared) {
    if (saved->kind == WEIR_KIND_INT32 && declared->kind == WEIR_KIND_INT64) return true;
    if (!reads_as(saved->kind, declared->kind) || saved->field_count != declared->field_count) return false;
    if (saved->kind == WEIR_KIND_OPTIONAL) return weir_keys_agree(saved->inner, declared->inner);
    for (size_t i = 0; i < saved->field_count; i++) {
        const weir_field *namesake = saved_field(saved, &declared->fields[i]);
        bool moved = namesake != NULL && namesake != &saved->fields[i];
        if (moved || !weir_keys_agree(saved->fields[i].type, declared->fields[i].type)) return false;
    }
    return true;
}

/* Checking */

typedef struct checker {
    weir_change_visitor *visit;
    void *context;
    bool possible;
} checker;

static WEIR_PRINTF(3, 4) void report(checker *check, weir_change change, const char *format, ...) {
    if (change == WEIR_CHANGE_IMPOSSIBLE) check->possible = false;
    if (check->visit == NULL) return;
    weir_error words;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&words, WEIR_OK, format, arguments);
    va_end(arguments);
    check->visit(check->context, change, words.message);
}

typedef struct field_path {
    char text[256];
} field_path;

static field_path path_to(const char *parent, const char *name) {
    field_path path;
    snprintf(path.text, sizeof path.text, "%s%s%s", parent, *parent != '\0' ? "." : "", name);
    return path;
}

/* The new field that `dropped` may have become: one of its type, of a similar name, or whose .formerly is astray. */
static const char *likely_successor(const weir_field *dropped, const weir_type *saved, const weir_type *declared) {
    weir_nearest nearest = {.wanted = dropped->name};
    for (size_t i = 0; i < declared->field_count; i++) {
        const weir_field *added = &declared->fields[i];
        if (saved_field(saved, added) != NULL) continue;
        weir_nearest alone = {.wanted = dropped->name};
        weir_nearest_offer(&alone, added->name);
        bool similar = alone.distance * 2 <= strlen(dropped->name) || strstr(added->name, dropped->name) != NULL;
        if (similar || added->formerly != NULL || weir_type_equal(dropped->type, added->type))
            weir_nearest_offer(&nearest, added->name);
    }
    return nearest.best;
}

/* Whether a field's own name and its former one were both saved, other than by reusing that name after the rename.
 * Following a swap would swap again at each resume. */
static bool is_ambiguous(const weir_field *field, const weir_type *saved, const weir_type *declared) {
    const weir_field *former = field_named(saved, field->formerly), *heir = field_named(declared, field->formerly);
    return former != NULL && former != saved_field(saved, field) &&
           (heir == NULL || field_named(saved, heir->formerly) != NULL);
}

static void compare(checker *check, const char *path, const weir_type *saved, const weir_type *declared);

static void compare_records(checker *check, const char *path, const weir_type *saved, const weir_type *declared) {
    for (size_t i = 0; i < declared->field_count; i++) {
        const weir_field *field = &declared->fields[i], *old = saved_field(saved, field);
        field_path here = path_to(path, field->name);
        if (is_ambiguous(field, saved, declared))
            report(check, WEIR_CHANGE_IMPOSSIBLE,
                   "field '%s' has .formerly = \"%s\", but both were saved, so that rename takes two upgrades",
                   here.text, field->formerly);
        if (old == NULL) {
            report(check, WEIR_CHANGE_SAFE, "field '%s' is new", here.text);
            continue;
        }
        if (strcmp(old->name, field->name) != 0)
            report(check, WEIR_CHANGE_SAFE, "field '%s' was '%s'", here.text, old->name);
        compare(check, here.text, old->type, field->type);
    }
    for (size_t i = 0; i < saved->field_count; i++) {
        const weir_field *old = &saved->fields[i];
        field_path here = path_to(path, old->name);
        size_t claims = claims_on(old, saved, declared);
        if (claims > 1)
            report(check, WEIR_CHANGE_IMPOSSIBLE, "several fields claim field '%s', by name or by .formerly",
                   here.text);
        if (claims > 0) continue;
        const char *successor = likely_successor(old, saved, declared);
        if (successor == NULL)
            report(check, WEIR_CHANGE_SAFE, "field '%s' is dropped", here.text);
        else
            report(check, WEIR_CHANGE_DOUBTFUL,
                   "field '%s' is gone and '%s' is new. If it was renamed, give '%s' .formerly = \"%s\"", here.text,
                   successor, successor, old->name);
    }
}

static void compare(checker *check, const char *path, const weir_type *saved, const weir_type *declared) {
    const char *open = *path != '\0' ? "field '" : "its type", *close = *path != '\0' ? "'" : "";
    if (declared->kind == WEIR_KIND_OPTIONAL) {
        bool was_optional = saved->kind == WEIR_KIND_OPTIONAL;
        if (!was_optional) report(check, WEIR_CHANGE_SAFE, "%s%s%s becomes optional", open, path, close);
        compare(check, path, was_optional ? saved->inner : saved, declared->inner);
    } else if (saved->kind == WEIR_KIND_OPTIONAL) {
        report(check, WEIR_CHANGE_IMPOSSIBLE, "%s%s%s was optional, and absent values have no place in %s", open, path,
               close, declared->name);
    } else if (saved->kind == WEIR_KIND_RECORD && declared->kind == WEIR_KIND_RECORD) {
        compare_records(check, path, saved, declared);
    } else if (saved->kind != declared->kind) {
        if (reads_as(saved->kind, declared->kind) || widens(saved->kind, declared->kind))
            report(check, WEIR_CHANGE_SAFE, "%s%s%s goes from %s to %s", open, path, close, saved->name,
                   declared->name);
        else
            report(check, WEIR_CHANGE_IMPOSSIBLE, "%s%s%s was %s and is now %s, which cannot hold every saved value",
                   open, path, close, saved->name, declared->name);
    }
}

bool weir_evolution_check(const weir_type *saved, const weir_type *declared, weir_change_visitor *visit,
                          void *context) {
    checker check = {visit, context, true};
    compare(&check, "", saved, declared);
    return check.possible;
}

/* Converting */

typedef enum action { COPY, ZERO, WIDEN, WRAP, KEEP_OPTIONAL, REBUILD } action;

struct weir_evolution {
    action action;
    const weir_type *saved; /* NULL for ZERO. */
    const weir_type *declared;
    size_t saved_size;     /* Encoded, or 0 if that varies. */
    size_t source;         /* Of a field: its place in the saved record. */
    weir_evolution *parts; /* One for each declared field, or for an optional's value. */
};

static bool plan_into(weir_evolution *plan, const weir_type *saved, const weir_type *declared, weir_arena *arena) {
    *plan = (weir_evolution){.action = ZERO, .saved = saved, .declared = declared};
    if (saved == NULL) return true;
    plan->saved_size = weir_encoded_size(saved);
    if (declared->kind < WEIR_KIND_RECORD) {
        plan->action = reads_as(saved->kind, declared->kind) ? COPY : WIDEN;
        return true;
    }
    plan->parts = weir_arena_zeroed(arena, WEIR_MAX(declared->field_count, 1), sizeof *plan->parts);
    if (plan->parts == NULL) return false;
    if (declared->kind == WEIR_KIND_OPTIONAL) {
        bool was_optional = saved->kind == WEIR_KIND_OPTIONAL;
        if (!plan_into(plan->parts, was_optional ? saved->inner : saved, declared->inner, arena)) return false;
        plan->action = !was_optional ? WRAP : plan->parts->action == COPY ? COPY : KEEP_OPTIONAL;
        return true;
    }
    plan->action = saved->field_count == declared->field_count ? COPY : REBUILD;
    for (size_t i = 0; i < declared->field_count; i++) {
        const weir_field *old = saved_field(saved, &declared->fields[i]);
        weir_evolution *part = &plan->parts[i];
        if (!plan_into(part, old != NULL ? old->type : NULL, declared->fields[i].type, arena)) return false;
        part->source = old != NULL ? (size_t)(old - saved->fields) : 0;
        if (part->action != COPY || part->source != i) plan->action = REBUILD;
    }
    return true;
}

const weir_evolution *weir_evolution_plan(const weir_type *saved, const weir_type *declared, weir_arena *arena) {
    weir_evolution *plan = weir_arena_alloc(arena, sizeof *plan);
    return plan != NULL && plan_into(plan, saved, declared, arena) ? plan : NULL;
}

bool weir_evolution_keeps_bytes(const weir_evolution *plan) {
    return plan->action == COPY;
}

static void put_zero_value(const weir_type *type, weir_buf *out) {
    for (size_t i = 0; i < type->field_count; i++) put_zero_value(type->fields[i].type, out);
    if (type->kind == WEIR_KIND_RECORD) return;
    size_t size = weir_encoded_size(type);
    weir_put_zeros(out, WEIR_MAX(size, 1));
}

static void widen(const weir_evolution *plan, weir_reader *in, weir_buf *out) {
    int64_t number = plan->saved->kind == WEIR_KIND_INT32 ? (int32_t)weir_take_u32(in) : (int64_t)weir_take_u64(in);
    union {
        int64_t integer;
        double real;
        weir_decimal decimal;
    } wide = {.integer = number};
    if (plan->declared->kind == WEIR_KIND_DOUBLE) wide.real = (double)number;
    if (plan->declared->kind == WEIR_KIND_DECIMAL) wide.decimal = weir_decimal_of(number, 0);
    weir_buf_append(out, &wide, plan->declared->size);
}

/* Fields mostly keep their order, so this reads on from the last one, and starts over only to go back. */
static void rebuild(const weir_evolution *plan, weir_reader *in, weir_buf *out) {
    const weir_reader start = *in;
    const weir_field *fields = plan->saved->fields;
    size_t next = 0;
    for (size_t i = 0; i < plan->declared->field_count && !in->failed; i++) {
        const weir_evolution *part = &plan->parts[i];
        if (part->action != ZERO) {
            if (part->source < next) {
                *in = start;
                next = 0;
            }
            for (; next < part->source; next++) weir_value_skip(fields[next].type, in);
            next++;
        }
        weir_evolve(part, in, out);
    }
    for (; next < plan->saved->field_count; next++) weir_value_skip(fields[next].type, in);
}

void weir_evolve(const weir_evolution *plan, weir_reader *in, weir_buf *out) {
    switch (plan->action) {
    case COPY: {
        weir_bytes bytes = plan->saved_size != 0 ? weir_take(in, plan->saved_size) : weir_value_skip(plan->saved, in);
        weir_buf_append(out, bytes.data, bytes.size);
        break;
    }
    case ZERO: put_zero_value(plan->declared, out); break;
    case WIDEN: widen(plan, in, out); break;
    case REBUILD: rebuild(plan, in, out); break;
    case WRAP:
    case KEEP_OPTIONAL:
        if (plan->action == WRAP || weir_take_u8(in) != 0) {
            weir_put_u8(out, 1);
            weir_evolve(plan->parts, in, out);
        } else {
            weir_take(in, plan->parts->saved_size);
            put_zero_value(plan->declared, out);
        }
        break;
    }
}
