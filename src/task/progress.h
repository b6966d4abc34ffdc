/* progress.h: what a snapshot holds of a source besides its operator state: its splits' event time, and chunks that it
 * had given but that a storm of timers held back. The layout is in docs/snapshot-state.md. */
#ifndef WEIR_TASK_PROGRESS_H
#define WEIR_TASK_PROGRESS_H

#include "task/watermarks.h"

/* `held` is a list by `next`, in order. The sources are in `share` already. */
weir_status weir_progress_save(const weir_plan *plan, const weir_watermarks *watermarks, const weir_chunk *held,
                               weir_manifest *share, weir_error *err);
/* From the environment's snapshot. `*held` gets the chunks, not yet decoded, even if this fails. */
weir_status weir_progress_load(const weir_environment *environment, weir_watermarks *watermarks, weir_chunk_pool *pool,
                               weir_chunk **held, weir_error *err);

#endif
