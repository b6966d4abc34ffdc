#include "cli/sketch.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/nearest.h"

/* Patterns for the name of a field. */
static const char key_names[] = "@(*customer*|*user*|*account*|*client*|*device*|*member*|*sensor*|*card*)";
static const char label_names[] = "@(?(*_)@(id|no|code|zip|phone|number|sku|key)|*@(postcode|zipcode|userid))";
static const char time_names[] = "@(*time*|*date*|?(*_)@(ts|at))";
static const char money_names[] = "@(*amount*|*total*|*price*|*cost*|*revenue*|*balance*|*value*|*fee*)";
static const char reserved_names[] =
    "@(asm|auto|bool|break|case|char|const|continue|default|do|double|else|enum|errno|extern|false|float|for|goto|if|"
    "inline|int|linux|long|register|restrict|return|short|signed|sizeof|static|stderr|stdin|stdout|struct|switch|true|"
    "typedef|typeof|union|unix|unsigned|void|volatile|while|weir_*|[0-9]*|)";

static bool is_like(const char *name, const char *patterns) {
    return fnmatch(patterns, name, FNM_EXTMATCH) == 0;
}

/* "Unit Price" and "UnitPrice" both give unit_price. */
static weir_sketch_field field_for(const weir_column *column) {
    weir_sketch_field field = {.column = column};
    size_t size = 0;
    const unsigned char *header = (const unsigned char *)column->header;
    for (const unsigned char *c = header; *c != '\0' && size + 2 < WEIR_SKETCH_NAME_MAX; c++) {
        if (!isalnum(*c)) continue;
        if (size > 0 && (!isalnum(c[-1]) || (isupper(*c) && islower(c[-1])))) field.name[size++] = '_';
        field.name[size++] = (char)tolower(*c);
    }
    bool is_label = is_like(field.name, label_names);
    bool is_number = weir_column_reads_as(column, WEIR_KIND_DOUBLE) || weir_column_reads_as(column, WEIR_KIND_DECIMAL);
    if (weir_column_reads_as(column, WEIR_KIND_TIME) && !is_label && (!is_number || is_like(field.name, time_names)))
        field.kind = WEIR_KIND_TIME;
    else if (!is_number && !is_label && is_like(field.name, money_names) && weir_column_is_mostly_numbers(column))
        field.kind = WEIR_KIND_DECIMAL; /* The job will then name the cells that are not. */
    else if (!is_number || is_label || column->has_leading_zero)
        field.kind = !is_number && weir_column_reads_as(column, WEIR_KIND_BOOL) ? WEIR_KIND_BOOL : WEIR_KIND_STRING;
    else if (weir_column_reads_as(column, WEIR_KIND_INT64) && !is_like(field.name, money_names))
        field.kind = WEIR_KIND_INT64;
    else
        field.kind = weir_column_reads_as(column, WEIR_KIND_DECIMAL) ? WEIR_KIND_DECIMAL : WEIR_KIND_DOUBLE;
    return field;
}

static int merit_as_key(const weir_sketch_field *field) {
    if (field->kind != WEIR_KIND_STRING && field->kind != WEIR_KIND_INT64) return 1;
    return 2 + 4 * is_like(field->name, key_names) + 2 * is_like(field->name, label_names) +
           (field->kind == WEIR_KIND_STRING);
}

static int merit_as_sum(const weir_sketch_field *field) {
    if (field->kind != WEIR_KIND_DECIMAL && field->kind != WEIR_KIND_INT64) return 0;
    return 1 + 2 * is_like(field->name, money_names) + (field->kind == WEIR_KIND_DECIMAL);
}

static const weir_column *guess(const weir_column *columns, size_t count, const weir_column *taken,
                                int (*merit)(const weir_sketch_field *)) {
    const weir_column *best = NULL;
    int best_merit = 0;
    for (const weir_column *column = columns; column < columns + count; column++) {
        weir_sketch_field field = field_for(column);
        if (column == taken || merit(&field) <= best_merit) continue;
        best = column;
        best_merit = merit(&field);
    }
    return best;
}

static weir_status find(const weir_column *columns, size_t count, const char *header, const weir_column **found,
                        weir_error *err) {
    weir_nearest nearest = {.wanted = header};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(columns[i].header, header) == 0 || (*found == NULL && strcasecmp(columns[i].header, header) == 0))
            *found = &columns[i];
        weir_nearest_offer(&nearest, columns[i].header);
    }
    if (*found != NULL) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "there is no column '%s'; the nearest is '%s'", header, nearest.best);
}

static weir_sketch_field *add_field(weir_sketch *sketch, const weir_column *column) {
    weir_sketch_field *field = &sketch->fields[sketch->field_count++];
    *field = field_for(column);
    bool is_taken = is_like(field->name, reserved_names) || is_like(field->name, "column_[0-9]*");
    for (const weir_sketch_field *other = sketch->fields; other < field; other++)
        is_taken |= strcmp(other->name, field->name) == 0;
    if (is_taken) snprintf(field->name, sizeof field->name, "column_%zu", sketch->field_count);
    return field;
}

weir_status weir_sketch_plan(const weir_column *columns, size_t count, const char *key, const char *sum,
                             weir_sketch *sketch, weir_error *err) {
    const weir_column *keyed = NULL, *summed = NULL;
    if (key != NULL && find(columns, count, key, &keyed, err) != WEIR_OK) return err->status;
    if (sum != NULL && find(columns, count, sum, &summed, err) != WEIR_OK) return err->status;
    if (keyed == NULL) keyed = guess(columns, count, summed, merit_as_key);
    if (summed == NULL) summed = guess(columns, count, keyed, merit_as_sum);
    if (keyed == NULL || keyed == summed) return weir_fail(err, WEIR_USAGE, "the key and the sum need a column each");
    if (summed != NULL && !weir_column_is_mostly_numbers(summed))
        return weir_fail(err, WEIR_USAGE, "'%s' cannot be summed, as most of its values are not numbers",
                         summed->header);

    *sketch = (weir_sketch){0};
    size_t others = 0;
    for (const weir_column *column = columns; column < columns + count; column++) {
        if (column != keyed && column != summed && ++others > WEIR_SKETCH_FIELDS_MAX - 2) continue;
        weir_sketch_field *field = add_field(sketch, column);
        if (column == keyed) {
            field->kind = WEIR_KIND_STRING;
            sketch->key = field;
        } else if (column == summed) {
            field->kind = WEIR_KIND_DECIMAL;
            sketch->summed = field;
        }
    }
    return WEIR_OK;
}

static bool is_optional(const weir_sketch_field *field) {
    return field->kind != WEIR_KIND_STRING && field->column->has_gaps;
}

static void write_field(const weir_sketch_field *field, weir_buf *out) {
    static const char *const types[] = {
        [WEIR_KIND_BOOL] = "bool",       [WEIR_KIND_INT64] = "int64", [WEIR_KIND_DOUBLE] = "double",
        [WEIR_KIND_DECIMAL] = "decimal", [WEIR_KIND_TIME] = "time",   [WEIR_KIND_STRING] = "string"};
    const char *header = field->column->header;
    weir_buf_printf(out, is_optional(field) ? "(optional(%s), %s" : "(%s, %s", types[field->kind], field->name);
    if (strcmp(header, field->name) != 0) {
        weir_buf_printf(out, ", .column = \"");
        for (const unsigned char *c = (const unsigned char *)header; *c != '\0'; c++) {
            bool is_special = *c == '"' || *c == '\\' || (*c == '?' && c[1] == '?');
            weir_buf_printf(out, *c < ' ' ? "\\%03o" : is_special ? "\\%c" : "%c", *c);
        }
        weir_buf_printf(out, "\"");
    }
    weir_buf_printf(out, ")");
}

static const char *key_in_result(const weir_sketch *sketch) {
    return is_like(sketch->key->name, "@(count|total)") ? "key" : sketch->key->name;
}

void weir_sketch_write_job(const weir_sketch *sketch, const char *name, weir_buf *out) {
    const weir_sketch_field *key = sketch->key, *summed = sketch->summed;
    weir_buf_printf(out, "/* For each %s: a count of its rows%s%s. */\n#include <weir/weir.h>\n\nWEIR_RECORD(row",
                    key->name, summed != NULL ? ", and the exact total of " : "", summed != NULL ? summed->name : "");
    for (size_t i = 0; i < sketch->field_count; i++) {
        weir_buf_printf(out, ",\n            ");
        write_field(&sketch->fields[i], out);
    }
    weir_buf_printf(out, ");\nWEIR_RECORD(result, (string, %s), (int64, count)%s);\n\n", key_in_result(sketch),
                    summed != NULL ? ", (decimal, total)" : "");
    weir_buf_printf(out, "WEIR_VALUE_STATE(row_count, \"count\", int64);\n%s\nWEIR_PROCESS(add_row, row, result) {\n",
                    summed != NULL ? "WEIR_VALUE_STATE(running_total, \"total\", decimal);\n" : "");
    weir_buf_printf(out, "    int64_t count = weir_get(ctx, row_count) + 1;\n    weir_set(ctx, row_count, count);\n");
    if (summed != NULL && is_optional(summed))
        weir_buf_printf(out,
                        "    weir_decimal total = weir_get(ctx, running_total);\n"
                        "    if (in->%s.present) total = weir_add(ctx, total, in->%s.value);\n",
                        summed->name, summed->name);
    else if (summed != NULL)
        weir_buf_printf(out, "    weir_decimal total = weir_add(ctx, weir_get(ctx, running_total), in->%s);\n",
                        summed->name);
    if (summed != NULL) weir_buf_printf(out, "    weir_set(ctx, running_total, total);\n");
    weir_buf_printf(out, "    weir_emit(out, (result){.%s = weir_key(ctx, string), .count = count%s});\n}\n\n",
                    key_in_result(sketch), summed != NULL ? ", .total = total" : "");
    weir_buf_printf(out,
                    "WEIR_JOB(job, \"%s\") {\n"
                    "    weir_keyed *by_key = weir_key_by(weir_input(job, row), \"%s\"%s);\n"
                    "    weir_output(weir_process(by_key, add_row, .uid = \"totals\", .state = {row_count%s}));\n}\n",
                    name, key->name, key->column->has_gaps ? ", .default_key = \"unknown\"" : "",
                    summed != NULL ? ", running_total" : "");
}

static void write_feed(const weir_sketch *sketch, const char *key, int cents, weir_buf *out) {
    weir_buf_printf(out, "    weir_test_feed(test, row, .%s = weir_text(\"%s\")", sketch->key->name, key);
    if (sketch->summed != NULL)
        weir_buf_printf(out,
                        is_optional(sketch->summed) ? ", .%s = {weir_decimal_of(%d, 2), true}"
                                                    : ", .%s = weir_decimal_of(%d, 2)",
                        sketch->summed->name, cents);
    weir_buf_printf(out, ");\n");
}

void weir_sketch_write_test(const weir_sketch *sketch, const char *name, weir_buf *out) {
    weir_buf_printf(out,
                    "/* Run it with: weir test %s_test.c */\n#include <assert.h>\n#include <weir/testing.h>\n\n"
                    "#include \"%s.c\"\n\nint main(void) {\n    weir_test *test = weir_test_start(&weir_this_job);\n",
                    name, name);
    write_feed(sketch, "ada", 150, out);
    write_feed(sketch, "bob", 900, out);
    weir_buf_printf(out, "\n    /* State survives a crash, and a change of parallelism. */\n"
                         "    weir_test_checkpoint(test);\n    weir_test_restore(test, .parallelism = 2);\n");
    write_feed(sketch, "ada", 225, out);
    weir_buf_printf(
        out,
        "\n    result last = {0};\n    while (weir_test_take(test, result, &last)) continue;\n"
        "    assert(weir_test_error(test) == NULL);\n    assert(last.count == 2);\n%s"
        "    weir_test_free(test);\n    return 0;\n}\n",
        sketch->summed != NULL ? "    assert(weir_decimal_compare(last.total, weir_decimal_of(375, 2)) == 0);\n" : "");
}
