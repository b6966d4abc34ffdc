#include "cli/state/spill.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

enum { UNWRITTEN_MAX = 16 << 20, KEPT_CAPACITY_MAX = 256 << 10 };

void weir_spill_destroy(weir_spill *spill) {
    for (size_t i = 0; i < WEIR_SPILL_BUCKETS; i++) {
        weir_buf_destroy(&spill->buckets[i].unwritten);
        free(spill->buckets[i].extents.items);
    }
    if (spill->has_file) close(spill->file);
}

static const char *temporary_directory(void) {
    const char *directory = getenv("TMPDIR");
    return directory != NULL && *directory != '\0' ? directory : "/tmp";
}

static weir_status fail_file(weir_error *err) {
    return weir_fail(err, WEIR_IO, "cannot use a temporary file in %s: %s; TMPDIR names another place",
                     temporary_directory(), strerror(errno));
}

static weir_status create_file(weir_spill *spill, weir_error *err) {
    char *name;
    if (asprintf(&name, "%s/weir-load-XXXXXX", temporary_directory()) < 0) return weir_out_of_memory(err);
    spill->file = mkstemp(name);
    spill->has_file = spill->file >= 0;
    weir_status status = spill->has_file && unlink(name) == 0 ? WEIR_OK : fail_file(err);
    free(name);
    return status;
}

static weir_status write_bucket(weir_spill *spill, weir_spill_bucket *bucket, weir_error *err) {
    weir_buf *bytes = &bucket->unwritten;
    if (bytes->size == 0) return WEIR_OK;
    if (!weir_vector_push(&bucket->extents, (weir_extent){spill->file_size, bytes->size}))
        return weir_out_of_memory(err);
    for (size_t done = 0; done < bytes->size;) {
        ssize_t written = write(spill->file, bytes->data + done, bytes->size - done);
        if (written < 0) return fail_file(err);
        done += (size_t)written;
    }
    spill->file_size += bytes->size;
    bytes->size = 0;
    if (bytes->capacity > KEPT_CAPACITY_MAX) weir_buf_destroy(bytes);
    return WEIR_OK;
}

weir_status weir_spill_add(weir_spill *spill, uint32_t bucket, weir_bytes record, weir_error *err) {
    weir_buf *unwritten = &spill->buckets[bucket].unwritten;
    weir_buf_append(unwritten, record.data, record.size);
    if (unwritten->failed) return weir_out_of_memory(err);
    spill->buckets[bucket].size += record.size;
    spill->unwritten_size += record.size;
    if (spill->unwritten_size < UNWRITTEN_MAX) return WEIR_OK;
    spill->unwritten_size = 0;
    weir_status status = spill->has_file ? WEIR_OK : create_file(spill, err);
    for (size_t i = 0; status == WEIR_OK && i < WEIR_SPILL_BUCKETS; i++)
        status = write_bucket(spill, &spill->buckets[i], err);
    return status;
}

static weir_status read_extent(const weir_spill *spill, weir_extent extent, weir_buf *out, weir_error *err) {
    out->size = 0;
    if (weir_buf_reserve(out, extent.size) == NULL) return weir_out_of_memory(err);
    while (out->size < extent.size) {
        ssize_t got =
            pread(spill->file, out->data + out->size, extent.size - out->size, (off_t)(extent.offset + out->size));
        if (got <= 0) return fail_file(err);
        out->size += (size_t)got;
    }
    return WEIR_OK;
}

weir_status weir_spill_read(const weir_spill *spill, uint32_t bucket, weir_spill_visitor *visit, void *context,
                            weir_error *err) {
    const weir_spill_bucket *from = &spill->buckets[bucket];
    weir_buf records = {0};
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < from->extents.count; i++) {
        status = read_extent(spill, from->extents.items[i], &records, err);
        if (status == WEIR_OK) status = visit(context, weir_buf_bytes(&records), err);
    }
    weir_buf_destroy(&records);
    return status == WEIR_OK ? visit(context, weir_buf_bytes(&from->unwritten), err) : status;
}
