/* access.h: who may make a request over TCP. The Unix socket needs no checks: only its owner can open it. */
#ifndef WEIR_CONTROL_ACCESS_H
#define WEIR_CONTROL_ACCESS_H

#include "control/routes.h"

/* False, with the refusal in `response`. */
bool weir_access_check(const weir_listeners *listeners, const weir_api_request *request, weir_api_response *response);

#endif
