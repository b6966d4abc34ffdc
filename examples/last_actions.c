/* Each user's last ten actions, in list state.
 * Reads user_id,action. Writes user_id,actions for each record, with the oldest action first. */
#include <weir/weir.h>

WEIR_RECORD(event, (string, user_id), (string, action));
WEIR_RECORD(history, (string, user_id), (string, actions));

WEIR_LIST_STATE(actions, "actions", string);

WEIR_PROCESS(remember, event, history) {
    weir_list_add(ctx, actions, in->action);
    weir_list_keep_last(ctx, actions, 10);

    weir_string joined = weir_text("");
    weir_list_each(ctx, actions, action) {
        joined = weir_format(ctx, WEIR_STRING_FORMAT "%s" WEIR_STRING_FORMAT, WEIR_STRING_ARGS(joined),
                             joined.size == 0 ? "" : " ", WEIR_STRING_ARGS(action));
    }
    weir_emit(out, (history){.user_id = in->user_id, .actions = joined});
}

WEIR_JOB(job, "last-actions") {
    weir_keyed *by_user = weir_key_by(weir_input(job, event), "user_id");
    weir_output(weir_process(by_user, remember, .uid = "last-actions", .state = {actions}));
}
