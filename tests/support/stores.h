/* stores.h: the stores of all workers of a job, with keys that are numbers and rows that follow from a version. */
#ifndef WEIR_TESTS_STORES_H
#define WEIR_TESTS_STORES_H

#include "state/table.h"

enum { STORES_MAX = 4, STORE_TABLES = 2 };

typedef struct stores {
    weir_store_options options; /* Set `key_groups` and whatever else matters before opening. */
    bool plain;                 /* Rows are two numbers under a short key, and none is a page. */
    const char *local_parent;
    const char *identity; /* If set, local files outlive stores_close, as they do a crash. */
    weir_local_dir *local;
    uint32_t count;
    weir_store *each[STORES_MAX];
    weir_table *tables[STORES_MAX][STORE_TABLES];
    weir_work *first_work; /* Background work waits here until stores_run_work. */
    weir_work *last_work;
    uint64_t last_id;
    weir_manifest *snapshot; /* The running one. */
    bool done[STORES_MAX];
} stores;

/* Restores `from`, unless it is NULL. */
weir_status stores_open(stores *job, uint32_t count, const weir_snapshot *from, bool resumed, weir_error *err);
void stores_close(stores *job);

/* Sets up to WEIR_PIN_MAX keys, in order. Version 0 removes a key. Each row must hold `before[i]`, if that is given. */
void stores_write(stores *job, const uint32_t *keys, const uint32_t *before, const uint32_t *after, size_t count);
void stores_write_range(stores *job, uint32_t first, uint32_t end, uint32_t version);
void stores_tidy(stores *job);
uint64_t stores_keys(const stores *job);
uint64_t stores_memory(const stores *job);
/* Exactly the keys below `count` whose version is not 0 are there, and have that version. */
void stores_expect(stores *job, const uint32_t *versions, uint32_t count);

void stores_run_work(stores *job, size_t most);
void stores_begin(stores *job, weir_snapshot_request request);
/* One step of each store. After a failure the snapshot has ended. */
weir_status stores_step(stores *job, bool *done, weir_error *err);
/* Returns the manifest if it `completed`, by way of its stored form. */
weir_manifest *stores_end(stores *job, bool completed);
/* A whole snapshot. Free its manifest. */
weir_snapshot stores_snapshot(stores *job, weir_snapshot_request request);

#endif
