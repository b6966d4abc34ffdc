#include "snapshot/parts.h"

#include "base/error.h"
#include "snapshot/envelope.h"

enum { STAGES_MAX = 256, MAGIC_SIZE = 8 };

static const weir_envelope PART = {"WEIRPART", 1};

void weir_part_encode(weir_part_place place, const weir_manifest *share, weir_buf *out) {
    size_t start = weir_envelope_begin(&PART, out);
    const uint32_t numbers[] = {place.stage, place.stages, place.subtask, place.subtasks};
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++) weir_put_u32(out, numbers[i]);
    weir_manifest_encode(share, out);
    weir_envelope_end(start, out);
}

weir_status weir_part_decode(weir_bytes bytes, weir_part_place *place, weir_manifest **share, weir_error *err) {
    weir_reader body;
    *share = NULL;
    weir_status status = weir_envelope_open(&PART, bytes, &body, err);
    if (status != WEIR_OK) return status;
    uint32_t *const numbers[] = {&place->stage, &place->stages, &place->subtask, &place->subtasks};
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++) *numbers[i] = weir_take_u32(&body);
    if (place->stage >= place->stages || place->stages > STAGES_MAX || place->subtask >= place->subtasks ||
        place->subtasks > WEIR_PARALLELISM_MAX)
        return weir_fail(err, WEIR_CORRUPT, "it names a stage or subtask that cannot be");
    return weir_manifest_decode(weir_take(&body, body.left), share, err);
}

weir_status weir_part_join(weir_manifest **whole, const weir_manifest *share, weir_error *err) {
    bool is_first = *whole == NULL;
    if (is_first && weir_manifest_new(whole, err) != WEIR_OK) return err->status;
    weir_manifest *all = *whole;
    if (is_first || share->id > all->id) {
        all->id = share->id;
        all->created = share->created;
        all->is_savepoint = share->is_savepoint;
        all->code_hash = share->code_hash;
        all->job_name = share->job_name;
        all->lineage = share->lineage;
        all->branch = share->branch;
        if (!weir_arena_own(&all->arena, &all->job_name) || !weir_arena_own(&all->arena, &all->lineage) ||
            !weir_arena_own(&all->arena, &all->branch))
            return weir_out_of_memory(err);
    }
    /* Flink gives a stage with one instance a single key group, and such a stage has no keys. */
    if (all->key_groups > 1 && share->key_groups > 1 && all->key_groups != share->key_groups)
        return weir_fail(err, WEIR_REFUSED,
                         "the snapshot's stages have maximum parallelisms of %u and %u, so only Flink can restore it, "
                         "with flink run -s",
                         all->key_groups, share->key_groups);
    all->key_groups = WEIR_MAX(all->key_groups, share->key_groups);
    all->parallelism = WEIR_MAX(all->parallelism, share->parallelism);
    all->time_ended |= share->time_ended;
    return weir_manifest_merge(all, share, err);
}

static bool rename_file(weir_manifest *manifest, weir_settings renamed, const char **file) {
    const char *name = weir_settings_find(renamed, *file);
    return name == NULL || (*file = weir_arena_text(&manifest->arena, weir_text(name))) != NULL;
}

weir_status weir_manifest_rename_files(weir_manifest *manifest, weir_settings renamed, weir_error *err) {
    bool whole = true;
    for (size_t i = 0; i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        for (const weir_table_info *table = info->tables.items; table < info->tables.items + info->tables.count;
             table++) {
            for (size_t j = 0; j < table->segments.count; j++)
                whole &= rename_file(manifest, renamed, &table->segments.items[j].file);
            for (size_t j = 0; j < table->sorted.count; j++)
                whole &= rename_file(manifest, renamed, &table->sorted.items[j].file);
        }
    }
    return whole ? WEIR_OK : weir_out_of_memory(err);
}

typedef struct gathering {
    weir_storage *storage;
    weir_name_set names;
    weir_buf bytes;
    weir_manifest *whole;
    weir_part_place expected[STAGES_MAX];
    bool found[STAGES_MAX][WEIR_PARALLELISM_MAX];
} gathering;

static weir_status note_file(void *context, const weir_file_info *file, weir_error *err) {
    gathering *all = context;
    return strchr(file->name, '/') != NULL || weir_name_set_add(&all->names, file->name) != WEIR_NO_NAME
               ? WEIR_OK
               : weir_out_of_memory(err);
}

static weir_status take_if_part(gathering *all, const char *name, weir_error *err) {
    all->bytes.size = 0;
    weir_status status = all->storage->ops->read(all->storage, name, 0, MAGIC_SIZE, &all->bytes, err);
    if (status != WEIR_OK || all->bytes.size != MAGIC_SIZE || memcmp(all->bytes.data, PART.magic, MAGIC_SIZE) != 0)
        return status;
    weir_part_place place;
    weir_manifest *share = NULL;
    all->bytes.size = 0;
    status = weir_storage_get(all->storage, name, &all->bytes, err);
    if (status == WEIR_OK && weir_part_decode(weir_buf_bytes(&all->bytes), &place, &share, err) != WEIR_OK)
        status = weir_error_prefix(err, "%s/%s", all->storage->location, name);
    if (share != NULL && !share->is_savepoint)
        status = weir_fail(err, WEIR_REFUSED,
                           "%s is a checkpoint on a Flink cluster, whose files only Flink can find; restore it there, "
                           "or take a savepoint",
                           all->storage->location);
    if (share != NULL && status == WEIR_OK && !all->found[place.stage][place.subtask]) {
        all->found[place.stage][place.subtask] = true;
        all->expected[place.stage] = place;
        all->expected[0].stages = place.stages;
        status = weir_part_join(&all->whole, share, err);
    }
    weir_manifest_free(share);
    return status;
}

static weir_status check_whole(const gathering *all, weir_error *err) {
    if (all->whole == NULL)
        return weir_fail(err, WEIR_NOT_FOUND, "%s holds no part of a Weir job", all->storage->location);
    for (uint32_t stage = 0; stage < all->expected[0].stages; stage++)
        for (uint32_t subtask = 0; subtask == 0 || subtask < all->expected[stage].subtasks; subtask++)
            if (!all->found[stage][subtask])
                return weir_fail(err, WEIR_CORRUPT,
                                 "%s lacks the file of stage %u, subtask %u; copy the whole savepoint again",
                                 all->storage->location, stage, subtask);
    return WEIR_OK;
}

weir_status weir_parts_read(weir_storage *storage, weir_manifest **out, weir_error *err) {
    *out = NULL;
    gathering *all = calloc(1, sizeof *all);
    if (all == NULL) return weir_out_of_memory(err);
    all->storage = storage;
    weir_status status = storage->ops->read(storage, "_metadata", 0, 1, &all->bytes, err);
    if (status == WEIR_OK) status = storage->ops->list(storage, "", note_file, all, err);
    for (size_t i = 0; status == WEIR_OK && i < all->names.names.count; i++)
        status = take_if_part(all, all->names.names.items[i], err);
    if (status == WEIR_OK) status = check_whole(all, err);
    if (status == WEIR_OK)
        *out = all->whole;
    else
        weir_manifest_free(all->whole);
    weir_name_set_destroy(&all->names);
    weir_buf_destroy(&all->bytes);
    free(all);
    return status;
}
