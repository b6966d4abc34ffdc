/* Before a savepoint. Sweeps take only the front of a list, and stamps in event time can be out of order. */
#include "base/error.h"
#include "state/list.h"
#include "state/walk.h"

typedef struct purge {
    weir_part *list;
    weir_buf live; /* Of the key in hand: each value, sized, and its stamp. */
} purge;

static bool may_hide(void *context) {
    const purge *job = context;
    return weir_part_present(job->list) && weir_list_may_hide(job->list);
}

static weir_status keep_if_live(void *context, const weir_item *item, weir_error *err) {
    purge *job = context;
    if (item->stamp <= weir_part_cutoff(job->list)) return WEIR_OK;
    weir_put_sized(&job->live, item->value);
    weir_put_u64(&job->live, (uint64_t)item->stamp);
    return job->live.failed ? weir_out_of_memory(err) : WEIR_OK;
}

static weir_status rewrite(void *context, weir_error *err) {
    purge *job = context;
    job->live.size = 0;
    weir_status status = weir_list_read(job->list, keep_if_live, job, err);
    if (status != WEIR_OK) return status;
    bool written = weir_list_clear(job->list);
    for (weir_reader rest = weir_reader_of(weir_buf_bytes(&job->live)); written && rest.left != 0;) {
        weir_bytes value = weir_take_sized(&rest);
        written = weir_list_append(job->list, value, (weir_time)weir_take_u64(&rest));
    }
    return weir_states_status(job->list->states, written, err);
}

weir_status weir_states_purge(weir_states *states, weir_error *err) {
    weir_status status = weir_states_expire_all(states, err);
    purge job = {0};
    for (uint32_t i = 0; status == WEIR_OK && i < states->info->state_count; i++) {
        job.list = &states->parts[i];
        if (job.list->form.container == WEIR_LIST && job.list->expiry_clock == &states->call->expiry_watermark)
            status = weir_walk_keys(states, may_hide, rewrite, &job, err);
    }
    weir_buf_destroy(&job.live);
    return status;
}
