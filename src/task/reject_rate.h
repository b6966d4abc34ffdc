/* reject_rate.h: stops a job that rejects nearly everything. */
#ifndef WEIR_TASK_REJECT_RATE_H
#define WEIR_TASK_REJECT_RATE_H

#include "task/round.h"

/* All-zero at first. */
typedef struct weir_reject_rate {
    uint64_t total;
    uint64_t recent_read;
    uint64_t recent_rejected;
    bool was_judged;
} weir_reject_rate;

/* Counts a round that all its stages have run. */
weir_status weir_reject_rate_add(weir_reject_rate *rate, weir_round *round, const weir_environment *environment,
                                 weir_error *err);
/* At the end of input, a short run is judged too. */
weir_status weir_reject_rate_end(weir_reject_rate *rate, const weir_environment *environment, weir_error *err);

#endif
