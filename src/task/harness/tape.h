/* tape.h: a test's inputs and outputs, as logs in memory that a restore winds back. */
#ifndef WEIR_TASK_HARNESS_TAPE_H
#define WEIR_TASK_HARNESS_TAPE_H

#include "base/vector.h"
#include "graph/job.h"

/* Records for one input, or its watermark. */
typedef struct weir_cue {
    const char *input;
    const weir_type *type; /* NULL for a watermark. */
    weir_bytes records;
    weir_time watermark;
} weir_cue;

typedef struct weir_recording {
    const char *output;
    weir_buf bytes;
    size_t taken;
    size_t saved_size;
    struct weir_recording *next;
} weir_recording;

/* All-zero is empty. One log serves all inputs, so that a replay keeps their order. */
typedef struct weir_tape {
    weir_arena arena;
    WEIR_VECTOR(weir_cue) cues;
    size_t played;
    size_t saved;
    bool ends; /* Inputs end once all is played. */
    weir_recording *recordings;
} weir_tape;

void weir_tape_destroy(weir_tape *tape);
/* Ties the job's inputs and outputs to the tape. */
weir_status weir_tape_bind(weir_tape *tape, weir_job *job, weir_error *err);

weir_status weir_tape_add_records(weir_tape *tape, const weir_node *input, const void *records, size_t count,
                                  weir_error *err);
weir_status weir_tape_add_watermark(weir_tape *tape, const weir_node *input, weir_time watermark, weir_error *err);
/* False if the output has no more. */
bool weir_tape_take(weir_tape *tape, const weir_node *output, void *record, weir_time *timestamp);

/* Notes where a snapshot is, and goes back there. */
void weir_tape_mark(weir_tape *tape);
void weir_tape_rewind(weir_tape *tape);

#endif
