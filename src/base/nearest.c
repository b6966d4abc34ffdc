#include "base/nearest.h"

#include <ctype.h>

#include "base/bytes.h"

enum { COMPARED_BYTES = 128 };

/* Levenshtein distance, ignoring case. */
static size_t distance_between(const char *a, const char *b) {
    size_t a_size = strnlen(a, COMPARED_BYTES), b_size = strnlen(b, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_size; j++) row[j] = j;
    for (size_t i = 0; i < a_size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_size; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            size_t skipped = WEIR_MIN(row[j], diagonal) + 1;
            row[j + 1] = WEIR_MIN(replaced, skipped);
        }
    }
    return row[b_size];
}

void weir_nearest_offer(weir_nearest *nearest, const char *candidate) {
    size_t distance = distance_between(nearest->wanted, candidate);
    if (nearest->best != NULL && distance >= nearest->distance) return;
    nearest->best = candidate;
    nearest->distance = distance;
}
