/* source.h: one instance of a source, and what it says of its splits. For the feed. */
#ifndef WEIR_TASK_SOURCE_H
#define WEIR_TASK_SOURCE_H

#include "task/chunk.h"

/* What a source's instances have said of their splits since its last chunk. */
typedef struct weir_split_news {
    weir_split_events before; /* They go with the next chunk. */
    weir_split_events after;  /* They follow it. */
} weir_split_news;

typedef struct weir_split_wait {
    uint64_t id;
    bool caught_up;
    bool told_idle;
    int64_t waited_us;
} weir_split_wait;

typedef struct weir_source_instance {
    weir_collector collector; /* First. Of a WEIR_READER. */
    weir_operator op;
    uint32_t source;
    weir_split_news *news;
    WEIR_VECTOR(weir_split_wait) splits;
    weir_chunk *chunk; /* Being filled. */
    bool has_run_dry;
    bool ended;
    int fd;
    int64_t read_at_us;
    int64_t pause_us; /* From then until the next read: 0 unless it is idle. */
    uint64_t reads_allowed;
} weir_source_instance;

/* `instance` is zero at first, and may be destroyed whatever happens. */
weir_status weir_source_instance_init(weir_source_instance *instance, uint32_t source, uint32_t subtask, uint32_t count,
                                      weir_workspace *workspace, weir_split_news *news, weir_error *err);
void weir_source_instance_destroy(weir_source_instance *instance);
weir_status weir_source_instance_read(weir_source_instance *instance, weir_chunk *chunk, int64_t now_us,
                                      weir_error *err);

#endif
