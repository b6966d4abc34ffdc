#include <weir/arithmetic.h>

#include "task/stage.h"

enum { SLOW_RUN_US = 400, QUICK_RUN_US = 100 };

void weir_stage_start_run(weir_stage *stage) {
    const weir_clock *clock = &stage->workspace->environment->clock;
    weir_call *call = &stage->head->call;
    call->now = weir_int64_max(call->now, weir_clock_now(clock));
    stage->pace_started_us = weir_clock_steady_us(clock);
}

void weir_stage_end_run(weir_stage *stage) {
    int64_t taken_us = weir_clock_steady_us(&stage->workspace->environment->clock) - stage->pace_started_us;
    if (taken_us > SLOW_RUN_US) stage->pace = WEIR_MAX(stage->pace / 4, 1);
    if (taken_us < QUICK_RUN_US) stage->pace = WEIR_MIN(stage->pace * 2, WEIR_PIN_MAX);
}
