/* state_rig.h: the instances of one keyed operator, with no task around them. A test plays the job's function. */
#ifndef WEIR_TESTS_STATE_RIG_H
#define WEIR_TESTS_STATE_RIG_H

#include <weir/job.h>

#include "state/states.h"

enum { RIG_INSTANCES_MAX = 4, RIG_KEY_GROUPS = 8 };

typedef struct rig_instance {
    weir_call call;
    weir_store *store;
    weir_states *states;
} rig_instance;

typedef struct state_rig {
    /* Set these before opening. The operator has timers on both clocks, and string keys. */
    const weir_state *states[WEIR_MAX_STATES + 1]; /* Ends with NULL. */
    weir_backend backend;                          /* RocksDB gets so small a cache that rows keep leaving memory. */
    uint64_t cache_bytes;                          /* Unless this is set. */
    bool undoable;

    weir_time now;
    weir_time watermark;
    weir_time timestamp;

    uint32_t count;
    rig_instance instances[RIG_INSTANCES_MAX];
    weir_state_info described[WEIR_MAX_STATES];
    weir_operator_info info;
    rig_instance *entered;
    char key_text[128];
    weir_hashed_key key;
    weir_arena scratch;
    weir_error error;
    weir_storage *storage;
    weir_local_dir *local;
    weir_snapshot saved; /* The latest. */
    uint64_t last_id;
} state_rig;

/* Restores the latest snapshot, if there is one. */
void rig_open(state_rig *rig, uint32_t count);
void rig_crash(state_rig *rig);
void rig_destroy(state_rig *rig);

/* Starts a call for a key. rig_leave asserts that it did not fail. */
weir_context *rig_enter(state_rig *rig, const char *key);
void rig_leave(state_rig *rig);
void rig_reject(state_rig *rig);

/* Starts the call of an instance's next timer up to `limit`. NULL if there is none. */
weir_context *rig_fire(state_rig *rig, uint32_t instance, weir_time_domain domain, weir_time limit, weir_time *due);
void rig_expire(state_rig *rig, size_t budget);
/* Returns the bytes that it wrote. */
uint64_t rig_snapshot(state_rig *rig, bool is_savepoint);

uint64_t rig_keys(const state_rig *rig);
uint64_t rig_pages(const state_rig *rig);
uint64_t rig_appointments(const state_rig *rig);

#endif
