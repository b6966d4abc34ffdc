/* Sums in sliding windows, each of which overlaps 59 others. */
#include "windowed_sum.h"

WEIR_JOB(job, "bench-sliding") {
    windowed_sum(job, .sliding = WEIR_MINUTES(10), .every = WEIR_SECONDS(10));
}
