#include "base/executor.h"

#include <weir/common.h>

static void run_now(WEIR_UNUSED void *context, weir_work *work) {
    work->run(work);
}

static void nothing_to_drain(WEIR_UNUSED void *context) {
}

weir_executor weir_inline_executor(void) {
    return (weir_executor){NULL, run_now, nothing_to_drain};
}
