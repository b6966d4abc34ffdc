/* operator.h: one instance of a node: its context, state, instance data and hooks. Sources and sinks are operators too.
 */
#ifndef WEIR_TASK_OPERATOR_H
#define WEIR_TASK_OPERATOR_H

#include "state/states.h"
#include "task/deferrals.h"
#include "task/environment.h"

/* What the operators that one thread calls have in common. */
typedef struct weir_workspace {
    const weir_environment *environment;
    weir_deferrals *deferrals;
    weir_store *store; /* NULL for sources. */
    weir_arena scratch;
    weir_buf bytes; /* For a key or a record that is encoded and used at once. */
    weir_error error;
    bool checkpoint_is_last;
} weir_workspace;

typedef struct weir_side_outlet {
    const weir_tag *tag;
    weir_collector *collector;
} weir_side_outlet;

typedef struct weir_operator {
    weir_call call; /* First, so that a weir_context pointer is one to this. */
    const weir_node *node;
    weir_workspace *workspace;
    const weir_instance_type *instance;
    void *data;
    uint32_t subtask;
    uint32_t parallelism;
    bool restored;
    bool opened;
    bool receiving; /* Its stage is at work on a round, so it may emit. */

    uint32_t input; /* That the record in hand came by. */
    weir_collector *out;
    WEIR_VECTOR(weir_side_outlet) sides;
    void *result; /* Room for one record. */
    uint64_t records_in;
    uint64_t records_out;

    /* For metrics. */
    uint64_t rejected;
    uint64_t busy_us;
    uint64_t pending;
    bool tells_pending;
    struct weir_watch *watch; /* Set if it has a key or state. */
    struct weir_meters *meters;

    /* A sink's records wait here until the batch is done. */
    weir_buf output;
    size_t output_mark;
    uint64_t records_mark;
    weir_backlog backlog;

    struct weir_source_instance *source; /* Set if it reads. */
} weir_operator;

static inline weir_operator *weir_operator_of(weir_context *ctx) {
    return (weir_operator *)ctx;
}

/* `op` is zero at first, and may be destroyed whatever happens. It has no state and no instance data yet. */
weir_status weir_operator_init(weir_operator *op, const weir_node *node, weir_workspace *workspace, uint32_t subtask,
                               uint32_t parallelism, weir_error *err);
void weir_operator_destroy(weir_operator *op);

weir_status weir_operator_give_data(weir_operator *op, const weir_instance_type *instance, weir_error *err);
/* Makes it a real instance, with instance data and with state, which it loads from the environment's snapshot. */
weir_status weir_operator_restore(weir_operator *op, bool undoable, weir_error *err);
/* Its counterpart in the environment's snapshot, or NULL. */
const weir_operator_info *weir_node_saved(const weir_node *node, const weir_environment *environment);

/* Its context, with processing time brought up to date. */
weir_context *weir_operator_context(weir_operator *op);
weir_status weir_operator_open(weir_operator *op, weir_error *err);
weir_status weir_operator_close(weir_operator *op, weir_error *err); /* Does nothing unless it was opened. */
weir_status weir_operator_notify(weir_operator *op, weir_checkpoint_hook *hook, uint64_t id,
                                 weir_error *err); /* Accepts NULL. */
/* After a call that concerns no single record: takes its failure, if any, which cannot go to the rejects. */
weir_status weir_operator_outcome(weir_operator *op, weir_error *err);

/* Adds the operator and its operator state to `share`. NULL, with `err` set, if that fails. */
weir_operator_info *weir_operator_save(weir_operator *op, weir_manifest *share, weir_error *err);

/* For when no later run can go on: the keys of a keyed operator whose results will never come. */
uint64_t weir_operator_count_waiting(const weir_operator *op);
void weir_tell_of_waiting(const weir_logger *logger, const weir_node *node, uint64_t keys, const char *remedy);

#endif
