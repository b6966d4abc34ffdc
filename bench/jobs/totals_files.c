/* Running totals from --input to --output. */
#include "totals.h"

WEIR_JOB(job, "bench-totals-files") {
    weir_output(running_totals(weir_key_by(weir_input(job, transaction), "user_id")));
}
