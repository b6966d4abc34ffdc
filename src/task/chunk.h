/* chunk.h: what one read of a source gave: raw bytes, news of its splits, and, once decoded, records. */
#ifndef WEIR_TASK_CHUNK_H
#define WEIR_TASK_CHUNK_H

#include "task/operator.h"

/* These numbers are stored in snapshots. */
typedef enum weir_split_change {
    WEIR_SPLIT_ADDED = 1,
    WEIR_SPLIT_IDLE,
    WEIR_SPLIT_ADVANCED,
    WEIR_SPLIT_ENDED,
    WEIR_SOURCE_OPENED, /* Splits from before a restore stop counting until they are added again. */
    WEIR_SOURCE_ENDED,
    WEIR_SOURCE_DRAINED, /* Ended, and event time with it, whatever the options. */
} weir_split_change;

typedef struct weir_split_event {
    weir_split_change change;
    uint64_t split;
    weir_time watermark; /* For WEIR_SPLIT_ADVANCED. */
} weir_split_event;

/* The split of a source instance that names none. */
static inline uint64_t weir_implicit_split(uint32_t subtask) {
    return UINT64_MAX - subtask;
}

static inline bool weir_split_is_implicit(uint64_t split) {
    return split >= UINT64_MAX - UINT16_MAX;
}

typedef WEIR_VECTOR(weir_split_event) weir_split_events;

typedef struct weir_chunk {
    weir_records records; /* First, so that the public calls find the chunk. */
    weir_context *decoding;

    uint32_t source; /* Its number among the job's sources. */
    uint64_t split;
    weir_buf bytes;
    weir_split_events events; /* They come before the records. */

    uint8_t *storage;
    size_t storage_size;
    size_t count;
    WEIR_VECTOR(const char *) causes; /* Why record i is bad, or NULL. It ends at the last bad one. */
    weir_arena arena;

    size_t admitted;       /* Records that rounds have taken. */
    uint64_t first_number; /* How many records its source had before it. */

    /* The scheduler's. */
    int64_t read_at_us; /* 0 for one that a checkpoint held back. */
    int owner;
    bool decoded;
    uint32_t users;
    struct weir_chunk *next;
} weir_chunk;

/* Chunks for reuse. The last one returned goes out first, while it is still in the cache. All-zero is empty. */
typedef struct weir_chunk_pool {
    weir_chunk *spare;
} weir_chunk_pool;

weir_chunk *weir_chunk_take(weir_chunk_pool *pool); /* Empty, or NULL if there is no memory. */
void weir_chunk_return(weir_chunk_pool *pool, weir_chunk *chunk);
void weir_chunk_pool_destroy(weir_chunk_pool *pool);

/* Puts the padding after its bytes. False if there is no memory. */
bool weir_chunk_seal(weir_chunk *chunk);
/* `decoder` is the calling worker's operator for the chunk's source. Also finds records with an unusable timestamp. */
weir_status weir_chunk_decode(weir_chunk *chunk, weir_operator *decoder, weir_error *err);
/* Appends where record `number` came from, and its text. */
void weir_chunk_locate(const weir_chunk *chunk, weir_operator *decoder, size_t number, weir_buf *place, weir_buf *text);

static inline const void *weir_chunk_record(const weir_chunk *chunk, size_t number) {
    return chunk->storage + number * chunk->records.record_size;
}

static inline const char *weir_chunk_cause(const weir_chunk *chunk, size_t number) {
    return number < chunk->causes.count ? chunk->causes.items[number] : NULL;
}

#endif
