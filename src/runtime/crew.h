/* crew.h: a thread for each of a pipeline's workers, and two in the background: for its snapshots, and for its
 * connectors. */
#ifndef WEIR_RUNTIME_CREW_H
#define WEIR_RUNTIME_CREW_H

#include "runtime/errand.h"
#include "task/pipeline.h"

typedef struct weir_crew weir_crew;

/* `coordinator` is borrowed, and rung on the pipeline's behalf. */
weir_status weir_crew_new(uint32_t size, weir_bell *coordinator, weir_crew **out, weir_error *err);
/* After the pipeline is freed. Accepts NULL. */
void weir_crew_free(weir_crew *crew);

weir_waker weir_crew_waker(weir_crew *crew);
/* Restores all workers at once. */
weir_status weir_crew_restore(weir_crew *crew, weir_pipeline *pipeline, weir_store_options store, weir_error *err);
weir_status weir_crew_start(weir_crew *crew, weir_error *err);
/* Returns once each worker has finished its step. May be repeated. */
void weir_crew_halt(weir_crew *crew);

/* From any thread. See weir_errand_send. */
weir_status weir_crew_send(weir_crew *crew, uint32_t worker, weir_errand *errand, weir_error *err);

/* The task of the calling thread, or NULL. */
const weir_task *weir_crew_current_task(void);

#endif
