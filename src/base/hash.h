/* hash.h: XXH3, for placing keys and for checksums. Its results are stored, so it never changes. */
#ifndef WEIR_BASE_HASH_H
#define WEIR_BASE_HASH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <weir/values.h>

static inline uint64_t weir_hash(weir_bytes bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

#endif
