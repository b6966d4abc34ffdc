#include "cli/restart.h"

#include <math.h>

weir_restart_policy weir_restart_defaults(void) {
    return (weir_restart_policy){
        .fixed = {.attempts = 1, .delay = WEIR_SECONDS(1)},
        .rate = {.failures = 1, .interval = WEIR_MINUTES(1), .delay = WEIR_SECONDS(1)},
        .exponential = {.initial = WEIR_SECONDS(1),
                        .longest = WEIR_MINUTES(1),
                        .multiplier = 1.5,
                        .jitter = 0.1,
                        .reset_after = WEIR_HOURS(1),
                        .attempts = INT32_MAX},
    };
}

static bool within_rate(const weir_restart_policy *policy, weir_restart_history *history, weir_time now) {
    size_t kept = 0;
    for (size_t i = 0; i < history->recent.count; i++)
        if (now - history->recent.items[i] <= policy->rate.interval)
            history->recent.items[kept++] = history->recent.items[i];
    history->recent.count = kept;
    return kept < policy->rate.failures && weir_vector_push(&history->recent, now);
}

static weir_duration backoff(const weir_restart_policy *policy, uint32_t earlier_attempts, double chance) {
    double initial = (double)policy->exponential.initial, longest = (double)policy->exponential.longest;
    double plain = fmin(initial * pow(policy->exponential.multiplier, earlier_attempts), longest);
    return (weir_duration)fmin(fmax(plain * (1 + policy->exponential.jitter * chance), initial), longest);
}

bool weir_restart_after_failure(const weir_restart_policy *policy, weir_restart_history *history, weir_time now,
                                double chance, weir_duration *delay) {
    switch (policy->type) {
    case WEIR_RESTART_FIXED_DELAY: *delay = policy->fixed.delay; return ++history->attempts <= policy->fixed.attempts;
    case WEIR_RESTART_FAILURE_RATE: *delay = policy->rate.delay; return within_rate(policy, history, now);
    case WEIR_RESTART_EXPONENTIAL_DELAY:
        if (now - history->restarted_at >= policy->exponential.reset_after) history->attempts = 0;
        *delay = backoff(policy, history->attempts, chance);
        history->restarted_at = now + *delay;
        return ++history->attempts <= policy->exponential.attempts;
    default: return false;
    }
}
