#include "connectors/input/inflow.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/disk.h"

enum { RAW_BYTES = 128 << 10, REQUEST_BYTES_MIN = 1 << 20, REQUEST_BYTES_MAX = 16 << 20 };

weir_status weir_inflow_init(weir_inflow *inflow, weir_origin origin, const char *encoding, weir_error *err) {
    *inflow = (weir_inflow){.origin = origin};
    return weir_transcoder_new(encoding, &inflow->transcoder, err);
}

void weir_inflow_destroy(weir_inflow *inflow) {
    weir_buf_destroy(&inflow->raw);
    weir_buf_destroy(&inflow->encoded);
    weir_unpacker_free(inflow->unpacker);
    if (inflow->transcoder != NULL) weir_transcoder_free(inflow->transcoder);
    *inflow = (weir_inflow){0};
}

/* Asks before it reads, because O_NONBLOCK would also change the pipe for the other processes that share it. */
static weir_status read_pipe(weir_inflow *inflow, size_t size, weir_buf *out, weir_error *err) {
    if (inflow->closed || poll(&(struct pollfd){.fd = inflow->origin.fd, .events = POLLIN}, 1, 0) <= 0) return WEIR_OK;
    if (weir_buf_reserve(out, size) == NULL) return weir_out_of_memory(err);
    ssize_t got = read(inflow->origin.fd, out->data + out->size, size);
    if (got < 0) return errno == EINTR || errno == EAGAIN ? WEIR_OK : weir_fail_errno(err, errno, "cannot read it");
    out->size += (size_t)got;
    inflow->closed = got == 0;
    return WEIR_OK;
}

static weir_status read_origin(weir_inflow *inflow, size_t size, weir_buf *out, weir_error *err) {
    const weir_origin *origin = &inflow->origin;
    size_t before = out->size;
    weir_status status = WEIR_OK;
    if (origin->is_pipe) {
        status = read_pipe(inflow, size, out, err);
    } else if (origin->storage == NULL) {
        status = weir_disk_read(origin->fd, inflow->position, size, out, "it", err);
    } else if (inflow->position < origin->size) {
        size = WEIR_MIN(WEIR_MAX(inflow->position, REQUEST_BYTES_MIN), REQUEST_BYTES_MAX);
        size = WEIR_MIN(size, origin->size - inflow->position);
        status = origin->storage->ops->read(origin->storage, origin->name, inflow->position, size, out, err);
    }
    inflow->position += out->size - before;
    return status;
}

static weir_status sniff(weir_inflow *inflow, weir_error *err) {
    for (size_t before = SIZE_MAX; inflow->raw.size < WEIR_MAGIC_SIZE && inflow->raw.size != before;) {
        before = inflow->raw.size;
        weir_status status = read_origin(inflow, WEIR_MAGIC_SIZE, &inflow->raw, err);
        if (status != WEIR_OK) return status;
    }
    weir_bytes start = weir_buf_bytes(&inflow->raw);
    if (start.size < WEIR_MAGIC_SIZE && inflow->origin.is_pipe && !inflow->closed && weir_may_be_packed(start))
        return WEIR_OK;
    inflow->sniffed = true;
    inflow->raw_left = start;
    return weir_unpacker_new(start, &inflow->unpacker, err);
}

/* Appends nothing only if there is nothing for now. */
static weir_status read_some(weir_inflow *inflow, size_t size, weir_buf *out, weir_error *err) {
    if (inflow->unpacker == NULL && inflow->raw_left.size == 0 && inflow->origin.storage == NULL)
        return read_origin(inflow, size, out, err);
    for (size_t before = out->size;;) {
        weir_status status = WEIR_OK;
        if (inflow->unpacker != NULL) {
            status = weir_unpack(inflow->unpacker, &inflow->raw_left, size, out, err);
        } else if (inflow->raw_left.size != 0) {
            size_t taken = WEIR_MIN(size, inflow->raw_left.size);
            weir_buf_append(out, inflow->raw_left.data, taken);
            inflow->raw_left = (weir_bytes){inflow->raw_left.data + taken, inflow->raw_left.size - taken};
            if (out->failed) status = weir_out_of_memory(err);
        }
        if (status != WEIR_OK || out->size != before) return status;
        if (inflow->raw_left.size != 0) continue;
        inflow->raw.size = 0;
        status = read_origin(inflow, RAW_BYTES, &inflow->raw, err);
        inflow->raw_left = weir_buf_bytes(&inflow->raw);
        if (status != WEIR_OK || inflow->raw.size == 0) return status;
    }
}

static weir_status transcode(weir_inflow *inflow, weir_buf *out, weir_error *err) {
    weir_bytes left = weir_buf_bytes(&inflow->encoded);
    if (left.size == 0) return WEIR_OK;
    weir_status status = weir_transcode(inflow->transcoder, &left, out, err);
    memmove(inflow->encoded.data, left.data, left.size);
    inflow->encoded.size = left.size;
    return status;
}

weir_status weir_inflow_read(weir_inflow *inflow, size_t size, weir_buf *out, bool *dry, weir_error *err) {
    weir_status status = inflow->sniffed ? WEIR_OK : sniff(inflow, err);
    weir_buf *to = inflow->transcoder != NULL ? &inflow->encoded : out;
    *dry = !inflow->sniffed;
    for (size_t end = to->size + size; status == WEIR_OK && !*dry && to->size < end;) {
        size_t before = to->size;
        status = read_some(inflow, end - before, to, err);
        *dry = to->size == before;
    }
    return status == WEIR_OK && inflow->transcoder != NULL ? transcode(inflow, out, err) : status;
}

bool weir_inflow_seek(weir_inflow *inflow, uint64_t offset) {
    if (!inflow->sniffed || inflow->unpacker != NULL || inflow->transcoder != NULL || inflow->origin.is_pipe)
        return false;
    inflow->position = offset;
    inflow->raw_left.size = 0;
    return true;
}

bool weir_inflow_is_cut_short(const weir_inflow *inflow) {
    return inflow->encoded.size != 0 || (inflow->unpacker != NULL && !weir_unpacker_is_whole(inflow->unpacker));
}
