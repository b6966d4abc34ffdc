#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "connectors/hook.h"
#include "connectors/input/cutter.h"
#include "connectors/input/ledger.h"
#include "connectors/input/sources.h"

enum { PIPE_BYTES = 1 << 20 };

typedef struct stream_reader {
    int fd;
    weir_cutter cutter;
} stream_reader;

WEIR_INSTANCE(stream, stream_reader);

static void open_stream(weir_context *ctx) {
    const weir_text_input *input = weir_config(ctx);
    stream_reader *self = weir_instance(ctx, stream);
    const char *location = input->endpoint->location;
    bool standard = strcmp(location, "-") == 0;
    weir_error err;
    /* O_NONBLOCK, or a FIFO would not open until its writer came. */
    self->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(location, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *name = standard ? "stdin" : location;
    if (!weir_hook_ok(ctx, self->fd >= 0 ? WEIR_OK : weir_fail_errno(&err, errno, "cannot open %s", name), &err))
        return;
    if (!weir_convention_restore(input->convention, ctx)) return;
    (void)fcntl(self->fd, F_SETPIPE_SZ, PIPE_BYTES); /* A pipe holds less than a chunk by default. */
    weir_origin origin = {.fd = self->fd, .is_pipe = true};
    weir_hook_ok(ctx, weir_cutter_init(&self->cutter, input, origin, name, &err), &err);
}

static weir_poll cut_stream(weir_context *ctx, weir_buf *chunk) {
    stream_reader *self = weir_instance(ctx, stream);
    weir_cutter *cutter = &self->cutter;
    weir_error err;
    weir_bytes text;
    if (!weir_hook_ok(ctx, weir_cutter_next(cutter, false, chunk, &text, &err), &err)) return WEIR_END;
    if (!cutter->dry || (cutter->inflow.closed && text.size != 0)) return WEIR_MORE;
    if (!cutter->inflow.closed) {
        weir_wake_on(ctx, self->fd);
        return WEIR_IDLE;
    }
    if (weir_inflow_is_cut_short(&cutter->inflow))
        weir_fail_job(ctx, WEIR_REFUSED, "%s ends in the middle of compressed data or of a character", cutter->name);
    else
        weir_hook_ok(ctx, weir_cutter_next(cutter, true, chunk, &text, &err), &err);
    return WEIR_END;
}

static void save_stream(weir_context *ctx, WEIR_UNUSED uint64_t checkpoint_id) {
    const weir_text_input *input = weir_config(ctx);
    weir_convention_save(input->convention, ctx);
}

static void close_stream(weir_context *ctx) {
    stream_reader *self = weir_instance(ctx, stream);
    weir_cutter_destroy(&self->cutter);
    if (self->fd >= 0) close(self->fd);
}

void weir_read_stream(weir_source *source) {
    source->cut = cut_stream;
    source->open = open_stream;
    source->snapshot = save_stream;
    source->close = close_stream;
    source->instance = stream;
    source->one_shot = true;
    weir_ledger_declare(source); /* A job that is fed from a pipe for one run still knows its files afterwards. */
}
