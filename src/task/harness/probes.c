/* What a test puts into its job, and what it reads back. */
#include "base/error.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "record/codec.h"
#include "task/harness/harness.h"

bool weir_test_run(weir_test *test) {
    if (!weir_test_is_ready(test)) return false;
    /* An input is idle while another's records are next on the tape, so it has to be asked again. */
    for (size_t played = SIZE_MAX; played != test->tape.played;) {
        played = test->tape.played;
        weir_pipeline_nudge(test->pipeline);
        if (!weir_test_settle(test)) return false;
    }
    if (test->tape.played == test->tape.cues.count) return true;
    weir_fail(&test->error, WEIR_USAGE, "input '%s' has ended, or is not in the job; restore the test to feed it more",
              test->tape.cues.items[test->tape.played].input);
    return false;
}

static const weir_node *find_endpoint(weir_test *test, weir_node_kind kind, const char *name, const weir_type *type) {
    const char *role = kind == WEIR_NODE_SOURCE ? "input" : "output";
    const weir_node *found = NULL;
    size_t candidates = 0;
    for (uint32_t i = 0; i < test->job->node_count; i++) {
        const weir_node *node = test->job->nodes[i];
        if (node->kind != kind || node->endpoint == NULL) continue;
        bool is_named = strcmp(node->endpoint, name != NULL ? name : role) == 0;
        if (!is_named && (name != NULL || node == test->job->rejects)) continue;
        found = node;
        candidates = is_named ? 1 : candidates + 1;
        if (is_named) break;
    }
    if (candidates != 1)
        weir_fail(&test->error, WEIR_USAGE, "the job has no %s called '%s'; pass the .name that it gives one", role,
                  name != NULL ? name : role);
    else if (type != NULL && !weir_type_equal(type, found->type))
        weir_fail(&test->error, WEIR_USAGE, "%s '%s' is of %s, not of %s", role, found->endpoint, found->type->name,
                  type->name);
    return test->error.status == WEIR_OK ? found : NULL;
}

bool weir_test_feed_all(weir_test *test, const char *input, const weir_type *type, const void *records, size_t count) {
    const weir_node *node = weir_test_is_ready(test) ? find_endpoint(test, WEIR_NODE_SOURCE, input, type) : NULL;
    weir_error err;
    return node != NULL && weir_test_note(test, weir_tape_add_records(&test->tape, node, records, count, &err), &err) &&
           weir_test_run(test);
}

bool weir_test_watermark(weir_test *test, const char *input, weir_time watermark) {
    if (!weir_test_is_ready(test)) return false;
    const weir_node *named = input != NULL ? find_endpoint(test, WEIR_NODE_SOURCE, input, NULL) : NULL;
    for (uint32_t i = 0; i < test->job->source_count; i++) {
        const weir_node *node = test->job->sources[i];
        weir_error err;
        if (input != NULL ? node == named : node->endpoint != NULL)
            weir_test_note(test, weir_tape_add_watermark(&test->tape, node, watermark, &err), &err);
    }
    return weir_test_run(test);
}

bool weir_test_clock(weir_test *test, weir_time now) {
    if (!weir_test_run(test)) return false;
    if (now < test->options.now) {
        weir_fail(&test->error, WEIR_USAGE, "processing time cannot go back");
        return false;
    }
    test->options.now = now;
    return weir_test_run(test);
}

static void allow_own_sources(weir_test *test, uint64_t times, bool endless_too) {
    for (uint32_t i = 0; i < test->job->source_count; i++) {
        const weir_node *node = test->job->sources[i];
        if (node->endpoint == NULL && (endless_too || !node->source.endless))
            weir_feed_allow(weir_pipeline_feed(test->pipeline), i, times);
    }
}

bool weir_test_read(weir_test *test, uint64_t times) {
    if (!weir_test_run(test)) return false;
    allow_own_sources(test, times, true);
    bool ran = weir_test_run(test);
    allow_own_sources(test, 0, true);
    return ran;
}

bool weir_test_end(weir_test *test) {
    if (!weir_test_run(test)) return false;
    test->tape.ends = true;
    allow_own_sources(test, UINT64_MAX, false);
    if (!weir_test_run(test)) return false;
    allow_own_sources(test, 0, true);
    if (!test->options.keep_open) weir_pipeline_drain(test->pipeline);
    return weir_test_snapshot(test, false, true);
}

bool weir_test_next(weir_test *test, const char *output, const weir_type *type, void *record) {
    weir_test_is_ready(test);
    if (test->job == NULL) return false;
    /* What came out before a failure can still be read. */
    weir_error failure = test->error;
    test->error.status = WEIR_OK;
    const weir_node *node = find_endpoint(test, WEIR_NODE_SINK, output, type);
    if (failure.status != WEIR_OK) test->error = failure;
    return node != NULL && weir_tape_take(&test->tape, node, record, &test->taken_timestamp);
}

weir_time weir_test_timestamp(const weir_test *test) {
    return test->taken_timestamp;
}

/* State */

static const weir_node *find_operator(weir_test *test, const char *uid) {
    weir_nearest nearest = {.wanted = uid};
    for (uint32_t i = 0; i < test->job->node_count; i++) {
        const weir_node *node = test->job->nodes[i];
        if (node->options.uid == NULL) continue;
        if (strcmp(node->options.uid, uid) == 0) return node;
        weir_nearest_offer(&nearest, node->options.uid);
    }
    weir_fail(&test->error, WEIR_USAGE, "the job has no uid '%s'; the nearest is '%s'", uid, nearest.best);
    return NULL;
}

/* State calls on it find nothing. */
static weir_context *failed_context(weir_test *test) {
    test->nobody.call =
        (weir_call){.context.failed = true, .scratch = &test->nowhere.scratch, .error = &test->nowhere.error};
    return &test->nobody.call.context;
}

static weir_context *enter(weir_test *test, const weir_node *node, uint32_t worker, const weir_hashed_key *key) {
    weir_task *task = weir_pipeline_task(test->pipeline, worker);
    weir_context *ctx;
    weir_error err;
    if (!weir_test_note(test, weir_task_enter(task, node, key, &ctx, &err), &err)) return failed_context(test);
    test->entered_task = task;
    return test->entered = ctx;
}

weir_context *weir_test_enter(weir_test *test, const char *uid, const weir_type *key_type, const void *key) {
    const weir_node *node = weir_test_is_ready(test) ? find_operator(test, uid) : NULL;
    if (node != NULL && !weir_node_has_keyed_state(node))
        weir_fail(&test->error, WEIR_USAGE, "'%s' has no keyed state", uid);
    else if (node != NULL && !weir_key_types_match(key_type, node->key->type))
        weir_fail(&test->error, WEIR_USAGE, "the key of '%s' is a %s, not a %s", uid, node->key->type->name,
                  key_type->name);
    if (node == NULL || test->error.status != WEIR_OK) return failed_context(test);
    test->key_bytes.size = 0;
    weir_key_encode(key_type, key, &test->key_bytes);
    weir_bytes bytes = weir_buf_bytes(&test->key_bytes);
    test->entered_key = (weir_hashed_key){weir_key_pack(bytes), weir_hash(bytes)};
    uint32_t groups = test->environment.key_groups;
    return enter(test, node,
                 weir_group_owner(weir_key_group(test->entered_key.hash, groups), groups, test->options.parallelism),
                 &test->entered_key);
}

weir_context *weir_test_operator_state(weir_test *test, const char *uid, uint32_t subtask) {
    const weir_node *node = weir_test_is_ready(test) ? find_operator(test, uid) : NULL;
    if (node == NULL) return failed_context(test);
    bool is_single = node->kind == WEIR_NODE_SOURCE ? !node->source.parallel : node->sink.single;
    if (subtask >= (is_single ? 1 : test->options.parallelism)) {
        weir_fail(&test->error, WEIR_USAGE, "'%s' has no subtask %u", uid, subtask);
        return failed_context(test);
    }
    if (node->kind != WEIR_NODE_SOURCE) return enter(test, node, subtask, NULL);
    test->entered_task = weir_pipeline_task(test->pipeline, 0);
    return test->entered = weir_feed_context(weir_pipeline_feed(test->pipeline), node, subtask);
}

weir_test_stats weir_test_measure(weir_test *test) {
    weir_test_stats stats = test->snapshot_sizes;
    for (uint32_t i = 0; weir_test_is_ready(test) && i < test->options.parallelism; i++) {
        weir_task_stats task = weir_task_measure(weir_pipeline_task(test->pipeline, i));
        stats.keys += task.keys;
        stats.memory_bytes += task.store.memory_bytes;
    }
    return stats;
}
