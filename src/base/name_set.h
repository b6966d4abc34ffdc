/* name_set.h: distinct strings, numbered in the order of adding. All-zero is empty. It keeps copies. */
#ifndef WEIR_BASE_NAME_SET_H
#define WEIR_BASE_NAME_SET_H

#include "base/arena.h"
#include "base/vector.h"

typedef struct weir_name_set {
    WEIR_VECTOR(const char *) names;
    size_t *buckets; /* A name's number plus one, or 0. */
    size_t bucket_count;
    weir_arena arena;
} weir_name_set;

#define WEIR_NO_NAME SIZE_MAX

void weir_name_set_destroy(weir_name_set *set);
/* The name's number, or WEIR_NO_NAME if it is absent. */
size_t weir_name_set_find(const weir_name_set *set, const char *name);
/* The name's number, or WEIR_NO_NAME if there is no memory. */
size_t weir_name_set_add(weir_name_set *set, const char *name);

#endif
