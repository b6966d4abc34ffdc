#include "base/clock.h"

#include <time.h>

static int64_t read_ns(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static weir_time system_now(WEIR_UNUSED void *context) {
    return read_ns(CLOCK_REALTIME) / 1000000;
}

static int64_t system_steady_us(WEIR_UNUSED void *context) {
    return weir_monotonic_ns() / 1000;
}

weir_clock weir_system_clock(void) {
    return (weir_clock){NULL, system_now, system_steady_us};
}

int64_t weir_monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}
