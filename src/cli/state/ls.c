#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/state/census.h"
#include "cli/state/tool.h"
#include "record/type.h"
#include "state/render.h"

enum { DEFAULT_TOP = 3 };

static void print_heading(const weir_snapshot *snapshot, weir_buf *out) {
    const weir_manifest *manifest = snapshot->manifest;
    uint64_t bytes = 0;
    for (size_t i = 0; i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        for (size_t j = 0; j < info->tables.count; j++) bytes += weir_table_measure(&info->tables.items[j]).bytes;
        for (size_t j = 0; j < info->instances.count; j++) bytes += info->instances.items[j].bytes.size;
    }
    weir_buf_printf(out, "%s\n%s %" PRIu64 " of job '%s', taken %s\n%s stored; parallelism %u, maximum %u\n",
                    snapshot->location, manifest->is_savepoint ? "savepoint" : "checkpoint", manifest->id,
                    manifest->job_name, weir_time_text(manifest->created).text, weir_size_text(bytes).text,
                    manifest->parallelism, manifest->key_groups);
    if (manifest->time_ended) weir_buf_printf(out, "its input had ended, and all event-time timers have fired\n");
}

static void print_row(weir_buf *out, int width, const char *name, const char *kind, weir_tally tally, bool keyed) {
    weir_buf_printf(out, "  %-*s  %-11s  %13s  %13s  %9s", width, name, kind,
                    keyed ? weir_count_text(tally.holders).text : "-", weir_count_text(tally.items).text,
                    weir_size_text(tally.bytes).text);
}

static void print_states(const weir_operator_info *info, const weir_census *census, weir_buf *out) {
    static const char *const timer_names[] = {"processing time", "event time"};
    const bool has_timers[] = {info->processing_timers, info->event_timers};
    size_t width = strlen(timer_names[0]);
    for (uint32_t i = 0; i < info->state_count; i++) width = WEIR_MAX(width, strlen(info->states[i].name));
    weir_buf_printf(out, "  %-*s  %-11s  %13s  %13s  %9s  TYPE\n", (int)width, "STATE", "KIND", "KEYS", "ITEMS",
                    "SIZE");
    for (uint32_t i = 0; i < info->state_count; i++) {
        const weir_state_info *state = &info->states[i];
        print_row(out, (int)width, state->name, weir_state_kind_name(state->kind), census->states[i],
                  weir_state_is_keyed(state->kind));
        weir_buf_printf(out, "  ");
        if (state->key_type != NULL) {
            weir_type_print(state->key_type, out);
            weir_buf_printf(out, " to ");
        }
        weir_type_print(state->type, out);
        if (state->ttl != 0)
            weir_buf_printf(out, "; TTL %s of %s time", weir_duration_text(state->ttl).text,
                            weir_domain_name(state->ttl_clock));
        weir_buf_printf(out, "%s\n", state->retired ? "; retired" : "");
    }
    for (int domain = WEIR_EVENT_TIME; domain >= WEIR_PROCESSING_TIME; domain--) {
        if (!has_timers[domain]) continue;
        print_row(out, (int)width, timer_names[domain], "timers", census->timers[domain], true);
        weir_put_u8(out, '\n');
    }
}

static void print_operator(const weir_operator_info *info, const weir_census *census, weir_buf *out) {
    weir_buf_printf(out, "\noperator '%s'", info->uid);
    if (info->identity != NULL) weir_buf_printf(out, " %s %s", info->is_sink ? "writes" : "reads", info->identity);
    if (info->key_type != NULL) {
        weir_buf_printf(out, ": %s %s by %s (", weir_count_text(census->keys).text, census->keys == 1 ? "key" : "keys",
                        info->key != NULL ? info->key : "a function");
        weir_type_print(info->key_type, out);
        weir_put_u8(out, ')');
    }
    if (info->watermark != WEIR_TIME_MIN && info->watermark != WEIR_TIME_MAX)
        weir_buf_printf(out, "; watermark %s", weir_time_text(info->watermark).text);
    weir_put_u8(out, '\n');
    if (info->state_count != 0 || info->key_type != NULL) print_states(info, census, out);
    if (census->largest_count != 0) weir_buf_printf(out, "  largest keys:\n");
    for (size_t i = 0; i < census->largest_count; i++) {
        const weir_large_key *key = &census->largest[i];
        weir_buf_printf(out, "    %9s  %.*s\n", weir_size_text(key->bytes).text, (int)key->json.size,
                        (const char *)key->json.data);
    }
}

static weir_status list(weir_tool *tool, weir_error *err) {
    if (tool->top > WEIR_LARGEST_MAX) return weir_fail(err, WEIR_USAGE, "--top is at most %d", WEIR_LARGEST_MAX);
    weir_status status = weir_tool_open(tool, 0, err);
    if (status != WEIR_OK) return status;
    const weir_snapshot *snapshot = tool->snapshots[0];
    print_heading(snapshot, &tool->out);
    for (size_t i = 0; status == WEIR_OK && i < snapshot->manifest->operators.count; i++) {
        const weir_operator_info *info = &snapshot->manifest->operators.items[i];
        if (!weir_tool_selects(tool, info)) continue;
        weir_census census;
        status = weir_census_take(&census, snapshot, info, tool->top != 0 ? tool->top : DEFAULT_TOP, err);
        if (status == WEIR_OK) print_operator(info, &census, &tool->out);
        weir_census_destroy(&census);
    }
    return status;
}

static const weir_option options[] = {
    WEIR_OPERATOR_OPTION,
    {.name = "top",
     .value = "N",
     .set = weir_set_count,
     .offset = offsetof(weir_tool, top),
     .help = "How many of each operator's largest keys to show. Default: 3."},
    WEIR_STORAGE_OPTIONS,
    {0},
};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 1, 1, false, list}, argv);
}

const weir_command weir_state_ls_command = {
    .name = "state ls",
    .operands = "SNAPSHOT",
    .summary = "List a snapshot's operators, states, sizes and largest keys",
    .details = "SNAPSHOT is a savepoint, a checkpoint, or a checkpoint directory for its latest. The size of a state "
               "is before compression.",
    .examples = "weir state ls state/\nweir state ls state/ --operator sessions --top 20",
    .options = options,
    .run = run,
};
