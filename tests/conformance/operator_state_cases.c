/* operator_state.txt: each instance fills its own state, and the first `new` line rescales the job. */
#include <inttypes.h>

#include "vectors.h"

WEIR_RECORD(saved_item, (int64, subtask), (string, text));

WEIR_SPLIT_LIST_STATE(split_items, "split", string);
WEIR_UNION_LIST_STATE(union_items, "union", string);
WEIR_BROADCAST_STATE(broadcast_items, "broadcast", string, string);

static const weir_state *tested;
static bool rescaled;

WEIR_PROCESS(keep_own_items, saved_item, saved_item) {
    if (in->subtask != weir_subtask(ctx)) return;
    weir_string value = in->text, key;
    if (tested == split_items) weir_list_add(ctx, split_items, in->text);
    if (tested == union_items) weir_list_add(ctx, union_items, in->text);
    if (tested == broadcast_items && weir_string_split(&value, ':', &key))
        weir_map_put(ctx, broadcast_items, key, value);
}

WEIR_PROCESS(pass_on, saved_item, saved_item) {
    weir_emit(out, *in);
}

static void declare(weir_job *job) {
    weir_stream *items = weir_input(job, saved_item);
    weir_discard(weir_connect(weir_rebalance(items), pass_on, weir_broadcast(items), keep_own_items, .uid = "holder",
                              .state = {tested}));
}

static void start(trial *run) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "operator-state", declare, WEIR_SITE};
    const char *kind = option_text(run, "kind");
    tested = strcmp(kind, "split") == 0 ? split_items : strcmp(kind, "union") == 0 ? union_items : broadcast_items;
    rescaled = false;
    run->test = weir_test_start(&job, .backend = run->backend, .memory_bytes = run->memory_bytes,
                                .parallelism = (uint32_t)option_number(run, "from"));
}

static void list_items(trial *run, uint32_t subtask) {
    weir_context *ctx = weir_test_operator_state(run->test, "holder", subtask);
    if (tested == split_items)
        weir_list_each(ctx, split_items, item) add_word(run, "%.*s", WEIR_STRING_ARGS(item));
    if (tested == union_items)
        weir_list_each(ctx, union_items, item) add_word(run, "%.*s", WEIR_STRING_ARGS(item));
    if (tested == broadcast_items)
        weir_map_each(ctx, broadcast_items, entry) {
            add_word(run, "%.*s:%.*s", WEIR_STRING_ARGS(entry.key), WEIR_STRING_ARGS(entry.value));
        }
    sort_words(run->result.items, run->result.count);
}

static bool step(trial *run, const vector_line *line) {
    if (line_is(line, "old")) {
        for (size_t i = 2; i < line->words.count; i++)
            weir_test_feed(run->test, saved_item, line_number_at(line, 1), weir_text(line->words.items[i]));
        return true;
    }
    if (!line_is(line, "new")) return false;
    if (!rescaled && weir_test_checkpoint(run->test))
        weir_test_restore(run->test, .parallelism = (uint32_t)option_number(run, "to"));
    rescaled = true;
    list_items(run, (uint32_t)line_number_at(line, 1));
    return true;
}

const vector_format operator_state_format = {"operator_state.txt", start, step, NULL, false};
