/* listeners.h: the sockets on which a job is controlled. They outlive its workers, so a restart refuses no request. */
#ifndef WEIR_CONTROL_LISTENERS_H
#define WEIR_CONTROL_LISTENERS_H

#include <netdb.h>
#include <sys/socket.h>

#include "control/directory.h"

enum { WEIR_SECRET_MIN = 16, WEIR_SECRET_MAX = 512 };

typedef struct weir_listeners {
    weir_path directory;
    weir_path socket_path; /* DIRECTORY/ID.sock */
    int unix_fd;
    int tcp_fd;                       /* -1 without --listen. */
    char host[NI_MAXHOST];            /* As it was typed. */
    unsigned port;                    /* The one that was picked, for port 0. */
    char secret[WEIR_SECRET_MAX + 1]; /* The token that requests over TCP must carry, or "". */
} weir_listeners;

/* `address` is HOST:PORT, a port on loopback, or NULL. Close `listeners` either way. */
weir_status weir_listeners_open(weir_listeners *listeners, const char *job_id, const char *address,
                                const char *token_file, weir_error *err);
void weir_listeners_close(weir_listeners *listeners);

/* From `token_file`, or $WEIR_TOKEN if that is NULL. "" if there is neither. */
weir_status weir_secret_read(const char *token_file, char secret[WEIR_SECRET_MAX + 1], weir_error *err);
bool weir_is_loopback(const struct sockaddr *address);
/* An address has room for only 107 bytes, so a longer path is reached through the open directory. */
weir_path weir_socket_address(const char *directory, int directory_fd, const char *name);
/* False if the socket is gone, or was left by a job that was killed. */
bool weir_socket_is_served(const char *address);

#endif
