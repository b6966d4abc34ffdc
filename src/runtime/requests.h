/* requests.h: triggers that wait for the coordinator, and the outcomes of recent ones. Thread-safe. */
#ifndef WEIR_RUNTIME_REQUESTS_H
#define WEIR_RUNTIME_REQUESTS_H

#include <pthread.h>

#include "runtime/trigger.h"

enum { WEIR_REQUESTS_KEPT = 64 };

typedef struct weir_request {
    weir_trigger trigger;
    weir_outcome outcome;
} weir_request;

/* Start as {.lock = PTHREAD_MUTEX_INITIALIZER}. */
typedef struct weir_requests {
    pthread_mutex_t lock;
    weir_request *recent[WEIR_REQUESTS_KEPT]; /* By ticket. */
    uint64_t added;
    uint64_t answered;
    bool closed;
} weir_requests;

void weir_requests_destroy(weir_requests *requests);
weir_status weir_requests_add(weir_requests *requests, const weir_trigger *trigger, uint64_t *ticket, weir_error *err);
/* False if the ticket is unknown, or too old. */
bool weir_requests_poll(weir_requests *requests, uint64_t ticket, weir_outcome *outcome);

/* The oldest that has no answer, or NULL. It is valid until it is answered. */
const weir_trigger *weir_requests_next(weir_requests *requests);
void weir_requests_answer(weir_requests *requests, const weir_outcome *outcome);
/* Fails those that wait, and all that come. */
void weir_requests_close(weir_requests *requests, const char *reason);

#endif
