/* Alerts by rules that can change while the job runs. Every worker gets every rule, and applies it to its own users.
 *     weir run fraud_rules.c --input transactions.csv --input rules=rules.csv
 * A rule is rule_id,above,in_a_row: so many transactions in a row, each above that amount. With no `above`, it is
 * withdrawn. Transactions have user_id,amount. Writes user_id,rule_id,amount. */
#include <weir/weir.h>

WEIR_RECORD(transaction, (string, user_id), (decimal, amount));
WEIR_RECORD(rule, (string, rule_id), (optional(decimal), above), (optional(int64), in_a_row));
WEIR_RECORD(alert, (string, user_id), (string, rule_id), (decimal, amount));

WEIR_BROADCAST_STATE(rules, "rules", string, rule);
WEIR_MAP_STATE(streaks, "streaks", string, int64, .ttl = WEIR_DAYS(30));

WEIR_PROCESS(change_rule, rule, alert) {
    if (in->above.present)
        weir_map_put(ctx, rules, in->rule_id, *in);
    else
        weir_map_remove(ctx, rules, in->rule_id);
}

WEIR_PROCESS(check, transaction, alert) {
    weir_map_each(ctx, rules, each) {
        if (weir_compare(in->amount, each.value.above.value) <= 0) {
            weir_map_remove(ctx, streaks, each.key);
            continue;
        }
        int64_t streak = weir_map_get(ctx, streaks, each.key) + 1;
        weir_map_put(ctx, streaks, each.key, streak);
        if (streak >= each.value.in_a_row.value) weir_emit(out, (alert){in->user_id, each.key, in->amount});
    }
}

WEIR_JOB(job, "fraud-rules") {
    weir_keyed *by_user = weir_key_by(weir_input(job, transaction), "user_id");
    weir_stream *changes = weir_broadcast(weir_input(job, rule, .name = "rules"));
    weir_output(weir_connect(by_user, check, changes, change_rule, .uid = "fraud", .state = {rules, streaks}));
}
