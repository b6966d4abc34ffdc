/* server.h: serves a job's routes on its sockets, with a thread for each connection. */
#ifndef WEIR_CONTROL_SERVER_H
#define WEIR_CONTROL_SERVER_H

#include "control/job.h"
#include "control/listeners.h"

typedef struct weir_server weir_server;

/* Both arguments outlive the server. */
weir_status weir_server_new(const weir_listeners *listeners, weir_controlled_job *job, weir_server **out,
                            weir_error *err);
/* Finishes the requests in hand, ends its threads, and leaves the sockets listening. Accepts NULL. */
void weir_server_free(weir_server *server);

#endif
