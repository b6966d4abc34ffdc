#include "control/figures.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "formats/utf8.h"

void weir_figures_write(const weir_run_stats *stats, weir_buf *out) {
#define FIGURE(name) weir_buf_printf(out, ",\"" #name "\":%" PRIu64, (uint64_t)stats->name)
    weir_buf_printf(out, "\"restartable\":%s", stats->restartable ? "true" : "false");
    FIGURE(resumed_from);
    FIGURE(restored_keys);
    FIGURE(restore_ns);
    FIGURE(records_read);
    FIGURE(records_written);
    FIGURE(records_rejected);
    FIGURE(keys);
    FIGURE(state_bytes);
    FIGURE(disk_bytes);
    FIGURE(checkpoints);
    FIGURE(checkpoints_failed);
    FIGURE(last_checkpoint_id);
    FIGURE(last_checkpoint_bytes);
    FIGURE(checkpoint_bytes);
    FIGURE(last_checkpoint_time);
    FIGURE(longest_pause_ns);
    FIGURE(running_ns);
#undef FIGURE
}

void weir_json_text(const char *text, weir_buf *out) {
    weir_buf valid = {0};
    weir_append_as_utf8(weir_text(text), &valid);
    weir_buf_printf(out, "\"");
    weir_append_json_escaped(weir_bytes_string(weir_buf_bytes(&valid)), out);
    weir_buf_printf(out, "\"");
    out->failed |= valid.failed;
    weir_buf_destroy(&valid);
}
