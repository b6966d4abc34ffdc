#include "runtime/requests.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

void weir_requests_destroy(weir_requests *requests) {
    for (size_t i = 0; i < WEIR_REQUESTS_KEPT; i++) free(requests->recent[i]);
}

static weir_status add(weir_requests *requests, const weir_trigger *trigger, uint64_t *ticket, weir_error *err) {
    if (requests->closed) return weir_fail(err, WEIR_REFUSED, "the job has ended");
    if (requests->added - requests->answered == WEIR_REQUESTS_KEPT)
        return weir_fail(err, WEIR_REFUSED, "%d requests are waiting already; try again once they are done",
                         WEIR_REQUESTS_KEPT);
    size_t directory_size = trigger->savepoint_dir != NULL ? strlen(trigger->savepoint_dir) + 1 : 0;
    weir_request *request = calloc(1, sizeof *request + directory_size);
    if (request == NULL) return weir_out_of_memory(err);
    request->trigger = *trigger;
    if (directory_size != 0)
        request->trigger.savepoint_dir = memcpy(request + 1, trigger->savepoint_dir, directory_size);
    *ticket = requests->added++;
    free(requests->recent[*ticket % WEIR_REQUESTS_KEPT]);
    requests->recent[*ticket % WEIR_REQUESTS_KEPT] = request;
    return WEIR_OK;
}

weir_status weir_requests_add(weir_requests *requests, const weir_trigger *trigger, uint64_t *ticket, weir_error *err) {
    pthread_mutex_lock(&requests->lock);
    weir_status status = add(requests, trigger, ticket, err);
    pthread_mutex_unlock(&requests->lock);
    return status;
}

bool weir_requests_poll(weir_requests *requests, uint64_t ticket, weir_outcome *outcome) {
    pthread_mutex_lock(&requests->lock);
    bool known = ticket < requests->added && requests->added - ticket <= WEIR_REQUESTS_KEPT;
    if (known) *outcome = requests->recent[ticket % WEIR_REQUESTS_KEPT]->outcome;
    pthread_mutex_unlock(&requests->lock);
    return known;
}

static weir_request *oldest_open(weir_requests *requests) {
    return requests->answered < requests->added ? requests->recent[requests->answered % WEIR_REQUESTS_KEPT] : NULL;
}

const weir_trigger *weir_requests_next(weir_requests *requests) {
    pthread_mutex_lock(&requests->lock);
    const weir_request *request = oldest_open(requests);
    pthread_mutex_unlock(&requests->lock);
    return request != NULL ? &request->trigger : NULL;
}

void weir_requests_answer(weir_requests *requests, const weir_outcome *outcome) {
    pthread_mutex_lock(&requests->lock);
    weir_request *request = oldest_open(requests);
    request->outcome = *outcome;
    request->outcome.done = true;
    requests->answered++;
    pthread_mutex_unlock(&requests->lock);
}

void weir_requests_close(weir_requests *requests, const char *reason) {
    pthread_mutex_lock(&requests->lock);
    requests->closed = true;
    for (weir_request *request; (request = oldest_open(requests)) != NULL; requests->answered++) {
        weir_fail(&request->outcome.error, WEIR_IO, "%s", reason);
        request->outcome.done = true;
    }
    pthread_mutex_unlock(&requests->lock);
}
