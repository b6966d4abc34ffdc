#include "base/name_set.h"

#include "base/bytes.h"
#include "base/hash.h"

void weir_name_set_destroy(weir_name_set *set) {
    free((void *)set->names.items);
    free(set->buckets);
    weir_arena_destroy(&set->arena);
    *set = (weir_name_set){0};
}

static size_t *bucket_of(const weir_name_set *set, const char *name) {
    for (size_t at = weir_hash(weir_string_bytes(weir_text(name)));; at++) {
        size_t *bucket = &set->buckets[at & (set->bucket_count - 1)];
        if (*bucket == 0 || strcmp(set->names.items[*bucket - 1], name) == 0) return bucket;
    }
}

size_t weir_name_set_find(const weir_name_set *set, const char *name) {
    return set->bucket_count == 0 ? WEIR_NO_NAME : *bucket_of(set, name) - 1;
}

static bool grow(weir_name_set *set) {
    size_t count = WEIR_MAX(set->bucket_count * 2, 16);
    size_t *buckets = calloc(count, sizeof *buckets);
    if (buckets == NULL) return false;
    free(set->buckets);
    set->buckets = buckets;
    set->bucket_count = count;
    for (size_t i = 0; i < set->names.count; i++) *bucket_of(set, set->names.items[i]) = i + 1;
    return true;
}

size_t weir_name_set_add(weir_name_set *set, const char *name) {
    if (set->names.count * 2 >= set->bucket_count && !grow(set)) return WEIR_NO_NAME;
    size_t *bucket = bucket_of(set, name);
    if (*bucket == 0) {
        const char *copy = weir_arena_text(&set->arena, weir_text(name));
        if (copy == NULL || !weir_vector_push(&set->names, copy)) return WEIR_NO_NAME;
        *bucket = set->names.count;
    }
    return *bucket - 1;
}
