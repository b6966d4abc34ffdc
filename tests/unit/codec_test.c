#include <math.h>
#include <stdlib.h>
#include <weir/arithmetic.h>
#include <weir/connector.h>

#include "record/codec.h"
#include "record/evolution.h"
#include "support/check.h"

WEIR_RECORD(point, (int32, x), (int32, y));
WEIR_RECORD(padded, (bool, flag), (int64, count));
WEIR_RECORD(everything, (bool, flag), (string, name), (int32, small), (optional(decimal), price), (double, real),
            (optional(point), where), (time, at), (optional(string), note), (bytes, raw));
WEIR_RECORD(two_texts, (string, first), (string, second));

typedef struct fixture {
    weir_buf a, b;
    weir_arena arena;
    uint64_t seed;
} fixture;

static int set_up(void **state) {
    *state = calloc(1, sizeof(fixture));
    return *state == NULL;
}

static int tear_down(void **state) {
    fixture *f = *state;
    weir_buf_destroy(&f->a);
    weir_buf_destroy(&f->b);
    weir_arena_destroy(&f->arena);
    free(f);
    return 0;
}

static weir_string random_text(fixture *f) {
    size_t size = random_below(&f->seed, 4);
    char *text = weir_arena_alloc(&f->arena, size);
    for (size_t i = 0; i < size; i++) text[i] = "\0\1\2a\xff"[random_below(&f->seed, 5)];
    return (weir_string){text, size};
}

static weir_decimal random_decimal(fixture *f) {
    __int128 units = 0;
    for (uint64_t digits = random_below(&f->seed, WEIR_DECIMAL_DIGITS + 1); digits > 0; digits--)
        units = units * 10 + (random_below(&f->seed, 2) != 0 ? 0 : random_below(&f->seed, 10));
    units = (random_below(&f->seed, 2) != 0 ? -units : units) * 256 + random_below(&f->seed, WEIR_DECIMAL_DIGITS + 1);
    return (weir_decimal){(uint64_t)units, (int64_t)(units >> 64)};
}

static everything random_record(fixture *f) {
    uint64_t bits = weir_mix(f->seed++);
    return (everything){.flag = bits & 1,
                        .name = random_text(f),
                        .small = (int32_t)bits,
                        .price = {random_decimal(f), bits & 2},
                        .real = (double)(int64_t)bits / 7,
                        .where = {{(int32_t)(bits >> 32), -1}, bits & 4},
                        .at = (int64_t)bits,
                        .note = {random_text(f), bits & 8},
                        .raw = weir_string_bytes(random_text(f))};
}

static void assert_same_record(const everything *a, const everything *b) {
    assert_true(a->flag == b->flag && a->small == b->small && a->real == b->real && a->at == b->at);
    assert_true(weir_string_equal(a->name, b->name) && weir_bytes_equal(a->raw, b->raw));
    assert_true(a->price.present == b->price.present && a->where.present == b->where.present &&
                a->note.present == b->note.present);
    assert_true(!a->price.present || weir_decimal_compare(a->price.value, b->price.value) == 0);
    assert_true(!a->where.present || (a->where.value.x == b->where.value.x && a->where.value.y == b->where.value.y));
    assert_true(!a->note.present || weir_string_equal(a->note.value, b->note.value));
}

static int key_order(fixture *f, const weir_type *type, const void *a, const void *b) {
    f->a.size = f->b.size = 0;
    weir_key_encode(type, a, &f->a);
    weir_key_encode(type, b, &f->b);
    int order = weir_bytes_compare(weir_buf_bytes(&f->a), weir_buf_bytes(&f->b));
    return (order > 0) - (order < 0);
}

static void values_and_keys_come_back_as_they_were(void **state) {
    fixture *f = *state;
    for (int i = 0; i < 5000; i++) {
        everything record = random_record(f), back;
        f->a.size = f->b.size = 0;
        weir_value_encode(WEIR_TYPE(everything), &record, &f->a);
        weir_reader reader = weir_reader_of(weir_buf_bytes(&f->a)), skipper = reader;
        weir_value_decode(WEIR_TYPE(everything), &reader, &back);
        assert_true(!reader.failed && reader.left == 0);
        assert_int_equal(weir_value_skip(WEIR_TYPE(everything), &skipper).size, f->a.size);
        assert_true(weir_value_own_strings(WEIR_TYPE(everything), &back, &f->arena));
        memset(f->a.data, 0xEE, f->a.size);
        assert_same_record(&record, &back);

        weir_key_encode(WEIR_TYPE(everything), &record, &f->b);
        assert_true(weir_key_decode(WEIR_TYPE(everything), weir_buf_bytes(&f->b), &f->arena, &back));
        assert_same_record(&record, &back);
    }
}

static void sizes_are_fixed_unless_there_is_text(void **state) {
    fixture *f = *state;
    assert_true(weir_type_is_plain(WEIR_TYPE(point)));
    assert_false(weir_type_is_plain(WEIR_TYPE(padded)));
    assert_int_equal(weir_encoded_size(WEIR_TYPE(padded)), 9);
    assert_int_equal(weir_encoded_size(WEIR_TYPE(everything)), 0);
    weir_value_encode(WEIR_TYPE(optional(point)), &(weir_optional_point){{7, 7}, false}, &f->a);
    assert_int_equal(f->a.size, weir_encoded_size(WEIR_TYPE(optional(point))));
    assert_memory_equal(f->a.data, "\0\0\0\0\0\0\0\0", 9);
}

static void equal_keys_have_equal_bytes(void **state) {
    fixture *f = *state;
    weir_decimal one = weir_decimal_of(1, 0), long_one = weir_decimal_of(100, 2), zero = weir_decimal_of(0, 5);
    assert_int_equal(key_order(f, WEIR_TYPE(decimal), &one, &long_one), 0);
    assert_int_equal(key_order(f, WEIR_TYPE(decimal), &zero, &(weir_decimal){0}), 0);
    assert_int_equal(key_order(f, WEIR_TYPE(double), &(double){0.0}, &(double){-0.0}), 0);
    assert_int_equal(key_order(f, WEIR_TYPE(double), &(double){NAN}, &(double){-NAN}), 0);
    f->a.size = f->b.size = 0;
    weir_key_encode(WEIR_TYPE(int32), &(int32_t){-5}, &f->a);
    weir_key_encode(WEIR_TYPE(int64), &(int64_t){-5}, &f->b);
    assert_true(weir_bytes_equal(weir_buf_bytes(&f->a), weir_buf_bytes(&f->b)));
}

static void keys_sort_as_their_values_do(void **state) {
    fixture *f = *state;
    for (int i = 0; i < 20000; i++) {
        everything a = random_record(f), b = random_record(f);
        int order = weir_decimal_compare(a.price.value, b.price.value);
        assert_int_equal(key_order(f, WEIR_TYPE(decimal), &a.price.value, &b.price.value), (order > 0) - (order < 0));
        assert_int_equal(key_order(f, WEIR_TYPE(double), &a.real, &b.real), (a.real > b.real) - (a.real < b.real));
        assert_int_equal(key_order(f, WEIR_TYPE(time), &a.at, &b.at), (a.at > b.at) - (a.at < b.at));
        order = weir_string_compare(a.name, b.name);
        if (order == 0) order = weir_string_compare(a.note.value, b.note.value);
        two_texts left = {a.name, a.note.value}, right = {b.name, b.note.value};
        assert_int_equal(key_order(f, WEIR_TYPE(two_texts), &left, &right), (order > 0) - (order < 0));
    }
}

static void a_stored_type_is_laid_out_as_the_compiler_did(void **state) {
    fixture *f = *state;
    weir_type_encode(WEIR_TYPE(everything), &f->a);
    weir_reader reader = weir_reader_of(weir_buf_bytes(&f->a));
    const weir_type *type = weir_type_decode(&reader, &f->arena);
    assert_true(weir_type_equal(type, WEIR_TYPE(everything)));
    assert_int_equal(type->size, sizeof(everything));
    for (size_t i = 0; i < type->field_count; i++)
        assert_int_equal(type->fields[i].offset, weir_fields_everything[i].offset);
    assert_string_equal(weir_type_describe(type->fields[5].type, &f->arena), "optional(point{x: int32, y: int32})");
}

static void cut_bytes_are_refused_and_changed_ones_do_no_harm(void **state) {
    fixture *f = *state;
    size_t refused = 0;
    for (int i = 0; i < 20000; i++) {
        everything record = random_record(f);
        f->a.size = 0;
        if (i % 3 == 0) weir_value_encode(WEIR_TYPE(everything), &record, &f->a);
        if (i % 3 == 1) weir_type_encode(WEIR_TYPE(everything), &f->a);
        if (i % 3 == 2) weir_key_encode(WEIR_TYPE(everything), &record, &f->a);
        bool cut = i % 2 == 0;
        size_t at = random_below(&f->seed, f->a.size);
        f->a.data[at] = (uint8_t)random_below(&f->seed, 256);
        weir_reader reader = {f->a.data, cut ? at : f->a.size, false};
        if (i % 3 == 0) weir_value_decode(WEIR_TYPE(everything), &reader, &record);
        if (i % 3 == 1) weir_type_decode(&reader, &f->arena);
        if (i % 3 == 2)
            refused +=
                !weir_key_decode(WEIR_TYPE(everything), (weir_bytes){reader.next, reader.left}, &f->arena, &record);
        assert_true(reader.failed || !cut || i % 3 == 2);
    }
    assert_true(refused > 2000);
}

WEIR_RECORD(wide_point, (decimal, y), (optional(double), x), (string, label));
WEIR_RECORD(evolved, (optional(wide_point), where), (int64, small), (padded, extra), (bytes, title, .formerly = "name"),
            (optional(int64), at), (optional(string), note));

static void values_evolve_field_by_field(void **state) {
    fixture *f = *state;
    assert_true(weir_evolution_check(WEIR_TYPE(everything), WEIR_TYPE(evolved), NULL, NULL));
    const weir_evolution *plan = weir_evolution_plan(WEIR_TYPE(everything), WEIR_TYPE(evolved), &f->arena);
    assert_false(weir_evolution_keeps_bytes(plan));
    for (int i = 0; i < 1000; i++) {
        everything old = random_record(f);
        wide_point where = {.y = weir_decimal_of(-1, 0), .x = {old.where.value.x, true}};
        evolved expected = {.where = {where, old.where.present},
                            .small = old.small,
                            .title = weir_string_bytes(old.name),
                            .at = {old.at, true},
                            .note = old.note};
        f->a.size = f->b.size = 0;
        weir_value_encode(WEIR_TYPE(everything), &old, &f->a);
        weir_reader in = weir_reader_of(weir_buf_bytes(&f->a));
        weir_evolve(plan, &in, &f->b);
        assert_true(!in.failed && in.left == 0);
        f->a.size = 0;
        weir_value_encode(WEIR_TYPE(evolved), &expected, &f->a);
        assert_true(weir_bytes_equal(weir_buf_bytes(&f->a), weir_buf_bytes(&f->b)));
    }
}

WEIR_RECORD(swapped, (int32, y), (int32, x));
WEIR_RECORD(renamed, (int32, across, .formerly = "x"), (int32, y));

static void only_changes_that_keep_every_value_are_possible(void **state) {
    fixture *f = *state;
    assert_false(weir_evolution_check(WEIR_TYPE(int64), WEIR_TYPE(int32), NULL, NULL));
    assert_false(weir_evolution_check(WEIR_TYPE(int64), WEIR_TYPE(double), NULL, NULL));
    assert_false(weir_evolution_check(WEIR_TYPE(double), WEIR_TYPE(decimal), NULL, NULL));
    assert_false(weir_evolution_check(WEIR_TYPE(optional(int64)), WEIR_TYPE(int64), NULL, NULL));
    assert_false(weir_evolution_check(WEIR_TYPE(int32), WEIR_TYPE(point), NULL, NULL));
    assert_true(weir_evolution_keeps_bytes(weir_evolution_plan(WEIR_TYPE(point), WEIR_TYPE(renamed), &f->arena)));
    assert_true(weir_keys_agree(WEIR_TYPE(point), WEIR_TYPE(renamed)));
    assert_true(weir_keys_agree(WEIR_TYPE(int32), WEIR_TYPE(int64)));
    assert_false(weir_keys_agree(WEIR_TYPE(point), WEIR_TYPE(swapped)));
    assert_false(weir_keys_agree(WEIR_TYPE(int64), WEIR_TYPE(decimal)));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(values_and_keys_come_back_as_they_were),
        TEST(sizes_are_fixed_unless_there_is_text),
        TEST(equal_keys_have_equal_bytes),
        TEST(keys_sort_as_their_values_do),
        TEST(a_stored_type_is_laid_out_as_the_compiler_did),
        TEST(cut_bytes_are_refused_and_changed_ones_do_no_harm),
        TEST(values_evolve_field_by_field),
        TEST(only_changes_that_keep_every_value_are_possible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
