#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/state/census.h"
#include "cli/state/tool.h"
#include "connectors/rewind.h"
#include "snapshot/compatibility.h"

static weir_status check_whole(weir_tool *tool, weir_error *err) {
    const weir_snapshot *snapshot = tool->snapshots[0];
    weir_status status = weir_snapshot_check_files(snapshot, err);
    uint64_t keys = 0;
    for (size_t i = 0; status == WEIR_OK && i < snapshot->manifest->operators.count; i++) {
        weir_census census;
        status = weir_census_take(&census, snapshot, &snapshot->manifest->operators.items[i], 0, err);
        keys += census.keys;
        weir_census_destroy(&census);
    }
    if (status == WEIR_OK)
        weir_buf_printf(&tool->out, "%s is whole: %s %s\n", snapshot->location, weir_count_text(keys).text,
                        keys == 1 ? "key" : "keys");
    return status;
}

/* Where the command line names no place for an input or output, it is taken to be the one that it was. */
static weir_status assume_saved_places(const weir_manifest *saved, bool has_rejects, weir_manifest *declared,
                                       weir_error *err) {
    for (size_t i = 0; i < declared->operators.count; i++) {
        weir_operator_info *info = &declared->operators.items[i];
        const weir_operator_info *before = weir_saved_operator(saved, info);
        if (!weir_is_unplaced(info) || before == NULL) continue;
        info->identity = before->identity;
        info->states = before->states;
        info->state_count = before->state_count;
    }
    const weir_operator_info *rejects = has_rejects ? NULL : weir_manifest_find(saved, "rejects");
    return rejects == NULL || weir_manifest_add(declared, rejects) != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status check_job(weir_tool *tool, weir_error *err) {
    const weir_snapshot *snapshot = tool->snapshots[0];
    weir_manifest *declared = NULL;
    weir_status status = weir_tool_declare_job(tool, &declared, err);
    if (status == WEIR_OK)
        status = assume_saved_places(snapshot->manifest, tool->config.run.rejects != NULL, declared, err);
    weir_logger logger = weir_console_logger();
    weir_restore_intent intent = {
        .drop_unclaimed = tool->config.run.drop_unclaimed, .named = true, .is_spent = weir_file_output_is_spent};
    if (status == WEIR_OK) status = weir_check_restore(snapshot, declared, intent, &logger, err);
    if (status == WEIR_OK) weir_buf_printf(&tool->out, "job '%s' can restore it\n", declared->job_name);
    if (status == WEIR_OK && snapshot->manifest->time_ended)
        weir_console_say(
            "its input had ended and all event-time timers have fired, so a run will refuse further records");
    weir_manifest_free(declared);
    return status;
}

static weir_status check(weir_tool *tool, weir_error *err) {
    weir_status status = weir_tool_open(tool, 0, err);
    if (status == WEIR_OK) status = check_whole(tool, err);
    return status == WEIR_OK && tool->config.job_path != NULL ? check_job(tool, err) : status;
}

static const weir_option options[] = {WEIR_STORAGE_OPTIONS, {0}};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 1, 1, true, check}, argv);
}

const weir_command weir_state_check_command = {
    .name = "state check",
    .operands = "SNAPSHOT [JOB [options of run]]",
    .summary = "Check that a snapshot is whole, and that a job could restore it",
    .details = "It reads every byte and changes nothing. Give JOB the --column options and job arguments that it will "
               "run with; inputs and outputs may be left out. It exits with 3 if something is wrong.",
    .examples =
        "weir state check savepoints/savepoint-1f2e\nweir state check state/ totals_v2.c --column user_id=Customer",
    .options = options,
    .run = run,
};
