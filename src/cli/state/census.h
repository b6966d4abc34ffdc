/* census.h: how much one operator holds. Taking it reads and checks every byte. */
#ifndef WEIR_CLI_STATE_CENSUS_H
#define WEIR_CLI_STATE_CENSUS_H

#include <weir/job.h>

#include "snapshot/snapshot.h"

enum { WEIR_LARGEST_MAX = 1000 };

typedef struct weir_tally {
    uint64_t holders; /* Keys, or instances. */
    uint64_t items;
    uint64_t bytes; /* Of map keys, values and stamps, before compression. */
} weir_tally;

typedef struct weir_large_key {
    uint64_t bytes;
    weir_buf json;
} weir_large_key;

typedef struct weir_census {
    uint64_t keys;
    weir_tally states[WEIR_MAX_STATES];
    weir_tally timers[2];    /* By domain. */
    weir_large_key *largest; /* The largest first. */
    size_t largest_count;
    size_t largest_wanted;
} weir_census;

/* Destroy it either way. */
weir_status weir_census_take(weir_census *census, const weir_snapshot *snapshot, const weir_operator_info *info,
                             size_t largest, weir_error *err);
void weir_census_destroy(weir_census *census);

#endif
