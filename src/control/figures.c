#include "control/figures.h"

#include <inttypes.h>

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
    weir_buf_printf(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++)
        weir_buf_printf(out, *c < ' ' ? "\\u%04x" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    weir_buf_printf(out, "\"");
}
