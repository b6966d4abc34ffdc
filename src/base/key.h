/* key.h: a key's bytes in two words, its hash, and its place among key groups and workers. */
#ifndef WEIR_BASE_KEY_H
#define WEIR_BASE_KEY_H

#include "base/bytes.h"

enum {
    WEIR_SHORT_KEY_MAX = 15,
    WEIR_KEY_SIZE_MAX = 1 << 16,
    WEIR_KEY_GROUPS_MAX = 32768,
    WEIR_PARALLELISM_MAX = 128, /* Of one process. */
};

/* A short key is its bytes, padded with zeros, with its size in the last byte, so two compares tell whether two are
 * equal. A long key is a borrowed pointer, and its size under a last byte of 0xFF. */
typedef struct weir_packed_key {
    union {
        uint64_t low;
        const uint8_t *data;
    };
    uint64_t high;
} weir_packed_key;

typedef struct weir_hashed_key {
    weir_packed_key key;
    uint64_t hash; /* weir_hash of its bytes. The low half picks the key group; tables use the high half. */
} weir_hashed_key;

#define WEIR_LONG_KEY (UINT64_C(0xFF) << 56)

static inline bool weir_key_is_long(const weir_packed_key *key) {
    return key->high >= WEIR_LONG_KEY;
}

static inline weir_packed_key weir_key_pack(weir_bytes bytes) {
    const uint8_t *data = bytes.data;
    size_t size = bytes.size;
    if (size > WEIR_SHORT_KEY_MAX) return (weir_packed_key){.data = data, .high = WEIR_LONG_KEY | size};
    weir_packed_key key = {.low = 0, .high = (uint64_t)size << 56};
    if (size > 8) {
        key.low = weir_load_u64(data);
        key.high |= weir_load_u64(data + size - 8) >> (16 - size) * 8;
    } else if (size >= 4) {
        key.low = weir_load_u32(data) | (uint64_t)weir_load_u32(data + size - 4) << (size - 4) * 8;
    } else if (size > 0) {
        key.low = data[0] | (uint64_t)data[size / 2] << size / 2 * 8 | (uint64_t)data[size - 1] << (size - 1) * 8;
    }
    return key;
}

/* For a short key, this points into `key`. */
static inline weir_bytes weir_key_bytes(const weir_packed_key *key) {
    if (weir_key_is_long(key)) return (weir_bytes){key->data, (uint32_t)key->high};
    return (weir_bytes){(const uint8_t *)key, key->high >> 56};
}

static inline bool weir_key_equal(const weir_packed_key *a, const weir_packed_key *b) {
    if (a->high != b->high) return false;
    return a->low == b->low || (weir_key_is_long(a) && memcmp(a->data, b->data, (uint32_t)a->high) == 0);
}

static inline uint32_t weir_key_group(uint64_t hash, uint32_t groups) {
    return (uint32_t)((uint64_t)(uint32_t)hash * groups >> 32);
}

/* The rest assigns groups to subtasks as Flink does. */

typedef struct weir_group_range {
    uint32_t first;
    uint32_t end; /* One past the last. */
} weir_group_range;

static inline uint32_t weir_group_owner(uint32_t group, uint32_t groups, uint32_t parallelism) {
    return group * parallelism / groups;
}

static inline weir_group_range weir_groups_of(uint32_t subtask, uint32_t groups, uint32_t parallelism) {
    return (weir_group_range){(subtask * groups + parallelism - 1) / parallelism,
                              ((subtask + 1) * groups + parallelism - 1) / parallelism};
}

static inline uint32_t weir_default_key_groups(uint32_t parallelism) {
    uint32_t groups = 128;
    while (groups < parallelism + parallelism / 2 && groups < WEIR_KEY_GROUPS_MAX) groups *= 2;
    return groups;
}

#endif
