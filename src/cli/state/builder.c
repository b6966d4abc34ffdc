#include "cli/state/builder.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "cli/state/entry.h"

enum { PASS_SIZE = 8 << 20 }; /* Of packed records. Each pass makes one file. */

void weir_builder_destroy(weir_builder *builder) {
    weir_spill_destroy(&builder->spill);
}

static uint32_t bucket_count(const weir_builder *builder) {
    return WEIR_MIN(builder->manifest->key_groups, (uint32_t)WEIR_SPILL_BUCKETS);
}

void weir_builder_start(size_t owner, uint64_t line, weir_bytes key, weir_buf *record) {
    record->size = 0;
    weir_put_varint(record, owner);
    weir_put_varint(record, line);
    weir_put_sized(record, key);
}

weir_status weir_builder_add(weir_builder *builder, uint64_t key_hash, weir_bytes record, weir_error *err) {
    uint32_t groups = builder->manifest->key_groups;
    uint32_t bucket = weir_group_owner(weir_key_group(key_hash, groups), groups, bucket_count(builder));
    return weir_spill_add(&builder->spill, bucket, record, err);
}

/* Some neighbouring key groups, in memory. */
typedef struct pass {
    weir_builder *builder;
    weir_group_range range;
    weir_slice **slices; /* By operator; NULL until it has a key. */
} pass;

static weir_status slice_for(pass *self, size_t owner, weir_error *err) {
    const weir_manifest *manifest = self->builder->manifest;
    if (self->slices[owner] != NULL) return WEIR_OK;
    self->slices[owner] = malloc(sizeof(weir_slice));
    if (self->slices[owner] == NULL) return weir_out_of_memory(err);
    return weir_slice_open(self->slices[owner], &manifest->operators.items[owner], manifest->key_groups, self->range,
                           err);
}

static weir_status blame(const pass *self, weir_slice *slice, weir_bytes key, uint64_t line, weir_error *err) {
    weir_buf json = {0};
    weir_error ignored;
    weir_render_key(&slice->renderer, slice->renderer.info->key_type, key, &json, &ignored);
    weir_error_prefix(err, "%s:%" PRIu64 ": key %.*s", self->builder->input_name, line, (int)WEIR_MIN(json.size, 200),
                      json.size != 0 ? (const char *)json.data : "");
    weir_buf_destroy(&json);
    return err->status;
}

static weir_status apply_records(void *context, weir_bytes records, weir_error *err) {
    pass *self = context;
    for (weir_reader in = weir_reader_of(records); in.left != 0;) {
        size_t owner = weir_take_varint(&in);
        uint64_t line = weir_take_varint(&in);
        weir_bytes key = weir_take_sized(&in);
        if (slice_for(self, owner, err) != WEIR_OK) return err->status;
        weir_slice *slice = self->slices[owner];
        bool found;
        if (weir_slice_enter(slice, &(weir_hashed_key){weir_key_pack(key), weir_hash(key)}, &found, err) != WEIR_OK)
            return err->status;
        if (weir_entry_apply(&in, slice, err) != WEIR_OK) return blame(self, slice, key, line, err);
        weir_states_leave(&slice->call);
        if (weir_store_release(slice->store, err) != WEIR_OK) return err->status;
    }
    return WEIR_OK;
}

static weir_status save(weir_builder *builder, weir_store *store, weir_error *err) {
    weir_snapshot_request request = {.id = builder->manifest->id, .storage = builder->storage, .is_savepoint = true};
    weir_status status = weir_store_snapshot_begin(store, &request, err);
    if (status != WEIR_OK) return status;
    for (weir_progress progress = WEIR_PROGRESS_MORE; status == WEIR_OK && progress != WEIR_PROGRESS_DONE;)
        status = weir_store_snapshot_step(store, builder->manifest, &progress, err);
    weir_store_snapshot_end(store, status == WEIR_OK);
    return status;
}

static weir_status write_buckets(weir_builder *builder, uint32_t first, uint32_t end, weir_error *err) {
    uint32_t groups = builder->manifest->key_groups, buckets = bucket_count(builder);
    size_t operators = builder->manifest->operators.count;
    pass self = {builder,
                 {weir_groups_of(first, groups, buckets).first, weir_groups_of(end - 1, groups, buckets).end},
                 (weir_slice **)calloc(operators + 1, sizeof(weir_slice *))};
    if (self.slices == NULL) return weir_out_of_memory(err);
    weir_status status = WEIR_OK;
    for (uint32_t bucket = first; status == WEIR_OK && bucket < end; bucket++)
        status = weir_spill_read(&builder->spill, bucket, apply_records, &self, err);
    for (size_t i = 0; i < operators; i++) {
        if (self.slices[i] == NULL) continue;
        if (status == WEIR_OK) status = save(builder, self.slices[i]->store, err);
        weir_slice_close(self.slices[i]);
        free(self.slices[i]);
    }
    free((void *)self.slices);
    return status;
}

weir_status weir_builder_write(weir_builder *builder, weir_error *err) {
    weir_status status = WEIR_OK;
    for (uint32_t first = 0, end = 0; status == WEIR_OK && first < bucket_count(builder); first = end) {
        for (uint64_t size = 0; end < bucket_count(builder) && size < PASS_SIZE; end++)
            size += builder->spill.buckets[end].size;
        status = write_buckets(builder, first, end, err);
    }
    return status;
}
