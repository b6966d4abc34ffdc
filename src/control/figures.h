/* figures.h: a run's figures as JSON. */
#ifndef WEIR_CONTROL_FIGURES_H
#define WEIR_CONTROL_FIGURES_H

#include "runtime/run.h"

/* Appends the members of an object, without its braces. */
void weir_figures_write(const weir_run_stats *stats, weir_buf *out);
/* Appends a string, with its quotes. */
void weir_json_text(const char *text, weir_buf *out);

static inline uint64_t weir_per_second(uint64_t count, uint64_t nanoseconds) {
    return nanoseconds > 0 ? (uint64_t)((double)count * 1e9 / (double)nanoseconds) : 0;
}

#endif
