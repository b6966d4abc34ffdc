#include "task/metrics/watch.h"

#include <math.h>

enum { SAMPLES_PER_GAP = 2048, GAP_MAX = 1 << 16, JUDGE_US = 1000000, HALF_LIFE_US = 10000000 };

weir_watch *weir_watch_new(weir_states *states, int64_t now_us) {
    weir_watch *watch = calloc(1, sizeof *watch);
    if (watch == NULL) return NULL;
    watch->gap = 1;
    watch->random = UINT64_C(0x9E3779B97F4A7C15);
    watch->faded_us = watch->judged_us = now_us;
    watch->probe.restored_keys = weir_states_key_count(states);
    if (watch->probe.restored_keys != 0) watch->new_hashes = calloc(WEIR_PROBE_BITS / 64, sizeof(uint64_t));
    weir_stock_recount(states);
    return watch;
}

void weir_watch_free(weir_watch *watch) {
    if (watch == NULL) return;
    for (size_t i = 0; i < WEIR_HOT_COUNTERS; i++) weir_buf_destroy(&watch->keys[i]);
    weir_stock_destroy(&watch->stock);
    free(watch->new_hashes);
    free(watch);
}

int64_t weir_watch_age(weir_watch *watch, int64_t now_us) {
    int64_t elapsed_us = now_us - watch->faded_us;
    watch->faded_us = now_us;
    double kept = exp2(-(double)elapsed_us / HALF_LIFE_US);
    if (watch->weight * kept < 1e-3) kept = 0;
    watch->weight *= kept;
    for (size_t i = 0; i < WEIR_HOT_COUNTERS; i++) {
        watch->counts[i] *= kept;
        watch->errors[i] *= kept;
    }
    if (now_us - watch->judged_us < JUDGE_US) return elapsed_us;
    if (watch->samples < SAMPLES_PER_GAP / 4) {
        watch->gap = WEIR_MAX(watch->gap / (watch->samples < SAMPLES_PER_GAP / 32 ? 16 : 2), 1);
        watch->skip %= 2 * (size_t)watch->gap - 1;
    }
    watch->samples = 0;
    watch->judged_us = now_us;
    return elapsed_us;
}

static void count_key(weir_watch *watch, const weir_hashed_key *key) {
    size_t at = 0;
    while (at < WEIR_HOT_COUNTERS && watch->hashes[at] != key->hash) at++;
    if (at == WEIR_HOT_COUNTERS) {
        at = 0;
        for (size_t i = 1; i < WEIR_HOT_COUNTERS; i++)
            if (watch->counts[i] < watch->counts[at]) at = i;
        weir_bytes bytes = weir_key_bytes(&key->key);
        watch->keys[at].size = 0;
        weir_buf_append(&watch->keys[at], bytes.data, bytes.size);
        watch->hashes[at] = key->hash;
        watch->errors[at] = watch->counts[at];
    }
    watch->counts[at] += watch->gap;
    watch->weight += watch->gap;
}

/* From 1 to twice `gap`, less 1. */
static size_t next_gap(weir_watch *watch) {
    if (++watch->samples == SAMPLES_PER_GAP) {
        watch->samples = SAMPLES_PER_GAP / 4;
        watch->gap = WEIR_MIN(watch->gap * 2, (uint32_t)GAP_MAX);
    }
    watch->random = watch->random * UINT64_C(6364136223846793005) + 1;
    return 1 + (size_t)((watch->random >> 32) * (2 * (uint64_t)watch->gap - 1) >> 32);
}

static void probe(weir_watch *watch, const weir_entry *entries, weir_row *const *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t place = entries[i].key.hash % WEIR_PROBE_BITS, bit = UINT64_C(1) << place % 64;
        uint64_t *word = &watch->new_hashes[place / 64];
        if ((*word & bit) != 0) continue;
        watch->probe.matched += rows[i]->present != 0;
        watch->probe.new_keys += rows[i]->present == 0;
        if (rows[i]->present == 0) *word |= bit;
    }
    watch->probe.records += count;
    if (watch->probe.records < WEIR_PROBED_RECORDS) return;
    free(watch->new_hashes);
    watch->new_hashes = NULL;
}

void weir_watch_sample(weir_watch *watch, const weir_states *states, const weir_entry *entries, weir_row *const *rows,
                       size_t count) {
    if (watch->new_hashes != NULL && rows != NULL) probe(watch, entries, rows, count);
    for (; watch->skip < count; watch->skip += next_gap(watch)) {
        count_key(watch, &entries[watch->skip].key);
        if (rows != NULL) weir_stock_consider(&watch->stock, states, rows[watch->skip]);
    }
    watch->skip -= count;
}
