/* job_file.h: the job in a .c file, or in a .so from `weir build`. */
#ifndef WEIR_CLI_JOB_FILE_H
#define WEIR_CLI_JOB_FILE_H

#include <weir/error.h>
#include <weir/job.h>

/* The job stays loaded until the process ends. `code_hash` changes with its code. */
weir_status weir_job_file_load(const char *path, const weir_job_definition **job, uint64_t *code_hash, weir_error *err);
/* The same for a file that need not declare a job. `library` is for dlsym. */
weir_status weir_library_load(const char *path, void **library, uint64_t *code_hash, weir_error *err);
/* Refuses a job that was built for another version of Weir. `name` is for the message. */
weir_status weir_job_check_abi(const weir_job_definition *job, const char *name, weir_error *err);

bool weir_has_suffix(const char *path, const char *suffix);

#endif
