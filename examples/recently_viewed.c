/* The items that each user has viewed in the last 30 days: each entry of the map expires on its own. After 90 days with
 * no view, a timer forgets the user altogether.
 * Reads user_id,item_id. Writes user_id,item_id,item_views,recent_items,all_views for each record. */
#include <weir/weir.h>

WEIR_RECORD(view, (string, user_id), (string, item_id));
WEIR_RECORD(interest, (string, user_id), (string, item_id), (int64, item_views), (int64, recent_items),
            (int64, all_views));

WEIR_MAP_STATE(viewed, "viewed", string, int64, .ttl = WEIR_DAYS(30));
WEIR_VALUE_STATE(view_count, "view-count", int64);
WEIR_VALUE_STATE(forget_at, "forget-at", time);

WEIR_PROCESS(note_view, view, interest) {
    int64_t item_views = weir_map_get(ctx, viewed, in->item_id) + 1;
    int64_t all_views = weir_get(ctx, view_count) + 1;
    weir_map_put(ctx, viewed, in->item_id, item_views);
    weir_set(ctx, view_count, all_views);

    weir_delete_processing_timer(ctx, weir_get(ctx, forget_at));
    weir_set(ctx, forget_at, weir_now(ctx) + WEIR_DAYS(90));
    weir_set_processing_timer(ctx, weir_get(ctx, forget_at));

    weir_emit(out, (interest){in->user_id, in->item_id, item_views, (int64_t)weir_map_size(ctx, viewed), all_views});
}

WEIR_ON_TIMER(forget_user, interest) {
    weir_clear_all(ctx);
}

WEIR_JOB(job, "recently-viewed") {
    weir_keyed *by_user = weir_key_by(weir_input(job, view), "user_id");
    weir_output(weir_process(by_user, note_view, .uid = "recently-viewed", .state = {viewed, view_count, forget_at},
                             .on_processing_time = forget_user));
}
