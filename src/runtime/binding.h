/* binding.h: ties a job's inputs and outputs to the places that the options name, and plans the job. */
#ifndef WEIR_RUNTIME_BINDING_H
#define WEIR_RUNTIME_BINDING_H

#include "graph/plan.h"
#include "runtime/run.h"

typedef struct weir_bound_job {
    weir_job *job;
    const weir_plan *plan;
    weir_endpoint *endpoints; /* By node; in the job's arena. */
} weir_bound_job;

/* Touches no input or output. Free `bound->job` whatever happens. */
weir_status weir_bind_job(const weir_run_options *options, weir_bound_job *bound, weir_error *err);
/* Before the outputs open: tells them whose earlier files are the job's own. */
void weir_bind_history(const weir_bound_job *bound, const char *checkpoint_location, const char *replaced_lineage,
                       bool rewound);

#endif
