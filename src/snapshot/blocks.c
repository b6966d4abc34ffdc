#include "snapshot/blocks.h"

#include <errno.h>
#include <inttypes.h>
#include <lz4.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/hash.h"

static const char MAGIC[8] = {'W', 'E', 'I', 'R', 'R', 'O', 'W', 'S'};

enum {
    VERSION = 1,
    FILE_HEADER_SIZE = 12,
    CHECKSUM_SIZE = 8,
    BLOCK_HEADER_SIZE = 16,
    SEND_SIZE = 256 << 10,
    LZ4_ACCELERATION = 4,
};

weir_status weir_data_file_name(uint64_t id, uint32_t subtask, char name[WEIR_FILE_NAME_SIZE], weir_error *err) {
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return weir_fail_errno(err, errno, "cannot name a data file");
    (void)snprintf(name, WEIR_FILE_NAME_SIZE, "data/%" PRIu64 "-%" PRIu32 "-%016" PRIx64, id, subtask, random);
    return WEIR_OK;
}

uint64_t weir_data_file_id(const char *name) {
    const char *slash = strrchr(name, '/');
    return strtoull(slash != NULL ? slash + 1 : name, NULL, 10);
}

/* Seeded with its offset, so that a sound block in the wrong place fails too. */
static uint64_t checksum_of(const uint8_t *block, size_t size, uint64_t offset) {
    return XXH3_64bits_withSeed(block + CHECKSUM_SIZE, size - CHECKSUM_SIZE, offset);
}

static weir_status send(weir_block_writer *writer, weir_error *err) {
    weir_status status = WEIR_OK;
    if (writer->upload == NULL)
        status = writer->storage->ops->create(writer->storage, writer->name, &writer->upload, err);
    if (status == WEIR_OK) status = writer->upload->write(writer->upload, weir_buf_bytes(&writer->unsent), err);
    writer->unsent.size = 0;
    return status;
}

weir_status weir_block_write(weir_block_writer *writer, weir_bytes rows, uint64_t count, weir_segment *segment,
                             weir_error *err) {
    if (rows.size > LZ4_MAX_INPUT_SIZE)
        return weir_fail(err, WEIR_REFUSED, "the values of one key take more than 2 GB; keep them in a list or a map");
    if (writer->size == 0) {
        weir_buf_append(&writer->unsent, MAGIC, sizeof MAGIC);
        weir_put_u32(&writer->unsent, VERSION);
        writer->size = FILE_HEADER_SIZE;
    }
    int bound = LZ4_compressBound((int)rows.size);
    uint8_t *block = weir_buf_reserve(&writer->unsent, BLOCK_HEADER_SIZE + (size_t)bound);
    if (writer->unsent.failed) return weir_out_of_memory(err);
    int stored = LZ4_compress_fast((const char *)rows.data, (char *)block + BLOCK_HEADER_SIZE, (int)rows.size, bound,
                                   LZ4_ACCELERATION);
    uint32_t sizes[2] = {(uint32_t)stored, (uint32_t)rows.size};
    memcpy(block + CHECKSUM_SIZE, sizes, sizeof sizes);
    size_t size = BLOCK_HEADER_SIZE + (size_t)stored;
    uint64_t checksum = checksum_of(block, size, writer->size);
    memcpy(block, &checksum, sizeof checksum);

    if (segment->size == 0) segment->offset = writer->size;
    segment->file = writer->name;
    segment->size += size;
    segment->rows += count;
    writer->size += size;
    writer->unsent.size += size;
    return writer->unsent.size >= SEND_SIZE ? send(writer, err) : WEIR_OK;
}

weir_status weir_block_writer_finish(weir_block_writer *writer, weir_error *err) {
    weir_status status = writer->unsent.size != 0 ? send(writer, err) : WEIR_OK;
    if (status != WEIR_OK || writer->upload == NULL) return status;
    weir_upload *upload = writer->upload;
    writer->upload = NULL;
    return upload->finish(upload, err);
}

void weir_block_writer_destroy(weir_block_writer *writer) {
    if (writer->upload != NULL) writer->upload->abandon(writer->upload);
    writer->upload = NULL;
    weir_buf_destroy(&writer->unsent);
}

weir_status weir_data_file_damaged(const weir_snapshot *snapshot, const char *name, const char *problem,
                                   weir_error *err) {
    return weir_fail(err, WEIR_CORRUPT,
                     "%s/%s %s, so the snapshot at %s cannot be read; put back a copy of the file, or go back to an "
                     "earlier checkpoint or a savepoint with `weir rewind CHECKPOINT_DIR SNAPSHOT`",
                     snapshot->storage->location, name, problem, snapshot->location);
}

weir_status weir_data_file_read(const weir_snapshot *snapshot, const char *name, uint64_t offset, uint64_t size,
                                weir_buf *out, weir_error *err) {
    size_t before = out->size;
    weir_status status = snapshot->storage->ops->read(snapshot->storage, name, offset, size, out, err);
    if (status == WEIR_NOT_FOUND) return weir_data_file_damaged(snapshot, name, "is missing", err);
    if (status != WEIR_OK || out->size - before == size) return status;
    return weir_data_file_damaged(snapshot, name, "is cut short", err);
}

static weir_status check_version(weir_block_reader *reader, weir_error *err) {
    weir_status status = weir_data_file_read(reader->snapshot, reader->name, 0, FILE_HEADER_SIZE, &reader->window, err);
    reader->window.size = 0;
    if (status != WEIR_OK) return status;
    if (memcmp(reader->window.data, MAGIC, sizeof MAGIC) != 0)
        return weir_data_file_damaged(reader->snapshot, reader->name, "is not a data file", err);
    if (weir_load_u32(reader->window.data + sizeof MAGIC) != VERSION)
        return weir_data_file_damaged(reader->snapshot, reader->name, "has a version that this Weir does not know",
                                      err);
    reader->version_checked = true;
    return WEIR_OK;
}

static weir_status fails_checksum(const weir_block_reader *reader, weir_error *err) {
    weir_data_file_damaged(reader->snapshot, reader->name, "fails its checksum", err);
    return WEIR_CORRUPT;
}

static weir_status view(weir_block_reader *reader, uint64_t offset, size_t size, const uint8_t **out, weir_error *err) {
    if (offset > reader->end || size > reader->end - offset) return fails_checksum(reader, err);
    if (offset < reader->window_offset || offset + size > reader->window_offset + reader->window.size) {
        uint64_t wanted = WEIR_MIN(WEIR_MAX(size, reader->read_size), reader->end - offset);
        reader->window.size = 0;
        reader->window_offset = offset;
        weir_status status = weir_data_file_read(reader->snapshot, reader->name, offset, wanted, &reader->window, err);
        if (status != WEIR_OK) return status;
    }
    *out = reader->window.data + (offset - reader->window_offset);
    return WEIR_OK;
}

weir_status weir_block_read(weir_block_reader *reader, uint64_t *offset, weir_buf *rows, weir_error *err) {
    const uint8_t *block = NULL;
    weir_status status = reader->version_checked ? WEIR_OK : check_version(reader, err);
    if (status == WEIR_OK) status = view(reader, *offset, BLOCK_HEADER_SIZE, &block, err);
    if (status != WEIR_OK) return status;
    uint32_t stored = weir_load_u32(block + CHECKSUM_SIZE);
    uint32_t raw = weir_load_u32(block + CHECKSUM_SIZE + sizeof stored);
    size_t size = BLOCK_HEADER_SIZE + (size_t)stored;
    if ((status = view(reader, *offset, size, &block, err)) != WEIR_OK) return status;
    if (weir_load_u64(block) != checksum_of(block, size, *offset) || raw > LZ4_MAX_INPUT_SIZE || stored > INT32_MAX)
        return fails_checksum(reader, err);
    rows->size = 0;
    if (weir_buf_reserve(rows, raw) == NULL) return weir_out_of_memory(err);
    if (LZ4_decompress_safe((const char *)block + BLOCK_HEADER_SIZE, (char *)rows->data, (int)stored, (int)raw) !=
        (int)raw)
        return fails_checksum(reader, err);
    rows->size = raw;
    *offset += size;
    return WEIR_OK;
}

void weir_block_reader_destroy(weir_block_reader *reader) {
    weir_buf_destroy(&reader->window);
}
