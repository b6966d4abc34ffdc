#include "cli/job_file.h"

#include <dlfcn.h>
#include <errno.h>

#include "cli/job_cache.h"

bool weir_has_suffix(const char *path, const char *suffix) {
    return strlen(path) > strlen(suffix) && strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

weir_status weir_job_check_abi(const weir_job_definition *job, const char *name, weir_error *err) {
    if (job->abi_version == WEIR_ABI_VERSION) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE,
                     "'%s' was built for another version of Weir (interface %d, and this is %d); build it again", name,
                     job->abi_version, WEIR_ABI_VERSION);
}

weir_status weir_library_load(const char *path, void **library, uint64_t *code_hash, weir_error *err) {
    /* Without a slash, dlopen would search the system's libraries. */
    weir_path file = weir_path_of("%s%s", strchr(path, '/') != NULL ? "" : "./", path);
    if (weir_has_suffix(path, ".c")) {
        if (weir_job_cache_get(path, &file, code_hash, err) != WEIR_OK) return err->status;
    } else if (!weir_has_suffix(path, ".so")) {
        return weir_fail(err, WEIR_USAGE, "'%s' is not a job; give a .c file, or a .so made by `weir build`", path);
    } else if (!weir_hash_file(path, code_hash, NULL)) {
        return weir_fail(err, WEIR_USAGE, "cannot read the job '%s': %s", path, strerror(errno));
    }
    *library = dlopen(file.text, RTLD_NOW | RTLD_LOCAL);
    if (*library == NULL)
        return weir_fail(err, WEIR_USAGE, "cannot load '%s': %s; build it again with this version of Weir", path,
                         dlerror());
    return WEIR_OK;
}

weir_status weir_job_file_load(const char *path, const weir_job_definition **job, uint64_t *code_hash,
                               weir_error *err) {
    void *library = NULL;
    if (weir_library_load(path, &library, code_hash, err) != WEIR_OK) return err->status;
    *job = dlsym(library, "weir_this_job");
    if (*job == NULL)
        return weir_fail(err, WEIR_USAGE, "'%s' declares no job; add WEIR_JOB(job, \"name\") {...}", path);
    return weir_job_check_abi(*job, path, err);
}
