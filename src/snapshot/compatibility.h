/* compatibility.h: whether a job can take over a snapshot's state with nothing lost. */
#ifndef WEIR_SNAPSHOT_COMPATIBILITY_H
#define WEIR_SNAPSHOT_COMPATIBILITY_H

#include "base/log.h"
#include "snapshot/snapshot.h"

/* Whether a saved sink owes nothing, so that nothing is lost with its state. */
typedef bool weir_spent_test(const weir_operator_info *sink);

typedef struct weir_restore_intent {
    bool drop_unclaimed;       /* -n */
    bool named;                /* The user named the snapshot with -s, so other inputs are meant. */
    weir_spent_test *is_spent; /* May be NULL. */
} weir_restore_intent;

/* `declared` is the job's operators, with no data. Fails with WEIR_REFUSED, listing every difference and its remedy.
 * Logs what is dropped or evolved. */
weir_status weir_check_restore(const weir_snapshot *snapshot, const weir_manifest *declared, weir_restore_intent intent,
                               const weir_logger *logger, weir_error *err);

/* The saved counterpart, by name or former name, or NULL. */
const weir_operator_info *weir_saved_operator(const weir_manifest *saved, const weir_operator_info *declared);
const weir_state_info *weir_saved_state(const weir_operator_info *saved, const weir_state_info *declared);

#endif
