/* vector.h: a growing array of any type. All-zero is empty; free(vector.items) releases it. */
#ifndef WEIR_BASE_VECTOR_H
#define WEIR_BASE_VECTOR_H

#include <stdbool.h>
#include <stdlib.h>

#define WEIR_VECTOR(type) \
    struct { \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count; \
        size_t capacity; \
    }

/* False if there is no memory for `extra` more items. */
#define weir_vector_reserve(vector, extra) \
    ((vector)->capacity - (vector)->count >= (extra) || \
     weir_vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (extra), \
                      sizeof(__typeof__(*(vector)->items))))
/* False, and nothing changes, if there is no memory. */
#define weir_vector_push(vector, ...) \
    (weir_vector_reserve(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

bool weir_vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
