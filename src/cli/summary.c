#include "cli/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "control/directory.h"
#include "control/figures.h"

static bool uses_standard_stream(weir_settings locations) {
    for (size_t i = 0; i < locations.count; i++) {
        const char *equals = strchr(locations.items[i].value, '=');
        if (strcmp(equals != NULL ? equals + 1 : locations.items[i].value, "-") == 0) return true;
    }
    return locations.count == 0;
}

bool weir_progress_fits(const weir_run_config *config) {
    const char *terminal = weir_getenv("TERM");
    if (config->quiet || !isatty(STDERR_FILENO) || terminal == NULL || strcmp(terminal, "dumb") == 0) return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground >= 0 && foreground != getpgrp()) return false;
    /* A pipe counts too, as what reads it usually prints to the same terminal. */
    bool output_shows = isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0;
    return !(output_shows && uses_standard_stream(config->run.outputs));
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void weir_show_progress(const weir_job_view *view) {
    const weir_run_stats *now = &view->stats;
    weir_buf line = {0};
    weir_buf_printf(&line, "%s read, %s/s", weir_count_text(now->records_read).text,
                    weir_count_text(view->records_per_second).text);
    if (now->records_rejected > 0) weir_buf_printf(&line, ", %s rejected", weir_count_text(now->records_rejected).text);
    weir_buf_printf(&line, " | %s key%s, %s", weir_count_text(now->keys).text, plural(now->keys),
                    weir_size_text(now->state_bytes).text);
    if (now->checkpoints > 0) {
        weir_clock clock = weir_system_clock();
        weir_buf_printf(&line, " | checkpoint %" PRIu64 ", %" PRId64 " s ago", now->last_checkpoint_id,
                        (weir_clock_now(&clock) - now->last_checkpoint_time) / 1000);
    }
    if (!line.failed) weir_console_progress((char *)line.data);
    weir_buf_destroy(&line);
}

void weir_show_summary(const char *job_name, const weir_attempt *attempt, const weir_totals *totals) {
    static const char *const endings[] = {"finished", "stopped", "was cancelled"};
    const weir_run_stats *stats = &attempt->stats;
    weir_buf text = {0};
    weir_buf_printf(&text, "%s %s", job_name, endings[attempt->ending]);
    if (totals->restarts > 0) weir_buf_printf(&text, " after %u restart%s", totals->restarts, plural(totals->restarts));
    weir_buf_printf(&text, ": ");
    if (stats->resumed_from != 0) weir_buf_printf(&text, "resumed from checkpoint %" PRIu64 ", ", stats->resumed_from);
    weir_buf_printf(&text, "read %s record%s, wrote %s", weir_count_text(stats->records_read).text,
                    plural(stats->records_read), weir_count_text(stats->records_written).text);
    if (stats->records_rejected > 0)
        weir_buf_printf(&text, ", rejected %s", weir_count_text(stats->records_rejected).text);
    weir_buf_printf(&text, " in %s", weir_duration_text((weir_duration)(stats->running_ns / 1000000)).text);
    if (stats->running_ns >= 100000000)
        weir_buf_printf(&text, " (%s/s)",
                        weir_count_text(weir_per_second(stats->records_read, stats->running_ns)).text);
    weir_buf_printf(&text, "; %s key%s", weir_count_text(stats->keys).text, plural(stats->keys));
    if (stats->checkpoints > 0) weir_buf_printf(&text, ", last checkpoint %" PRIu64, stats->last_checkpoint_id);
    if (stats->checkpoints_failed > 0)
        weir_buf_printf(&text, "; %" PRIu64 " checkpoint%s failed", stats->checkpoints_failed,
                        plural(stats->checkpoints_failed));
    if (attempt->ending == WEIR_ENDING_CANCELLED)
        weir_buf_printf(&text, "; work since the last checkpoint is not kept");
    if (!text.failed) weir_console_say("%s", (char *)text.data);
    weir_buf_destroy(&text);
}

weir_status weir_write_report(const char *path, const weir_run_stats *stats, const weir_totals *totals, int exit_status,
                              weir_error *err) {
    weir_buf json = {0};
    weir_buf_printf(&json,
                    "{\"exit_status\":%d,\"restarts\":%u,\"peak_memory_bytes\":%" PRIu64 ",\"cpu_ns\":%" PRIu64 ",",
                    exit_status, totals->restarts, totals->peak_memory_bytes, totals->cpu_ns);
    weir_figures_write(stats, &json);
    weir_buf_printf(&json, "}\n");
    FILE *file = json.failed ? NULL : fopen(path, "we");
    bool is_written = file != NULL && fputs((char *)json.data, file) >= 0;
    if (file != NULL && fclose(file) != 0) is_written = false;
    weir_status status =
        is_written ? WEIR_OK : weir_fail(err, WEIR_IO, "cannot write the report '%s': %s", path, strerror(errno));
    weir_buf_destroy(&json);
    return status;
}
