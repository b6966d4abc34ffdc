/* trigger.h: a checkpoint, savepoint or stop that someone asks of a running job. */
#ifndef WEIR_RUNTIME_TRIGGER_H
#define WEIR_RUNTIME_TRIGGER_H

#include <weir/error.h>

typedef enum weir_then {
    WEIR_THEN_GO_ON,
    WEIR_THEN_STOP,  /* Reading stops first, and output is committed. If the savepoint fails, the job goes on. */
    WEIR_THEN_DRAIN, /* Likewise, but event time ends first, so the job stops even then. */
} weir_then;

typedef struct weir_trigger {
    const char *savepoint_dir; /* NULL for a checkpoint. Copied. */
    bool full;
    weir_then then;
} weir_trigger;

typedef struct weir_outcome {
    bool done;
    weir_error error; /* Its status is WEIR_OK if all went well. */
    uint64_t checkpoint_id;
    char location[4096]; /* Of a savepoint. */
} weir_outcome;

#endif
