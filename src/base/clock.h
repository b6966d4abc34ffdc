/* clock.h: time as something that a driver lends, so that tests can move it. */
#ifndef WEIR_BASE_CLOCK_H
#define WEIR_BASE_CLOCK_H

#include <weir/values.h>

typedef struct weir_clock {
    void *context;
    /* Both are called from any thread. */
    weir_time (*now)(void *context);
    int64_t (*steady_us)(void *context); /* For pauses and pacing: it never goes back. */
} weir_clock;

weir_clock weir_system_clock(void);
/* For measuring how long things take. */
int64_t weir_monotonic_ns(void);

static inline weir_time weir_clock_now(const weir_clock *clock) {
    return clock->now(clock->context);
}

static inline int64_t weir_clock_steady_us(const weir_clock *clock) {
    return clock->steady_us(clock->context);
}

static inline weir_time weir_time_add(weir_time time, weir_duration duration) {
    weir_time sum;
    if (!__builtin_add_overflow(time, duration, &sum)) return sum;
    return duration < 0 ? WEIR_TIME_MIN : WEIR_TIME_MAX;
}

#endif
