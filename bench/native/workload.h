/* workload.h: the generated transactions and the checksum of results, for every C program here.
 * The Flink and Timely peers compute the same values.
 *
 * A record's index and its key's number are both even or both odd. A peer whose two sources take
 * turns therefore sees each key's records in order, as it would from a topic partitioned by key,
 * and all engines must give exactly the same results. */
#ifndef WEIR_BENCH_WORKLOAD_H
#define WEIR_BENCH_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

#define WORKLOAD_START_MS INT64_C(1700000000000)

typedef enum workload_spread {
    WORKLOAD_UNIFORM,
    WORKLOAD_ZIPF,       /* Exponent 1, in steps: each doubling of rank gets an equal share. */
    WORKLOAD_SEQUENTIAL, /* Every key in turn. */
    WORKLOAD_HOT,        /* Key 0 has 90% of the records. For Weir alone: it breaks the parity rule. */
} workload_spread;

typedef struct workload_transaction {
    union {
        char text[16]; /* "u" and a number, padded with zeros. */
        unsigned __int128 bits;
    } user;
    size_t user_size;
    uint32_t cents;
    int64_t time;
} workload_transaction;

/* SplitMix64. */
static inline uint64_t workload_mix(uint64_t z) {
    z = (z + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* `keys` is even, and at least 2. */
static inline uint32_t workload_key(uint64_t index, uint32_t keys, workload_spread spread) {
    uint64_t random = workload_mix(index);
    uint32_t pairs = keys / 2;
    uint32_t pair = (uint32_t)random;
    if (spread == WORKLOAD_SEQUENTIAL) {
        pair = (uint32_t)(index / 2);
    } else if (spread == WORKLOAD_ZIPF) {
        uint32_t octaves = 32 - (uint32_t)__builtin_clz(pairs);
        uint32_t octave = 1U << (uint32_t)(workload_mix(random) >> 32) % octaves;
        pair = octave - 1 + (pair & (octave - 1));
    } else if (spread == WORKLOAD_HOT && workload_mix(random) % 10 != 0) {
        return 0;
    }
    return pair % pairs * 2 + (uint32_t)(index & 1);
}

static inline uint32_t workload_amount_cents(uint64_t index) {
    return (uint32_t)(workload_mix(index) >> 32) % 100000;
}

static inline workload_transaction workload_make(uint64_t index, uint32_t keys, workload_spread spread) {
    uint32_t number = workload_key(index, keys, spread);
    unsigned __int128 text = 0;
    size_t size = 1;
    do {
        text = text << 8 | ('0' + number % 10);
        size++;
    } while (number /= 10);
    return (workload_transaction){.user.bits = text << 8 | 'u',
                                  .user_size = size,
                                  .cents = workload_amount_cents(index),
                                  .time = WORKLOAD_START_MS + (int64_t)index};
}

/* Rounds an amount that is not negative, so that sums added up in another order still agree. */
static inline int64_t workload_cents(double amount) {
    return (int64_t)(amount * 100 + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
}

/* Stands for a key in a digest. It can be this cheap because the values already depend on the key. */
static inline int64_t workload_tag(const char *key, size_t size) {
    return (int64_t)(size << 8 | (unsigned char)key[size - 1]);
}

/* A run's checksum is the sum of its results' digests, so their order does not matter. */
static inline uint64_t workload_digest(int64_t a, int64_t b, int64_t c) {
    return workload_mix((uint64_t)a + (uint64_t)b * 0x9E3779B97F4A7C15U + (uint64_t)c * 0xBF58476D1CE4E5B9U);
}

#endif
