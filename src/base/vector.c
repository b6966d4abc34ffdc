#include "base/vector.h"

#include "base/bytes.h"

bool weir_vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    size_t grown = WEIR_MAX(needed, *capacity * 2 + 4);
    items = reallocarray(items, grown, item_size);
    if (items == NULL) return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
