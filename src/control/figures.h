/* figures.h: a run's figures as JSON. */
#ifndef WEIR_CONTROL_FIGURES_H
#define WEIR_CONTROL_FIGURES_H

#include "runtime/run.h"

/* Appends the members of an object, without its braces. */
void weir_figures_write(const weir_run_stats *stats, weir_buf *out);

#endif
