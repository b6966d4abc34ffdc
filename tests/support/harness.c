#include "support/harness.h"

#include "record/text.h"

void check_running(const weir_test *test, const char *file, int line) {
    const char *error = weir_test_error(test);
    _assert_string_equal(error != NULL ? error : "no error", "no error", file, line);
}

void check_output(weir_test *test, const char *output, const weir_type *type, void *record, const char *expected,
                  const char *file, int line) {
    weir_buf text = {0};
    for (size_t count = 0; weir_test_next(test, output, type, record); count++) {
        for (size_t i = 0; i == 0 || i < type->field_count; i++) {
            const weir_field *field = type->kind == WEIR_KIND_RECORD ? &type->fields[i] : &(weir_field){.type = type};
            const void *value = (const uint8_t *)record + field->offset;
            weir_buf_printf(&text, "%s", i != 0 ? "," : count != 0 ? "; " : "");
            weir_value_print(field->type->kind == WEIR_KIND_TIME ? WEIR_TYPE(int64) : field->type, value, &text);
        }
    }
    weir_buf_append(&text, "", 1);
    check_running(test, file, line);
    _assert_string_equal((const char *)text.data, expected, file, line);
    weir_buf_destroy(&text);
}
