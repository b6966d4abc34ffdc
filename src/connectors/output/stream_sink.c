#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "connectors/hook.h"
#include "connectors/output/leave.h"

typedef struct stream_writer {
    int fd;
    bool has_header;
} stream_writer;

WEIR_INSTANCE(stream, stream_writer);

void weir_encode_text(weir_context *ctx, const void *record, weir_buf *out) {
    const weir_text_output *output = weir_config(ctx);
    const char *problem = weir_format_encode(output->format, record, out);
    if (WEIR_UNLIKELY(problem != NULL)) weir_reject(ctx, "%s", problem);
}

static const char *name_of(const weir_text_output *output) {
    return output->fd == STDOUT_FILENO ? "standard output" : output->location;
}

static void open_stream(weir_context *ctx) {
    const weir_text_output *output = weir_config(ctx);
    stream_writer *self = weir_instance(ctx, stream);
    self->fd = output->fd >= 0 ? fcntl(output->fd, F_DUPFD_CLOEXEC, 0) : open(output->location, O_WRONLY | O_CLOEXEC);
    weir_error err;
    weir_status status = self->fd >= 0 ? WEIR_OK : weir_fail_errno(&err, errno, "cannot open %s", name_of(output));
    if (status == WEIR_OK) status = weir_leave_lanes(ctx, output, NULL, &err);
    if (status == WEIR_OK) weir_save_output(ctx, NULL);
    weir_hook_ok(ctx, status, &err);
}

static void send_all(weir_context *ctx, int fd, weir_bytes bytes) {
    weir_error err;
    for (size_t done = 0; done < bytes.size && !weir_failed(ctx);) {
        ssize_t sent = write(fd, bytes.data + done, bytes.size - done);
        if (sent >= 0) {
            done += (size_t)sent;
        } else if (errno == EAGAIN) { /* Another process has made the shared descriptor non-blocking. */
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            weir_fail_job(ctx, WEIR_REFUSED, "the reader of %s has closed it", name_of(weir_config(ctx)));
        } else if (errno != EINTR) {
            int number = errno;
            weir_hook_ok(ctx, weir_fail_errno(&err, number, "cannot write %s", name_of(weir_config(ctx))), &err);
        }
    }
}

static void write_stream(weir_context *ctx, weir_bytes records) {
    const weir_text_output *output = weir_config(ctx);
    stream_writer *self = weir_instance(ctx, stream);
    if (!self->has_header) send_all(ctx, self->fd, weir_format_header(output->format));
    self->has_header = true;
    send_all(ctx, self->fd, records);
}

static void prepare_stream(weir_context *ctx, WEIR_UNUSED uint64_t checkpoint_id) {
    if (weir_checkpoint_is_last(ctx)) write_stream(ctx, (weir_bytes){0});
}

static void close_stream(weir_context *ctx) {
    int fd = weir_instance(ctx, stream)->fd;
    if (fd >= 0) close(fd);
}

void weir_write_stream(weir_sink *sink) {
    sink->single = true;
    sink->open = open_stream;
    sink->write = write_stream;
    sink->prepare = prepare_stream;
    sink->close = close_stream;
    sink->instance = stream;
    weir_declare_output_state(sink);
}
