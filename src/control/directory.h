/* directory.h: directories that only their owner can use, for sockets and compiled jobs. */
#ifndef WEIR_CONTROL_DIRECTORY_H
#define WEIR_CONTROL_DIRECTORY_H

#include <limits.h>
#include <weir/error.h>

typedef struct weir_path {
    char text[PATH_MAX];
} weir_path;

/* One that is too long comes out empty, and so names no file. */
weir_path weir_path_of(const char *format, ...) WEIR_PRINTF(1, 2);
/* A variable of the environment, or NULL if it is unset or empty. */
const char *weir_getenv(const char *name);

/* Creates it if need be. WEIR_REFUSED if it is another user's, a link, or open to others. */
weir_status weir_private_directory(const char *path, weir_error *err);
/* Where this user's running jobs have their sockets. */
weir_status weir_runtime_directory(weir_path *out, weir_error *err);

#endif
