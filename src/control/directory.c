#include "control/directory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "storage/disk.h"

weir_path weir_path_of(const char *format, ...) {
    weir_path path;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof path.text, format, arguments) >= (int)sizeof path.text) path.text[0] = '\0';
    va_end(arguments);
    return path;
}

const char *weir_getenv(const char *name) {
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

weir_status weir_private_directory(const char *path, weir_error *err) {
    int made = mkdir(path, S_IRWXU);
    const char *slash = strrchr(path, '/');
    if (made != 0 && errno == ENOENT && slash != NULL) {
        if (weir_disk_make_directories(weir_path_of("%.*s", (int)(slash - path), path).text, err) != WEIR_OK)
            return err->status;
        made = mkdir(path, S_IRWXU);
    }
    struct stat info;
    if ((made != 0 && errno != EEXIST) || lstat(path, &info) != 0)
        return weir_fail_errno(err, errno, "cannot create the directory '%s'", path);
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        return weir_fail(err, WEIR_REFUSED, "'%s' must be a directory of your own that is closed to others (chmod 700)",
                         path);
    return WEIR_OK;
}

/* Not XDG_RUNTIME_DIR: that goes away at logout, and differs between a shell, cron and a service. */
weir_status weir_runtime_directory(weir_path *out, weir_error *err) {
    const char *chosen = weir_getenv("WEIR_RUNTIME_DIR");
    *out = chosen != NULL ? weir_path_of("%s", chosen) : weir_path_of("/tmp/weir-%u", (unsigned)geteuid());
    if (weir_private_directory(out->text, err) == WEIR_OK) return WEIR_OK;
    return weir_fail(err, err->status, "%s; WEIR_RUNTIME_DIR names another place for jobs' sockets", err->message);
}
