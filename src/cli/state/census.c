#include "cli/state/census.h"

#include "base/error.h"
#include "cli/state/slice.h"

typedef struct counter {
    weir_tally *tally;
    size_t stamp_size;
} counter;

static weir_status count_item(void *context, const weir_item *item, WEIR_UNUSED weir_error *err) {
    counter *self = context;
    self->tally->items++;
    self->tally->bytes += item->key.size + item->value.size + self->stamp_size;
    return WEIR_OK;
}

static weir_status count_timer(void *context, WEIR_UNUSED weir_time time, weir_error *err) {
    return count_item(context, &(weir_item){0}, err);
}

static void add_holder(weir_tally *total, weir_tally one, uint64_t *bytes) {
    total->holders += one.items != 0;
    total->items += one.items;
    total->bytes += one.bytes;
    *bytes += one.bytes;
}

static weir_status count_states(weir_census *census, weir_slice *slice, bool keyed, uint64_t *bytes, weir_error *err) {
    const weir_operator_info *info = slice->renderer.info;
    for (uint32_t i = 0; i < info->state_count; i++) {
        if (weir_state_is_keyed(info->states[i].kind) != keyed) continue;
        weir_tally one = {0};
        counter count = {&one, info->states[i].ttl != 0 ? sizeof(weir_time) : 0};
        if (weir_states_read(slice->states, i, count_item, &count, err) != WEIR_OK) return err->status;
        add_holder(&census->states[i], one, bytes);
    }
    return WEIR_OK;
}

static weir_status rank_key(weir_census *census, weir_slice *slice, uint64_t bytes, weir_error *err) {
    weir_large_key *largest = census->largest;
    size_t at = census->largest_count;
    if (at == census->largest_wanted && (at == 0 || largest[at - 1].bytes >= bytes)) return WEIR_OK;
    if (at == census->largest_wanted)
        at--;
    else
        census->largest_count++;
    weir_large_key entry = {bytes, largest[at].json};
    for (; at > 0 && largest[at - 1].bytes < bytes; at--) largest[at] = largest[at - 1];
    largest[at] = entry;
    weir_buf *json = &largest[at].json;
    json->size = 0;
    weir_status status =
        weir_render_key(&slice->renderer, slice->renderer.info->key_type, weir_key_bytes(&slice->key.key), json, err);
    return status == WEIR_OK && json->failed ? weir_out_of_memory(err) : status;
}

static weir_status count_key(void *context, weir_slice *slice, weir_error *err) {
    weir_census *census = context;
    uint64_t bytes = weir_key_bytes(&slice->key.key).size;
    census->keys++;
    weir_status status = count_states(census, slice, true, &bytes, err);
    for (int domain = 0; status == WEIR_OK && domain < 2; domain++) {
        weir_tally one = {0};
        status = weir_states_read_timers(slice->states, domain, count_timer, &(counter){&one, sizeof(weir_time)}, err);
        add_holder(&census->timers[domain], one, &bytes);
    }
    return status == WEIR_OK ? rank_key(census, slice, bytes, err) : status;
}

weir_status weir_census_take(weir_census *census, const weir_snapshot *snapshot, const weir_operator_info *info,
                             size_t largest, weir_error *err) {
    *census = (weir_census){.largest = calloc(largest + 1, sizeof *census->largest), .largest_wanted = largest};
    weir_status status = census->largest != NULL ? WEIR_OK : weir_out_of_memory(err);
    for (size_t i = 0; status == WEIR_OK && i < info->instances.count; i++) {
        weir_slice slice;
        uint64_t bytes = 0;
        status = weir_slice_load_instance(&slice, info, &info->instances.items[i], err);
        if (status == WEIR_OK) status = count_states(census, &slice, false, &bytes, err);
        weir_slice_close(&slice);
    }
    return status == WEIR_OK ? weir_each_key(snapshot, info, count_key, census, err) : status;
}

void weir_census_destroy(weir_census *census) {
    for (size_t i = 0; i < census->largest_count; i++) weir_buf_destroy(&census->largest[i].json);
    free(census->largest);
}
