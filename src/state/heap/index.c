#include "state/heap/index.h"

#include <assert.h>

#include "base/bytes.h"
#include "state/heap/mapping.h"

enum {
    BUCKETS_MIN = 256,
    TIDY_BUCKETS = 4096,
};

#define TAG_END (UINT64_C(1) << 32)

/* Five and a half of eight: fuller than that, too many lookups need a second bucket. */
static uint64_t capacity_of(uint64_t buckets) {
    return buckets * 11 / 2;
}

uint64_t weir_index_capacity(const weir_index *index) {
    return capacity_of(index->next.items != NULL ? index->next.count : index->current.count);
}

static bool map_buckets(weir_buckets *buckets, uint64_t entries) {
    uint64_t count = BUCKETS_MIN;
    while (capacity_of(count) < entries) count *= 2;
    weir_bucket *items = weir_map_memory(count * sizeof *items, 0);
    if (items != NULL) *buckets = (weir_buckets){items, count};
    return items != NULL;
}

static void unmap_buckets(weir_buckets *buckets) {
    weir_unmap_memory(buckets->items, buckets->count * sizeof(weir_bucket));
    *buckets = (weir_buckets){0};
}

bool weir_index_init(weir_index *index, uint64_t expected_entries) {
    *index = (weir_index){0};
    return map_buckets(&index->current, expected_entries);
}

void weir_index_destroy(weir_index *index) {
    unmap_buckets(&index->current);
    unmap_buckets(&index->next);
}

static inline void place(const weir_buckets *buckets, uint32_t tag, uint32_t id) {
    weir_bucket *bucket = weir_home_bucket(buckets, tag);
    unsigned vacant;
    while ((vacant = weir_bucket_match(bucket, 0)) == 0) bucket = weir_bucket_after(buckets, bucket);
    bucket->tags[__builtin_ctz(vacant)] = tag;
    bucket->ids[__builtin_ctz(vacant)] = id;
}

/* Copies the entries whose home is one of the next `count` old buckets. Their old copies stay, and nothing looks for
 * them. */
static void move_buckets(weir_index *index, uint64_t count) {
    const weir_buckets *old = &index->current;
    uint64_t from = index->moved;
    uint64_t to = WEIR_MIN(from + count * (TAG_END / old->count), TAG_END);
    uint64_t homes = (to - from) / (TAG_END / old->count);
    weir_bucket *bucket = weir_home_bucket(old, (uint32_t)from);
    for (uint64_t visited = 1; visited <= old->count; visited++, bucket = weir_bucket_after(old, bucket)) {
        unsigned vacant = weir_bucket_match(bucket, 0);
        for (unsigned left = vacant ^ 0xFF; left != 0; left &= left - 1) {
            uint32_t tag = bucket->tags[__builtin_ctz(left)];
            if (tag >= from && tag < to) place(&index->next, tag, bucket->ids[__builtin_ctz(left)]);
        }
        if (visited >= homes && vacant != 0) break;
    }
    index->moved = to;
    if (to < TAG_END) return;
    unmap_buckets(&index->current);
    *index = (weir_index){.current = index->next, .entries = index->entries};
}

bool weir_index_reserve(weir_index *index, size_t extra) {
    uint64_t needed = index->entries + extra;
    if (index->next.items != NULL) {
        /* A bucket for each addition ends the resize before the old buckets are seven eighths full. */
        uint64_t pace = WEIR_MAX(index->current.count / index->next.count, 1);
        move_buckets(index, 2 * extra * pace);
    }
    if (index->next.items != NULL || needed <= capacity_of(index->current.count)) return true;
    if (!map_buckets(&index->next, needed)) return false;
    move_buckets(index, 2 * extra);
    return true;
}

bool weir_index_tidy(weir_index *index, bool *more) {
    if (index->next.items == NULL) {
        if (index->current.count == BUCKETS_MIN || index->entries > index->current.count / 2) return true;
        if (!map_buckets(&index->next, index->entries * 2)) return false;
    }
    move_buckets(index, TIDY_BUCKETS);
    *more = true;
    return true;
}

void weir_index_add(weir_index *index, uint32_t tag, uint32_t id) {
    place(weir_index_side(index, tag), tag, id);
    index->entries++;
}

static weir_bucket *locate(const weir_buckets *buckets, uint32_t tag, uint32_t id, int *position) {
    for (weir_bucket *bucket = weir_home_bucket(buckets, tag);; bucket = weir_bucket_after(buckets, bucket)) {
        for (unsigned left = weir_bucket_match(bucket, tag); left != 0; left &= left - 1) {
            *position = __builtin_ctz(left);
            if (bucket->ids[*position] == id) return bucket;
        }
        assert(weir_bucket_match(bucket, 0) == 0);
    }
}

void weir_index_renumber(weir_index *index, uint32_t tag, uint32_t id, uint32_t new_id) {
    int position;
    weir_bucket *bucket = locate(weir_index_side(index, tag), tag, id, &position);
    bucket->ids[position] = new_id;
}

/* An entry of `bucket` that passed `hole` on the way from its home, or -1. */
static int overflowed_past(const weir_buckets *buckets, const weir_bucket *bucket, const weir_bucket *hole) {
    uint64_t mask = buckets->count - 1;
    for (int i = 0; i < WEIR_BUCKET_SIZE; i++) {
        uint64_t travelled = (uint64_t)(bucket - weir_home_bucket(buckets, bucket->tags[i])) & mask;
        if (bucket->tags[i] != 0 && travelled >= ((uint64_t)(bucket - hole) & mask)) return i;
    }
    return -1;
}

/* Lookups stop at a bucket with room, so entries that overflowed move back into the hole. That leaves no tombstone. */
void weir_index_remove(weir_index *index, uint32_t tag, uint32_t id) {
    const weir_buckets *buckets = weir_index_side(index, tag);
    int position;
    weir_bucket *hole = locate(buckets, tag, id, &position);
    for (weir_bucket *bucket = hole; weir_bucket_match(bucket, 0) == 0;) {
        bucket = weir_bucket_after(buckets, bucket);
        int found = overflowed_past(buckets, bucket, hole);
        if (found < 0) continue;
        hole->tags[position] = bucket->tags[found];
        hole->ids[position] = bucket->ids[found];
        hole = bucket;
        position = found;
    }
    hole->tags[position] = 0;
    index->entries--;
}
