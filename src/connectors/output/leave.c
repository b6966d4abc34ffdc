#include "connectors/output/leave.h"

#include "connectors/output/publish.h"

/* In the job's own place, the lane is idle and what else is staged there is garbage. Anywhere else, the snapshot's job
 * may still be running. */
static weir_status publish_in(weir_outbox *box, bool is_own_place, weir_saved_output *saved, bool accept_loss,
                              weir_error *err) {
    /* A claim would fence a job that still writes to an object store, so only a local lock is tried. */
    weir_status status = !is_own_place && box->staging->directory != NULL ? weir_outbox_claim(box, err) : WEIR_OK;
    if (status == WEIR_REFUSED) return WEIR_OK;
    if (status == WEIR_OK) status = weir_outbox_read_receipt(box, err);
    if (status != WEIR_OK || weir_went_further(&box->receipt, saved)) return status;
    size_t lost;
    status = weir_publish_restored(box, &saved->pieces, accept_loss, &lost, err);
    return status == WEIR_OK && is_own_place ? weir_outbox_sweep(box, err) : status;
}

weir_status weir_publish_elsewhere(weir_context *ctx, const weir_text_output *output, weir_saved_output *saved,
                                   weir_error *err) {
    bool is_own_place = saved->has_lane && strcmp(saved->location, output->location) == 0;
    if (saved->pieces.count == 0 && !is_own_place) return WEIR_OK;
    const weir_io_options *options = output->endpoint->options;
    weir_outbox box;
    weir_status status = weir_outbox_init(&box, saved->location, saved->extension, saved->lane, options->settings, err);
    if (status == WEIR_OK) status = weir_outbox_read_receipt(&box, err);
    bool is_there = box.receipt.lineage != NULL && strcmp(box.receipt.lineage, weir_lineage(ctx)) == 0;
    if (status == WEIR_OK && is_there)
        status = publish_in(&box, is_own_place, saved, options->accept_lost_output, err);
    else if (status == WEIR_OK && saved->pieces.count != 0)
        weir_log(ctx,
                 "the snapshot had output staged for %s, which is no longer there; unless that was published before it "
                 "went, it lacks the last records",
                 saved->location);
    weir_outbox_destroy(&box);
    return status;
}

static bool falls_to(const weir_context *ctx, const weir_outbox *own, int64_t lane) {
    if (own == NULL) return true;
    if (lane == own->lane) return false;
    if (own->lane == WEIR_COMMON_LANE) return true;
    return (lane == WEIR_COMMON_LANE ? 0 : lane % weir_parallelism(ctx)) == own->lane;
}

weir_status weir_other_lanes_through(weir_context *ctx, const weir_text_output *output, const weir_outbox *own,
                                     uint64_t *through, weir_error *err) {
    weir_status status = WEIR_OK;
    bool more = !weir_outbox_is_file(own);
    for (int64_t lane = WEIR_COMMON_LANE; more && status == WEIR_OK; lane++) {
        if (!falls_to(ctx, own, lane)) continue;
        weir_outbox box;
        status = weir_outbox_init(&box, own->location, own->extension, lane, output->endpoint->options->settings, err);
        if (status == WEIR_OK) status = weir_outbox_read_receipt(&box, err);
        const char *lineage = box.receipt.lineage;
        if (status == WEIR_OK && lineage != NULL && strcmp(lineage, weir_lineage(ctx)) == 0)
            *through = WEIR_MAX(*through, box.receipt.through);
        more = lane == WEIR_COMMON_LANE || lineage != NULL;
        weir_outbox_destroy(&box);
    }
    return status;
}

weir_status weir_leave_lanes(weir_context *ctx, const weir_text_output *output, const weir_outbox *own,
                             weir_error *err) {
    weir_status status = WEIR_OK;
    for (int64_t lane = WEIR_COMMON_LANE, lanes = 0; lane < lanes && status == WEIR_OK; lane++) {
        weir_saved_output saved = {0};
        status = weir_saved_output_load(&saved, ctx, lane, err);
        lanes = saved.lanes;
        if (status == WEIR_OK && falls_to(ctx, own, lane)) status = weir_publish_elsewhere(ctx, output, &saved, err);
        weir_saved_output_destroy(&saved);
    }
    return status;
}
