/* hook.h: the step from code that returns a status to a connector's hook. */
#ifndef WEIR_CONNECTORS_HOOK_H
#define WEIR_CONNECTORS_HOOK_H

#include <weir/connector.h>

#include "base/log.h"

/* Fails the job unless `status` is WEIR_OK, and says whether it was. */
static inline bool weir_hook_ok(weir_context *ctx, weir_status status, const weir_error *err) {
    if (status != WEIR_OK) weir_fail_job(ctx, status, "%s", err->message);
    return status == WEIR_OK;
}

static inline void weir_hook_log(void *ctx, const char *message) {
    weir_log(ctx, "%s", message);
}

/* For use within the hook's own call. */
static inline weir_logger weir_hook_logger(weir_context *ctx) {
    return (weir_logger){ctx, weir_hook_log};
}

#endif
