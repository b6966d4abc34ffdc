#include "task/round.h"

#include "base/error.h"

static size_t batch_count(const weir_plan *plan) {
    return (size_t)plan->exchange_count * plan->parallelism;
}

weir_status weir_round_init(weir_round *round, const weir_plan *plan, weir_error *err) {
    round->plan = plan;
    round->lanes = aligned_alloc(_Alignof(weir_lane), plan->parallelism * sizeof *round->lanes);
    if (round->lanes == NULL) return weir_out_of_memory(err);
    memset(round->lanes, 0, plan->parallelism * sizeof *round->lanes);
    for (uint32_t i = 0; i < plan->parallelism; i++) {
        round->lanes[i].batches = calloc(batch_count(plan) + 1, sizeof(weir_batch));
        if (round->lanes[i].batches == NULL) return weir_out_of_memory(err);
    }
    weir_round_reset(round);
    return WEIR_OK;
}

void weir_round_destroy(weir_round *round) {
    for (uint32_t i = 0; round->lanes != NULL && i < round->plan->parallelism; i++) {
        weir_lane *lane = &round->lanes[i];
        for (size_t batch = 0; lane->batches != NULL && batch < batch_count(round->plan); batch++)
            free(lane->batches[batch].items);
        free(lane->batches);
        weir_arena_destroy(&lane->arena);
    }
    free(round->lanes);
    free(round->watermarks.items);
}

void weir_round_reset(weir_round *round) {
    for (uint32_t i = 0; i < round->plan->parallelism; i++) {
        weir_lane *lane = &round->lanes[i];
        for (size_t batch = 0; batch < batch_count(round->plan); batch++) lane->batches[batch].count = 0;
        weir_arena_reset(&lane->arena);
    }
    round->chunk = NULL;
    round->count = 0;
    round->origin = (weir_string){0};
    round->slice = (weir_slice){0};
    round->is_final = false;
    atomic_store_explicit(&round->end, WEIR_ROUND_END, memory_order_relaxed);
    atomic_store_explicit(&round->rejected, 0, memory_order_relaxed);
}

bool weir_round_reserve(weir_round *round, size_t count) {
    round->watermark_stride = count + 1;
    return weir_vector_reserve(&round->watermarks, round->plan->timeline_count * round->watermark_stride);
}
