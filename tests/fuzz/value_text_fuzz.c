/* Whatever is read as a number or time is written as text that reads back the same. */
#include <stdlib.h>

#include "record/text.h"

/* The first byte picks the kind, and the second the style. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    weir_kind kind = WEIR_KIND_BOOL + data[0] % WEIR_KIND_TIME;
    weir_value_style style = {.mark = data[1] % 4, .time = {.order = data[1] / 4 % 3, .unit = data[1] / 12 % 5}};
    weir_decimal value = {0};
    weir_decimal again = {0};
    if (weir_scalar_read(kind, (weir_string){(const char *)data + 2, size - 2}, &style, &value) != NULL) return 0;
    char text[WEIR_NUMBER_ROOM];
    weir_string written = {text, (size_t)(weir_scalar_write(text, kind, &value) - text)};
    if (weir_scalar_read(kind, written, &(weir_value_style){0}, &again) != NULL) abort();
    if (value.low != again.low || value.high != again.high) abort();
    return 0;
}
