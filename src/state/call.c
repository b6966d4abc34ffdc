/* The calls of <weir/context.h> that need nothing but a weir_call. */
#include "state/call.h"

#include <weir/timers.h>

#include "base/error.h"

static void fail_v(weir_context *ctx, weir_status status, const char *format, va_list arguments) WEIR_PRINTF(3, 0);

static void fail_v(weir_context *ctx, weir_status status, const char *format, va_list arguments) {
    if (!ctx->failed) weir_fail_v(weir_call_of(ctx)->error, status, format, arguments);
    ctx->failed = true;
}

void weir_reject(weir_context *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_v(ctx, WEIR_BAD_RECORD, format, arguments);
    va_end(arguments);
}

void weir_fail_job(weir_context *ctx, weir_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_v(ctx, status == WEIR_OK || status == WEIR_BAD_RECORD ? WEIR_REFUSED : status, format, arguments);
    va_end(arguments);
}

void *weir_scratch(weir_context *ctx, size_t size) {
    void *memory = weir_arena_alloc(weir_call_of(ctx)->scratch, size);
    if (WEIR_UNLIKELY(memory == NULL)) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    return memory;
}

weir_string weir_format(weir_context *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = weir_arena_printf_v(weir_call_of(ctx)->scratch, format, arguments);
    va_end(arguments);
    if (text == NULL) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    return weir_text(text != NULL ? text : "");
}

weir_time weir_timestamp(weir_context *ctx) {
    if (WEIR_UNLIKELY(weir_call_of(ctx)->lacks_event_time))
        weir_fail_job(ctx, WEIR_USAGE,
                      "it asks for weir_timestamp, but its input has no timestamps; add .event_time = {.field = "
                      "\"...\"} there");
    return weir_call_of(ctx)->timestamp;
}

weir_time weir_watermark(const weir_context *ctx) {
    return ((const weir_call *)ctx)->watermark;
}

weir_time weir_now(const weir_context *ctx) {
    return ((const weir_call *)ctx)->now;
}
