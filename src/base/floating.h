/* floating.h: doubles to and from decimal digits, by libraries that ignore the locale. */
#ifndef WEIR_BASE_FLOATING_H
#define WEIR_BASE_FLOATING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_scientific {
    uint64_t digits;
    int exponent;
} weir_scientific;

/* The fewest digits that read back as the magnitude of `value`, which is finite and not zero. Zeros may follow them. */
weir_scientific weir_double_shortest(double value);
/* False unless all of `text` is a number in C's notation and within a double's range. */
bool weir_double_from_chars(const char *text, size_t size, double *out);

#ifdef __cplusplus
}
#endif

#endif
