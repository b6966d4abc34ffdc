/* Sums in tumbling windows. The checksum rounds to cents, so they may be combined in any order. */
#include "windowed_sum.h"

WEIR_JOB(job, "bench-tumbling") {
    windowed_sum(job, .tumbling = WEIR_SECONDS(2000), .combine = true);
}
