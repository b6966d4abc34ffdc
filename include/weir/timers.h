/* timers.h: the two clocks, and timers on them.
 * A timer belongs to the current key, and there is one for each key and time: setting it again changes nothing, and so
 * does deleting one that is not there. Timers are checkpointed and rescaled with their keys. */
#ifndef WEIR_TIMERS_H
#define WEIR_TIMERS_H

#include <weir/context.h>

typedef enum weir_time_domain { WEIR_PROCESSING_TIME, WEIR_EVENT_TIME } weir_time_domain;

/* The event time of the current record or timer. If no input before it has `.event_time`, this stops the job; a sink
 * gets WEIR_TIME_MIN. */
WEIR_API weir_time weir_timestamp(weir_context *ctx);
/* No record at or before this time is expected any more. WEIR_TIME_MIN at first, and before the first key_by. */
WEIR_API weir_time weir_watermark(const weir_context *ctx);
/* Processing time: the wall clock, or the test harness's. */
WEIR_API weir_time weir_now(const weir_context *ctx);

/* Calls the operator's `.on_event_time` when the watermark next rises to `due` or beyond. */
WEIR_API void weir_set_event_timer(weir_context *ctx, weir_time due);
WEIR_API void weir_delete_event_timer(weir_context *ctx, weir_time due);
/* Calls the operator's `.on_processing_time` once the clock has reached `due`. */
WEIR_API void weir_set_processing_timer(weir_context *ctx, weir_time due);
WEIR_API void weir_delete_processing_timer(weir_context *ctx, weir_time due);

/* For an operator with `.accept_late` that judges for itself: sends `record` to its `.late` side output, or fails it.
 */
WEIR_API void weir_set_aside_late(weir_context *ctx, const void *record);

#endif
