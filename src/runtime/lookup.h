/* lookup.h: one key's state in a running job, as it is now, which may be ahead of the last checkpoint. */
#ifndef WEIR_RUNTIME_LOOKUP_H
#define WEIR_RUNTIME_LOOKUP_H

#include "runtime/crew.h"
#include "state/render.h"

/* Appends a line for each operator that has state for the key, or only for `uid` unless that is NULL. */
weir_status weir_look_up(weir_crew *crew, const weir_environment *environment, const char *uid, weir_key_search *search,
                         weir_buf *out, weir_error *err);

#endif
