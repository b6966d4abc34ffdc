#include "connectors/input/feed.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/disk.h"

enum { RAW_BYTES = 128 << 10, REQUEST_BYTES_MIN = 1 << 20, REQUEST_BYTES_MAX = 16 << 20 };

weir_status weir_feed_init(weir_feed *feed, weir_origin origin, const char *encoding, weir_error *err) {
    *feed = (weir_feed){.origin = origin};
    return weir_transcoder_new(encoding, &feed->transcoder, err);
}

void weir_feed_destroy(weir_feed *feed) {
    weir_buf_destroy(&feed->raw);
    weir_buf_destroy(&feed->encoded);
    weir_unpacker_free(feed->unpacker);
    if (feed->transcoder != NULL) weir_transcoder_free(feed->transcoder);
    *feed = (weir_feed){0};
}

/* Asks before it reads, because O_NONBLOCK would also change the pipe for the other processes that share it. */
static weir_status read_pipe(weir_feed *feed, size_t size, weir_buf *out, weir_error *err) {
    if (feed->closed || poll(&(struct pollfd){.fd = feed->origin.fd, .events = POLLIN}, 1, 0) <= 0) return WEIR_OK;
    if (weir_buf_reserve(out, size) == NULL) return weir_out_of_memory(err);
    ssize_t got = read(feed->origin.fd, out->data + out->size, size);
    if (got < 0) return errno == EINTR || errno == EAGAIN ? WEIR_OK : weir_fail_errno(err, errno, "cannot read it");
    out->size += (size_t)got;
    feed->closed = got == 0;
    return WEIR_OK;
}

static weir_status read_origin(weir_feed *feed, size_t size, weir_buf *out, weir_error *err) {
    const weir_origin *origin = &feed->origin;
    size_t before = out->size;
    weir_status status = WEIR_OK;
    if (origin->is_pipe) {
        status = read_pipe(feed, size, out, err);
    } else if (origin->storage == NULL) {
        status = weir_disk_read(origin->fd, feed->position, size, out, "it", err);
    } else if (feed->position < origin->size) {
        size = WEIR_MIN(WEIR_MAX(feed->position, REQUEST_BYTES_MIN), REQUEST_BYTES_MAX);
        size = WEIR_MIN(size, origin->size - feed->position);
        status = origin->storage->ops->read(origin->storage, origin->name, feed->position, size, out, err);
    }
    feed->position += out->size - before;
    return status;
}

static weir_status sniff(weir_feed *feed, weir_error *err) {
    for (size_t before = SIZE_MAX; feed->raw.size < WEIR_MAGIC_SIZE && feed->raw.size != before;) {
        before = feed->raw.size;
        weir_status status = read_origin(feed, WEIR_MAGIC_SIZE, &feed->raw, err);
        if (status != WEIR_OK) return status;
    }
    weir_bytes start = weir_buf_bytes(&feed->raw);
    if (start.size < WEIR_MAGIC_SIZE && feed->origin.is_pipe && !feed->closed && weir_may_be_packed(start))
        return WEIR_OK;
    feed->sniffed = true;
    feed->raw_left = start;
    return weir_unpacker_new(start, &feed->unpacker, err);
}

/* Appends nothing only if there is nothing for now. */
static weir_status read_some(weir_feed *feed, size_t size, weir_buf *out, weir_error *err) {
    if (feed->unpacker == NULL && feed->raw_left.size == 0 && feed->origin.storage == NULL)
        return read_origin(feed, size, out, err);
    for (size_t before = out->size;;) {
        weir_status status = WEIR_OK;
        if (feed->unpacker != NULL) {
            status = weir_unpack(feed->unpacker, &feed->raw_left, size, out, err);
        } else if (feed->raw_left.size != 0) {
            size_t taken = WEIR_MIN(size, feed->raw_left.size);
            weir_buf_append(out, feed->raw_left.data, taken);
            feed->raw_left = (weir_bytes){feed->raw_left.data + taken, feed->raw_left.size - taken};
            if (out->failed) status = weir_out_of_memory(err);
        }
        if (status != WEIR_OK || out->size != before) return status;
        if (feed->raw_left.size != 0) continue;
        feed->raw.size = 0;
        status = read_origin(feed, RAW_BYTES, &feed->raw, err);
        feed->raw_left = weir_buf_bytes(&feed->raw);
        if (status != WEIR_OK || feed->raw.size == 0) return status;
    }
}

static weir_status transcode(weir_feed *feed, weir_buf *out, weir_error *err) {
    weir_bytes left = weir_buf_bytes(&feed->encoded);
    if (left.size == 0) return WEIR_OK;
    weir_status status = weir_transcode(feed->transcoder, &left, out, err);
    memmove(feed->encoded.data, left.data, left.size);
    feed->encoded.size = left.size;
    return status;
}

weir_status weir_feed_read(weir_feed *feed, size_t size, weir_buf *out, bool *dry, weir_error *err) {
    weir_status status = feed->sniffed ? WEIR_OK : sniff(feed, err);
    weir_buf *to = feed->transcoder != NULL ? &feed->encoded : out;
    *dry = !feed->sniffed;
    for (size_t end = to->size + size; status == WEIR_OK && !*dry && to->size < end;) {
        size_t before = to->size;
        status = read_some(feed, end - before, to, err);
        *dry = to->size == before;
    }
    return status == WEIR_OK && feed->transcoder != NULL ? transcode(feed, out, err) : status;
}

bool weir_feed_seek(weir_feed *feed, uint64_t offset) {
    if (!feed->sniffed || feed->unpacker != NULL || feed->transcoder != NULL || feed->origin.is_pipe) return false;
    feed->position = offset;
    feed->raw_left.size = 0;
    return true;
}

bool weir_feed_is_cut_short(const weir_feed *feed) {
    return feed->encoded.size != 0 || (feed->unpacker != NULL && !weir_unpacker_is_whole(feed->unpacker));
}
