/* Counts each user's clicks.
 * Reads user_id, and ignores any other columns. Writes user_id,count for each record. */
#include <weir/weir.h>

WEIR_RECORD(click, (string, user_id));
WEIR_RECORD(user_clicks, (string, user_id), (int64, count));

WEIR_VALUE_STATE(click_count, "click-count", int64);

WEIR_MAP(count_click, click, user_clicks) {
    int64_t count = weir_get(ctx, click_count) + 1;
    weir_set(ctx, click_count, count);
    return (user_clicks){.user_id = in->user_id, .count = count};
}

WEIR_JOB(job, "click-counter") {
    weir_keyed *by_user = weir_key_by(weir_input(job, click), "user_id");
    weir_output(weir_map(by_user, count_click, .uid = "click-counter", .state = {click_count}));
}
