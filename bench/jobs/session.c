/* Sums in session windows. */
#include "windowed_sum.h"

WEIR_JOB(job, "bench-session") {
    windowed_sum(job, .session_gap = WEIR_SECONDS(1000));
}
