/* validate.h: finds what is wrong with a declared graph. The first mistake goes to `job->error`. */
#ifndef WEIR_GRAPH_VALIDATE_H
#define WEIR_GRAPH_VALIDATE_H

#include "graph/job.h"

void weir_job_validate(weir_job *job);

#endif
