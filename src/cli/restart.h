/* restart.h: Flink's restart strategies. They decide whether a failed job starts again, and when. Reads no clock. */
#ifndef WEIR_CLI_RESTART_H
#define WEIR_CLI_RESTART_H

#include <weir/values.h>

#include "base/vector.h"

typedef enum weir_restart_type {
    WEIR_RESTART_EXPONENTIAL_DELAY,
    WEIR_RESTART_FIXED_DELAY,
    WEIR_RESTART_FAILURE_RATE,
    WEIR_RESTART_NEVER,
} weir_restart_type;

typedef struct weir_restart_policy {
    weir_restart_type type;
    struct {
        uint32_t attempts;
        weir_duration delay;
    } fixed;
    struct {
        uint32_t failures;
        weir_duration interval;
        weir_duration delay;
    } rate;
    struct {
        weir_duration initial;
        weir_duration longest;
        double multiplier;
        double jitter;
        weir_duration reset_after;
        uint32_t attempts;
    } exponential;
} weir_restart_policy;

/* All-zero is a job that has not failed. free(history.recent.items) releases it. */
typedef struct weir_restart_history {
    uint32_t attempts;
    weir_time restarted_at;
    WEIR_VECTOR(weir_time) recent;
} weir_restart_history;

weir_restart_policy weir_restart_defaults(void);
/* Notes a failure at `now`. False if the job is to give up. `chance`, from -1 to 1, picks the jitter. */
bool weir_restart_after_failure(const weir_restart_policy *policy, weir_restart_history *history, weir_time now,
                                double chance, weir_duration *delay);

#endif
