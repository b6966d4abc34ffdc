/* arguments.h: the job's own arguments, which weir_param reads. Mistakes go to `job->error`. */
#ifndef WEIR_GRAPH_ARGUMENTS_H
#define WEIR_GRAPH_ARGUMENTS_H

#include "graph/job.h"

void weir_arguments_parse(weir_job *job, char *const *arguments);
/* Refuses arguments that the job never asked for. */
void weir_arguments_check_used(weir_job *job);

#endif
