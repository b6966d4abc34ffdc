/* evolution.h: saved values become values of the type that a job now declares.
 * Fields may be added (they start as zero, or absent), removed, reordered, or renamed with `.formerly`. Values may
 * change type where every one survives: int32 to int64, double or decimal; int64 to decimal; int64 to time and back;
 * string to bytes; any type to its optional. */
#ifndef WEIR_RECORD_EVOLUTION_H
#define WEIR_RECORD_EVOLUTION_H

#include "record/type.h"

typedef struct weir_evolution weir_evolution;

typedef enum weir_change {
    WEIR_CHANGE_SAFE,
    WEIR_CHANGE_DOUBTFUL, /* A field is dropped and a like one added, which may be a rename that was not declared. */
    WEIR_CHANGE_IMPOSSIBLE,
} weir_change;

/* Told of each difference, in words. */
typedef void weir_change_visitor(void *context, weir_change change, const char *words);

/* Whether no change is impossible. `visit` may be NULL. */
bool weir_evolution_check(const weir_type *saved, const weir_type *declared, weir_change_visitor *visit, void *context);

/* For types that pass the check; both are borrowed. NULL if there is no memory. Threads may share the plan. */
const weir_evolution *weir_evolution_plan(const weir_type *saved, const weir_type *declared, weir_arena *arena);
/* Whether the bytes stay as they are, as when a field is only renamed. */
bool weir_evolution_keeps_bytes(const weir_evolution *plan);
/* Takes one encoded value of the saved type, and appends it as one of the declared type. Bad bytes set `in->failed`. */
void weir_evolve(const weir_evolution *plan, weir_reader *in, weir_buf *out);

/* Keys, of streams and of maps, never change their bytes. True if every saved key reads as the same declared one. */
bool weir_keys_agree(const weir_type *saved, const weir_type *declared);

#endif
