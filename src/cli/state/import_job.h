/* import_job.h: a job's operators, states and types as JSON, for the reader of Flink's savepoints. */
#ifndef WEIR_CLI_STATE_IMPORT_JOB_H
#define WEIR_CLI_STATE_IMPORT_JOB_H

#include "snapshot/manifest.h"

/* In the form of Job.java, in flink/importer. */
void weir_import_describe_job(const weir_manifest *declared, weir_buf *out);

#endif
