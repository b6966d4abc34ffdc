/* The ceiling for the totals job on one core: no engine, no checkpoints, and a table of the right
 * size from the start. It generates a batch, prefetches its rows, then updates them.
 * Usage: bare_loop RECORDS KEYS */
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { BATCH = 64 };

typedef struct row {
    unsigned __int128 user;
    double total;
    int64_t last_time;
} row;

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t run(row *table, uint64_t mask, uint64_t records, uint32_t keys) {
    workload_transaction batch[BATCH];
    uint64_t slots[BATCH];
    uint64_t checksum = 0;
    for (uint64_t first = 0; first < records; first += BATCH) {
        uint64_t count = records - first < BATCH ? records - first : BATCH;
        for (uint64_t i = 0; i < count; i++) {
            batch[i] = workload_make(first + i, keys, WORKLOAD_UNIFORM);
            slots[i] = workload_mix((uint64_t)(batch[i].user.bits ^ batch[i].user.bits >> 64)) & mask;
            __builtin_prefetch(&table[slots[i]], 1);
        }
        for (uint64_t i = 0; i < count; i++) {
            const workload_transaction *tx = &batch[i];
            uint64_t slot = slots[i];
            while (table[slot].user && table[slot].user != tx->user.bits) slot = (slot + 1) & mask;
            row *state = &table[slot];
            state->user = tx->user.bits;
            state->total += tx->cents / 100.0;
            if (tx->time > state->last_time) state->last_time = tx->time;
            checksum += workload_digest(workload_tag(tx->user.text, tx->user_size), workload_cents(state->total),
                                        state->last_time);
        }
    }
    return checksum;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: bare_loop RECORDS KEYS\n", stderr);
        return 2;
    }
    uint64_t records = strtoull(argv[1], NULL, 10);
    uint32_t keys = (uint32_t)strtoul(argv[2], NULL, 10);
    uint64_t slots = 1;
    while (slots < 2 * (uint64_t)keys) slots *= 2;
    size_t bytes = slots * sizeof(row);
    row *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED) {
        perror("bare_loop");
        return 1;
    }
    madvise(table, bytes, MADV_HUGEPAGE);

    double start = now_seconds();
    uint64_t checksum = run(table, slots - 1, records, keys);
    printf("{\"seconds\": %f, \"results\": %" PRIu64 ", \"checksum\": \"%" PRIu64 "\"}\n", now_seconds() - start,
           records, checksum);
    return 0;
}
