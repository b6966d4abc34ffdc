/* exposition.h: writes Prometheus's text format. Names are given without their "weir_". */
#ifndef WEIR_CONTROL_MONITOR_EXPOSITION_H
#define WEIR_CONTROL_MONITOR_EXPOSITION_H

#include <weir/buffer.h>

#include "task/metrics/meters.h"

/* Set `out` and zero the rest. */
typedef struct weir_exposition {
    weir_buf *out;
    const char *name;
    const char *help;
    const char *type;
    bool has_header;
} weir_exposition;

/* Labels are names and values in turn. A value is any text. */
#define WEIR_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Starts a family, which is left out if it gets no sample. One whose name ends in "_total" is a counter. */
void weir_expose_family(weir_exposition *to, const char *name, const char *help);
void weir_expose(weir_exposition *to, const char *const *labels, double value); /* `labels` may be NULL. */
/* A counter's or gauge's sample, or all of a histogram's. */
void weir_expose_meter(weir_exposition *to, const char *const *labels, const weir_meter *meter);

#endif
