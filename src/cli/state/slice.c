#include "cli/state/slice.h"

#include "base/hash.h"

/* Weights are rough bytes of memory. A slice that is less than a key group costs reading that group once more. */
enum { ROW_WEIGHT = 48, CACHED_WEIGHT = 2 << 20, WEIGHT_MAX = 64 << 20 };

weir_status weir_slice_open(weir_slice *slice, const weir_operator_info *info, uint32_t key_groups,
                            weir_group_range range, weir_error *err) {
    *slice = (weir_slice){.call = {.scratch = &slice->scratch, .error = &slice->error},
                          .renderer = {.call = &slice->call, .info = info}};
    weir_store_options options = {.key_groups = key_groups, .range = range, .executor = weir_inline_executor()};
    weir_status status = key_groups != 0 ? weir_store_new(&options, &slice->store, err) : WEIR_OK;
    if (status != WEIR_OK) return status;
    return weir_states_new(slice->store, &(weir_states_spec){.info = info}, &slice->call, &slice->states, err);
}

weir_status weir_slice_load(weir_slice *slice, const weir_snapshot *snapshot, const weir_operator_info *info,
                            uint32_t number, uint32_t count, weir_error *err) {
    weir_status status = weir_slice_open(slice, info, count, (weir_group_range){number, number + 1}, err);
    weir_operator_info keyed = *info;
    keyed.instances.count = 0;
    weir_states_restore restore = {.snapshot = snapshot, .saved = &keyed, .parallelism = 1};
    return status == WEIR_OK ? weir_states_load(slice->states, &restore, err) : status;
}

weir_status weir_slice_load_instance(weir_slice *slice, const weir_operator_info *info,
                                     const weir_instance_info *instance, weir_error *err) {
    weir_status status = weir_slice_open(slice, info, 0, (weir_group_range){0}, err);
    return status == WEIR_OK ? weir_states_load_instance(slice->states, instance->bytes, err) : status;
}

void weir_slice_close(weir_slice *slice) {
    weir_states_free(slice->states);
    weir_store_free(slice->store);
    weir_renderer_destroy(&slice->renderer);
    weir_arena_destroy(&slice->scratch);
}

uint32_t weir_slice_count(const weir_snapshot *snapshot, const weir_operator_info *info) {
    uint64_t weight = 0;
    for (size_t i = 0; i < info->tables.count; i++) {
        weir_table_size size = weir_table_measure(&info->tables.items[i]);
        weight += size.bytes * 2 + size.rows * ROW_WEIGHT;
    }
    uint32_t count = 1, groups = snapshot->manifest->key_groups;
    while (count * 2 <= WEIR_KEY_GROUPS_MAX && weight / count > (count * 2 <= groups ? CACHED_WEIGHT : WEIGHT_MAX))
        count *= 2;
    return count;
}

weir_status weir_slice_enter(weir_slice *slice, const weir_hashed_key *key, bool *found, weir_error *err) {
    slice->key = *key;
    weir_row *row;
    weir_status status = weir_states_pin(slice->states, &slice->key, sizeof slice->key, 1, &row, err);
    if (status != WEIR_OK) return status;
    weir_states_enter(&slice->call, &slice->key, row);
    *found = row->present != 0;
    return WEIR_OK;
}

typedef struct walk {
    weir_slice *slice;
    weir_slice_visitor *visit;
    void *context;
} walk;

static weir_status visit_row(void *context, weir_row *row, weir_error *err) {
    walk *self = context;
    weir_slice *slice = self->slice;
    if (row->present == 0) return WEIR_OK;
    slice->key = (weir_hashed_key){row->key, weir_hash(weir_key_bytes(&row->key))};
    weir_states_enter(&slice->call, &slice->key, row);
    return self->visit(self->context, slice, err);
}

weir_status weir_slice_each(weir_slice *slice, weir_slice_visitor *visit, void *context, weir_error *err) {
    weir_table *table = weir_states_table(slice->states);
    return table != NULL ? weir_table_each(table, visit_row, &(walk){slice, visit, context}, err) : WEIR_OK;
}

weir_status weir_each_key(const weir_snapshot *snapshot, const weir_operator_info *info, weir_slice_visitor *visit,
                          void *context, weir_error *err) {
    weir_status status = WEIR_OK;
    uint32_t count = info->key_type != NULL ? weir_slice_count(snapshot, info) : 0;
    for (uint32_t number = 0; status == WEIR_OK && number < count; number++) {
        weir_slice slice;
        status = weir_slice_load(&slice, snapshot, info, number, count, err);
        if (status == WEIR_OK) status = weir_slice_each(&slice, visit, context, err);
        weir_slice_close(&slice);
    }
    return status;
}
