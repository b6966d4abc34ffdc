/* A far appointment lies in the bucket of the highest digit in which its rank differs from the base, and of its value
 * in that digit. So buckets are in order, and moving the base into the first one disturbs no other. When the first
 * bucket falls due, it is sorted into the run if it is small, and dealt into lower digits if not. An appointment is
 * thus copied a few times in its life, always in sequence.
 *
 * Blocks hold no pointers: a long key's bytes follow its appointment. */
#include "state/agenda.h"

#include "state/block_pool.h"
#include "state/overflow.h"
#include "state/rank.h"

enum {
    DIGIT_BITS = 6,
    DIGITS = 1 << DIGIT_BITS,
    LEVELS = (128 + DIGIT_BITS - 1) / DIGIT_BITS,
    BLOCK_SIZE = WEIR_OVERFLOW_PAGE - 16,
    RUN_MAX = 512,
    HEAP_PUSHES_MAX = 8192,
    PREFETCH_AHEAD = 128,
};

typedef struct block {
    struct block *next;
    uint32_t used; /* Out of date while it is being filled. */
    uint32_t capacity;
    _Alignas(weir_appointment) uint8_t data[];
} block;

_Static_assert(sizeof(block) + BLOCK_SIZE == WEIR_OVERFLOW_PAGE, "a block goes to disk as one page");
_Static_assert(sizeof(block) + BLOCK_SIZE == WEIR_POOL_BLOCK, "a block comes from the pool");

typedef struct bucket {
    block *blocks; /* The first is being filled. */
    block *last;
    uint64_t count;
    weir_time earliest;
    uint8_t *next; /* In the first block. */
    size_t room;
    weir_overflowed on_disk; /* More blocks, all full. */
} bucket;

typedef struct weir_far {
    uint32_t levels_used;
    weir_block_pool pool;
    weir_overflow *overflow;
    uint64_t digits_used[LEVELS];
    bucket buckets[LEVELS][DIGITS];
} far;

typedef struct place {
    unsigned level;
    unsigned digit;
} place;

static inline weir_rank base_of(const weir_agenda *agenda) {
    return weir_rank_at(agenda->base.time, agenda->base.hash);
}

static inline place place_of(weir_rank rank, weir_rank base) {
    unsigned level = weir_rank_top_bit(rank ^ base) / DIGIT_BITS;
    return (place){level, (unsigned)(rank >> level * DIGIT_BITS) % DIGITS};
}

static place first_place(const far *all) {
    unsigned level = (unsigned)__builtin_ctz(all->levels_used);
    return (place){level, (unsigned)__builtin_ctzll(all->digits_used[level])};
}

/* No appointment of the bucket has a lower rank. */
static weir_rank floor_of(const weir_agenda *agenda, place at) {
    unsigned shift = at.level * DIGIT_BITS;
    weir_rank start = ((base_of(agenda) >> shift & ~(weir_rank)(DIGITS - 1)) | at.digit) << shift;
    weir_rank earliest = weir_rank_at(agenda->far->buckets[at.level][at.digit].earliest, 0);
    return WEIR_MAX(start, earliest);
}

static inline size_t stored_size(const weir_packed_key *key) {
    return sizeof(weir_appointment) + (weir_key_is_long(key) ? (weir_key_bytes(key).size + 7) & ~(size_t)7 : 0);
}

static void recycle(far *all, block *used) {
    if (all->overflow != NULL) all->overflow->room_pages++;
    if (used->capacity == BLOCK_SIZE)
        weir_block_give(&all->pool, used);
    else
        free(used);
}

static void note_used(bucket *filling) {
    filling->blocks->used = (uint32_t)(filling->next - filling->blocks->data);
}

static void join(far *all, place at, bucket more) {
    bucket *into = &all->buckets[at.level][at.digit];
    if (into->blocks != NULL) {
        note_used(into);
        more.last->next = into->blocks;
        weir_overflow_join(all->overflow, &more.on_disk, into->on_disk);
        more.last = into->last;
        more.count += into->count;
        more.earliest = WEIR_MIN(more.earliest, into->earliest);
    }
    *into = more;
    all->digits_used[at.level] |= UINT64_C(1) << at.digit;
    all->levels_used |= 1U << at.level;
}

static bucket detach(far *all, place at) {
    bucket taken = all->buckets[at.level][at.digit];
    note_used(&taken);
    all->buckets[at.level][at.digit] = (bucket){0};
    all->digits_used[at.level] &= ~(UINT64_C(1) << at.digit);
    if (all->digits_used[at.level] == 0) all->levels_used &= ~(1U << at.level);
    return taken;
}

/* Empties the bucket's first block onto the disk, if memory is short. */
static bool overflow_block(far *all, bucket *from) {
    if (all->overflow == NULL || all->overflow->room_pages > 0 || from->blocks == NULL ||
        from->blocks->capacity != BLOCK_SIZE)
        return false;
    note_used(from);
    if (!weir_overflow_push(all->overflow, &from->on_disk, from->blocks)) return false;
    from->next = from->blocks->data;
    from->room = BLOCK_SIZE;
    return true;
}

static bool extend(far *all, place at, size_t size) {
    if (size <= BLOCK_SIZE && overflow_block(all, &all->buckets[at.level][at.digit])) return true;
    size_t capacity = WEIR_MAX(size, (size_t)BLOCK_SIZE);
    block *fresh = capacity == BLOCK_SIZE ? weir_block_take(&all->pool) : malloc(sizeof *fresh + capacity);
    if (fresh == NULL) return false;
    *fresh = (block){.capacity = (uint32_t)capacity};
    if (all->overflow != NULL) all->overflow->room_pages--;
    join(all, at, (bucket){fresh, fresh, 0, WEIR_TIME_MAX, fresh->data, capacity, {0}});
    return true;
}

/* The key comes apart from the time: an appointment put together on the stack would stall the loads that copy it. */
static inline bool add_far(far *all, place at, weir_time time, const weir_hashed_key *key) {
    bucket *into = &all->buckets[at.level][at.digit];
    size_t size = stored_size(&key->key);
    if (WEIR_UNLIKELY(into->room < size) && !extend(all, at, size)) return false;
    weir_appointment *to = (weir_appointment *)into->next;
    __builtin_prefetch(into->next + PREFETCH_AHEAD, 1);
    to->time = time;
    to->key = *key;
    if (WEIR_UNLIKELY(size != sizeof *to)) memcpy(to + 1, key->key.data, weir_key_bytes(&key->key).size);
    into->next += size;
    into->room -= size;
    into->count++;
    into->earliest = WEIR_MIN(into->earliest, time);
    return true;
}

static inline bool own_key(weir_agenda *agenda, weir_appointment *appointment) {
    weir_packed_key *key = &appointment->key.key;
    if (!weir_key_is_long(key)) return true;
    key->data = weir_arena_copy(&agenda->near_keys, key->data, weir_key_bytes(key).size);
    return key->data != NULL;
}

static void add_near(weir_agenda *agenda, weir_time time, const weir_hashed_key *key) {
    weir_appointment appointment = {time, *key};
    agenda->heap_pushes++;
    agenda->failed |= !own_key(agenda, &appointment) || !weir_rank_push(&agenda->heap, &appointment);
}

static inline void file(weir_agenda *agenda, weir_time time, const weir_hashed_key *key) {
    weir_rank rank = weir_rank_at(time, key->hash), base = base_of(agenda);
    if (WEIR_UNLIKELY(rank <= base))
        add_near(agenda, time, key);
    else if (!add_far(agenda->far, place_of(rank, base), time, key))
        agenda->failed = true;
}

static const weir_appointment *first_near(const weir_agenda *agenda) {
    const weir_appointment *sorted = agenda->taken < agenda->run.count ? &agenda->run.items[agenda->taken] : NULL;
    if (agenda->heap.count == 0) return sorted;
    return sorted != NULL && weir_rank_of(sorted) <= weir_rank_of(agenda->heap.items) ? sorted : agenda->heap.items;
}

/* The base ran ahead of the clock, so the heap is taking all the load. Moving the base back to the first appointment
 * joins the buckets below the digit that changes. */
static void lower_base(weir_agenda *agenda) {
    weir_rank old = base_of(agenda), lowered = weir_rank_of(first_near(agenda));
    if (lowered != old) {
        place joined = place_of(old, lowered);
        while ((agenda->far->levels_used & ((1U << joined.level) - 1)) != 0)
            join(agenda->far, joined, detach(agenda->far, first_place(agenda->far)));
    }
    weir_agenda near = *agenda;
    *agenda = (weir_agenda){
        .count = near.count, .base = weir_rank_split(lowered), .far = near.far, .overflow = near.overflow};
    for (size_t i = near.taken; i < near.run.count; i++) file(agenda, near.run.items[i].time, &near.run.items[i].key);
    for (size_t i = 0; i < near.heap.count; i++) file(agenda, near.heap.items[i].time, &near.heap.items[i].key);
    agenda->heap_leftover = agenda->heap.count;
    agenda->failed |= near.failed;
    near.far = NULL;
    weir_agenda_destroy(&near);
}

static void deal_block(weir_agenda *agenda, block *from, const block *upcoming, bool small) {
    for (size_t offset = 0; offset < from->used;) {
        weir_appointment *stored = (weir_appointment *)(from->data + offset);
        if (upcoming != NULL) __builtin_prefetch((const uint8_t *)upcoming + offset);
        offset += stored_size(&stored->key.key);
        if (WEIR_UNLIKELY(weir_key_is_long(&stored->key.key))) stored->key.key.data = (uint8_t *)(stored + 1);
        if (!small)
            file(agenda, stored->time, &stored->key);
        else if (own_key(agenda, stored))
            agenda->run.items[agenda->run.count++] = *stored;
        else
            agenda->failed = true;
    }
}

/* Opens the first bucket, with nothing near. */
static void open_bucket(weir_agenda *agenda, place at) {
    agenda->base = weir_rank_split(floor_of(agenda, at));
    bucket opened = detach(agenda->far, at);
    agenda->run.count = agenda->taken = agenda->previewed = agenda->heap_pushes = agenda->heap_leftover = 0;
    weir_arena_reset(&agenda->near_keys);
    bool small = opened.count <= RUN_MAX && weir_vector_reserve(&agenda->run, opened.count * 2);
    for (block *from = opened.blocks, *next; from != NULL; from = next) {
        next = from->next;
        deal_block(agenda, from, next, small);
        while (from->capacity == BLOCK_SIZE && opened.on_disk.first != 0) {
            block header = *from;
            if (weir_overflow_pop(agenda->overflow, &opened.on_disk, from))
                deal_block(agenda, from, NULL, small);
            else
                agenda->failed = true;
            *from = header;
        }
        recycle(agenda->far, from);
    }
    if (agenda->run.count == 0) return;
    weir_rank_sort(agenda->run.items, agenda->run.count, agenda->run.items + agenda->run.count);
    agenda->base = weir_rank_split(weir_rank_of(&agenda->run.items[agenda->run.count - 1]));
}

void weir_agenda_destroy(weir_agenda *agenda) {
    far *all = agenda->far;
    if (all != NULL) {
        while (all->levels_used != 0) {
            bucket gone = detach(all, first_place(all));
            weir_overflow_drop(all->overflow, &gone.on_disk);
            for (block *done; (done = gone.blocks) != NULL; recycle(all, done)) gone.blocks = done->next;
        }
        weir_block_pool_destroy(&all->pool);
        free(all);
    }
    free(agenda->run.items);
    free(agenda->heap.items);
    weir_arena_destroy(&agenda->near_keys);
    *agenda = (weir_agenda){.overflow = agenda->overflow};
}

void weir_agenda_add(weir_agenda *agenda, weir_time time, const weir_hashed_key *key) {
    if (WEIR_UNLIKELY(agenda->far == NULL)) {
        agenda->base = weir_rank_split(0);
        agenda->far = calloc(1, sizeof *agenda->far);
        agenda->failed |= agenda->far == NULL;
        if (agenda->far == NULL) return;
        agenda->far->overflow = agenda->overflow;
    }
    agenda->count++;
    file(agenda, time, key);
    if (WEIR_UNLIKELY(agenda->heap_pushes > HEAP_PUSHES_MAX + agenda->heap_leftover * 2) && agenda->heap.count != 0)
        lower_base(agenda);
}

weir_time weir_agenda_next(const weir_agenda *agenda) {
    const weir_appointment *near = first_near(agenda);
    if (near != NULL) return near->time;
    if (agenda->far == NULL || agenda->far->levels_used == 0) return WEIR_TIME_MAX;
    place at = first_place(agenda->far);
    return agenda->far->buckets[at.level][at.digit].earliest;
}

const weir_appointment *weir_agenda_first(weir_agenda *agenda, weir_timer_rank limit) {
    weir_rank most = weir_rank_at(limit.time, limit.hash);
    for (;;) {
        const weir_appointment *near = first_near(agenda);
        if (near != NULL) return weir_rank_of(near) <= most ? near : NULL;
        if (agenda->far == NULL || agenda->far->levels_used == 0) return NULL;
        place at = first_place(agenda->far);
        if (floor_of(agenda, at) > most) return NULL;
        open_bucket(agenda, at);
    }
}

void weir_agenda_pop(weir_agenda *agenda, const weir_appointment *first) {
    agenda->count--;
    if (first == agenda->heap.items)
        weir_rank_pop(&agenda->heap);
    else
        agenda->taken++;
}

size_t weir_agenda_preview(weir_agenda *agenda, size_t most, weir_appointment **soon) {
    if (agenda->previewed > agenda->taken || agenda->taken == agenda->run.count) return 0;
    size_t count = WEIR_MIN(most, agenda->run.count - agenda->taken);
    *soon = agenda->run.items + agenda->taken;
    agenda->previewed = agenda->taken + count;
    return count;
}

void weir_agenda_cancel(weir_agenda *agenda, size_t count) {
    agenda->taken += count;
    agenda->count -= count;
}

weir_timer_rank weir_agenda_horizon(const weir_agenda *agenda, size_t count) {
    weir_timer_rank highest = {WEIR_TIME_MAX, UINT64_MAX};
    if (agenda->count <= count) return highest;
    size_t sorted = agenda->run.count - agenda->taken, seen = sorted + agenda->heap.count;
    if (sorted > count) return weir_rank_split(weir_rank_of(&agenda->run.items[agenda->taken + count - (count > 0)]));
    if (seen > count) return agenda->base;
    for (unsigned level = 0; level < LEVELS; level++) {
        for (uint64_t digits = agenda->far->digits_used[level]; digits != 0; digits &= digits - 1) {
            place at = {level, (unsigned)__builtin_ctzll(digits)};
            seen += agenda->far->buckets[at.level][at.digit].count;
            if (seen > count) return weir_rank_split(floor_of(agenda, at));
        }
    }
    return highest;
}
