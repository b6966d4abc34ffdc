#include "task/reject_rate.h"

#include "base/error.h"
#include "base/units.h"

/* The share of rejects is judged over so many records, and over fewer at the start and in a short run. */
enum { JUDGED_RECORDS = 10000, FIRST_JUDGED_RECORDS = 1000, FEWEST_JUDGED_RECORDS = 10, DEFAULT_LIMIT = 90 };

static weir_status judge(weir_reject_rate *rate, uint64_t enough_at_first, const weir_environment *environment,
                         weir_error *err) {
    uint64_t read = rate->recent_read, rejected = WEIR_MIN(rate->recent_rejected, read);
    if (read < (rate->was_judged ? JUDGED_RECORDS : enough_at_first)) return WEIR_OK;
    *rate = (weir_reject_rate){.total = rate->total, .was_judged = true};
    if (rejected * 100 <= read * (environment->reject_limit != 0 ? environment->reject_limit : DEFAULT_LIMIT))
        return WEIR_OK;
    return weir_fail(err, WEIR_BAD_RECORD,
                     "%s of the last %s records were rejected, which looks like the wrong input or a fault in the job. "
                     "Run it without --rejects to see the first cause, or pass --reject-limit 100 to go on regardless",
                     weir_count_text(rejected).text, weir_count_text(read).text);
}

weir_status weir_reject_rate_add(weir_reject_rate *rate, weir_round *round, const weir_environment *environment,
                                 weir_error *err) {
    uint32_t rejected = atomic_load(&round->rejected);
    rate->total += rejected;
    rate->recent_rejected += rejected;
    rate->recent_read += round->count;
    return judge(rate, FIRST_JUDGED_RECORDS, environment, err);
}

weir_status weir_reject_rate_end(weir_reject_rate *rate, const weir_environment *environment, weir_error *err) {
    return judge(rate, FEWEST_JUDGED_RECORDS, environment, err);
}
