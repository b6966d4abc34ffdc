/* job_cache.h: compiled jobs, found again by the content of all that they were made from.
 *
 * COMMAND.d lists the files that the compiler read, and CONTENT.so is the result; CONTENT hashes the command and those
 * files. Both appear by a rename, so any number of runs can share the cache without a lock. */
#ifndef WEIR_CLI_JOB_CACHE_H
#define WEIR_CLI_JOB_CACHE_H

#include "control/directory.h"

/* Compiles `source` unless that was done. `code_hash` covers the job's own files, but not Weir's or the system's. */
weir_status weir_job_cache_get(const char *source, weir_path *library, uint64_t *code_hash, weir_error *err);

/* Of a file's bytes. `changed_ns`, unless NULL, gets the time of its last change. False if it cannot be read. */
bool weir_hash_file(const char *path, uint64_t *hash, int64_t *changed_ns);

#endif
