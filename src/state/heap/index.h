/* index.h: from a key's hash to the ids of rows that may have that key.
 *
 * A bucket is one cache line of eight tags and ids. A tag is the high half of the hash, and its top bits pick the
 * bucket; a full bucket overflows into the next. The tag is all that resizing needs, so it never touches a row.
 * It goes in steps, by rising tag: tags below `moved` are in the new buckets, and the others still in the old. */
#ifndef WEIR_STATE_HEAP_INDEX_H
#define WEIR_STATE_HEAP_INDEX_H

#include <weir/common.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { WEIR_BUCKET_SIZE = 8 };

typedef struct weir_bucket {
    _Alignas(64) uint32_t tags[WEIR_BUCKET_SIZE]; /* 0 where there is no entry. */
    uint32_t ids[WEIR_BUCKET_SIZE];
} weir_bucket;

typedef struct weir_buckets {
    weir_bucket *items;
    uint64_t count; /* A power of two. */
} weir_buckets;

typedef struct weir_index {
    weir_buckets current;
    weir_buckets next; /* Only while resizing. */
    uint64_t moved;
    uint64_t entries;
} weir_index;

static inline uint32_t weir_tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 32) | 1;
}

static inline const weir_buckets *weir_index_side(const weir_index *index, uint32_t tag) {
    return tag < index->moved ? &index->next : &index->current;
}

static inline weir_bucket *weir_home_bucket(const weir_buckets *buckets, uint32_t tag) {
    return &buckets->items[tag * buckets->count >> 32];
}

static inline weir_bucket *weir_bucket_after(const weir_buckets *buckets, weir_bucket *bucket) {
    return bucket + 1 == buckets->items + buckets->count ? buckets->items : bucket + 1;
}

/* A bit for each entry with that tag. */
static inline unsigned weir_bucket_match(const weir_bucket *bucket, uint32_t tag) {
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi32((int)tag);
    __m128i low = _mm_cmpeq_epi32(_mm_load_si128((const __m128i *)bucket->tags), wanted);
    __m128i high = _mm_cmpeq_epi32(_mm_load_si128((const __m128i *)bucket->tags + 1), wanted);
    return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(low, high), _mm_setzero_si128()));
#else
    unsigned matches = 0;
    for (unsigned i = 0; i < WEIR_BUCKET_SIZE; i++) matches |= (unsigned)(bucket->tags[i] == tag) << i;
    return matches;
#endif
}

/* These three return false if there is no memory, and leave the index usable. */
bool weir_index_init(weir_index *index, uint64_t expected_entries);
/* Makes room for `extra` additions, and moves a running resize on in proportion. */
bool weir_index_reserve(weir_index *index, size_t extra);
/* A slice of resizing, which it starts if the index is mostly empty. */
bool weir_index_tidy(weir_index *index, bool *more);
void weir_index_destroy(weir_index *index);

void weir_index_add(weir_index *index, uint32_t tag, uint32_t id);
void weir_index_remove(weir_index *index, uint32_t tag, uint32_t id);
void weir_index_renumber(weir_index *index, uint32_t tag, uint32_t id, uint32_t new_id);

/* The entries past which it next grows. */
uint64_t weir_index_capacity(const weir_index *index);

static inline uint64_t weir_index_bytes(const weir_index *index) {
    return (index->current.count + index->next.count) * sizeof(weir_bucket);
}

#endif
