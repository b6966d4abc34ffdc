#include "base/error.h"
#include "cli/console.h"
#include "cli/state/tool.h"
#include "connectors/rewind.h"
#include "snapshot/archive.h"

static weir_status rewind_output(void *context, const weir_operator_info *sink, weir_error *err) {
    const weir_tool *tool = context;
    weir_logger logger = weir_console_logger();
    if (weir_is_file_output(sink))
        return weir_rewind_output(sink->identity, tool->snapshots[1]->manifest, tool->config.run.io.settings, &logger,
                                  err);
    weir_console_say("what '%s' has written%s%s since cannot be taken back, and will be repeated", sink->uid,
                     sink->identity != NULL ? " to " : "", sink->identity != NULL ? sink->identity : "");
    return WEIR_OK;
}

static weir_status rewind_job(weir_tool *tool, weir_error *err) {
    weir_storage *storage = NULL;
    weir_status status = weir_tool_open(tool, 1, err);
    if (status == WEIR_OK)
        status = weir_storage_open(tool->operands.items[0], tool->config.run.io.settings, &storage, err);
    if (status == WEIR_OK) status = weir_archive_rewind(storage, tool->snapshots[1], rewind_output, tool, err);
    if (status == WEIR_OK)
        weir_console_say(
            "the next run with --checkpoint-dir %s starts from %s; keep that until the job has taken a checkpoint",
            storage->location, tool->snapshots[1]->location);
    weir_storage_free(storage);
    return status;
}

static const weir_option options[] = {WEIR_STORAGE_OPTIONS, {0}};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, 2, false, rewind_job}, argv);
}

const weir_command weir_rewind_command = {
    .name = "rewind",
    .operands = "CHECKPOINT_DIR SNAPSHOT",
    .summary = "Roll a stopped job back to one of its earlier snapshots",
    .details = "File output that was committed after SNAPSHOT is moved aside, and output that cannot be taken back is "
               "listed. The job's next run starts from SNAPSHOT, and later ones resume as usual.",
    .examples = "weir rewind state/ savepoints/savepoint-1f2e\nweir rewind state/ state/chk-41",
    .options = options,
    .run = run,
};
