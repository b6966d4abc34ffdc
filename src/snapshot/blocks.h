/* blocks.h: data files, which are runs of compressed and checksummed blocks. docs/snapshot-rows.md gives the bytes. */
#ifndef WEIR_SNAPSHOT_BLOCKS_H
#define WEIR_SNAPSHOT_BLOCKS_H

#include "snapshot/snapshot.h"

enum {
    WEIR_BLOCK_SIZE = 60 << 10, /* A block ends with the row that takes it past this. */
    WEIR_FILE_NAME_SIZE = 80,
};

/* "data/<id>-<subtask>-<random>". A name is never used twice, even by a checkpoint that is tried again. */
weir_status weir_data_file_name(uint64_t id, uint32_t subtask, char name[WEIR_FILE_NAME_SIZE], weir_error *err);
/* The id in such a name. */
uint64_t weir_data_file_id(const char *name);

/* Set `storage` and `name`, both borrowed, and zero the rest. The file is created with its first block. */
typedef struct weir_block_writer {
    weir_storage *storage;
    const char *name;
    uint64_t size;
    weir_upload *upload;
    weir_buf unsent;
} weir_block_writer;

/* Adds a block of `count` encoded rows to `segment`, which is the latest to have been added to, or has no size yet. */
weir_status weir_block_write(weir_block_writer *writer, weir_bytes rows, uint64_t count, weir_segment *segment,
                             weir_error *err);
weir_status weir_block_writer_finish(weir_block_writer *writer, weir_error *err);
void weir_block_writer_destroy(weir_block_writer *writer); /* Abandons a file that is not finished. */

/* Set the first four and zero the rest. It reads ahead, so that small segments do not each cost a request. */
typedef struct weir_block_reader {
    const weir_snapshot *snapshot;
    const char *name;
    uint64_t end; /* Of the last segment that will be read. */
    size_t read_size;
    bool version_checked;
    uint64_t window_offset;
    weir_buf window;
} weir_block_reader;

/* Replaces `rows` with those of the block at `*offset`, and moves that on to the next. */
weir_status weir_block_read(weir_block_reader *reader, uint64_t *offset, weir_buf *rows, weir_error *err);
void weir_block_reader_destroy(weir_block_reader *reader);

/* Fails with WEIR_CORRUPT. `problem` follows the file's name: "is missing". */
weir_status weir_data_file_damaged(const weir_snapshot *snapshot, const char *name, const char *problem,
                                   weir_error *err);
/* Appends exactly `size` bytes of a file that the snapshot names. */
weir_status weir_data_file_read(const weir_snapshot *snapshot, const char *name, uint64_t offset, uint64_t size,
                                weir_buf *out, weir_error *err);

#endif
