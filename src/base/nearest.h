/* nearest.h: finds the name that someone probably meant. */
#ifndef WEIR_BASE_NEAREST_H
#define WEIR_BASE_NEAREST_H

#include <stddef.h>

/* Start as {.wanted = name}, offer each candidate, then read `best`: NULL if none was offered. */
typedef struct weir_nearest {
    const char *wanted;
    const char *best;
    size_t distance;
} weir_nearest;

void weir_nearest_offer(weir_nearest *nearest, const char *candidate);

#endif
