/* A manifest as bytes. docs/snapshot-format.md has the layout. */
#include "base/error.h"
#include "record/type.h"
#include "snapshot/envelope.h"
#include "snapshot/manifest.h"

static const weir_envelope envelope = {"WEIRSNAP", 1};

enum { IS_SAVEPOINT = 1, TIME_ENDED = 2 };
enum { EVENT_TIMERS = 1, PROCESSING_TIMERS = 2, ADVANCING = 4, IS_SINK = 8 };

static void put_type(weir_buf *out, const weir_type *type) {
    if (type != NULL)
        weir_type_encode(type, out);
    else
        weir_put_u8(out, 0);
}

static void put_state(weir_buf *out, const weir_state_info *state) {
    weir_put_text(out, state->name);
    weir_put_u8(out, (uint8_t)state->kind);
    put_type(out, state->type);
    put_type(out, state->key_type);
    weir_put_u64(out, (uint64_t)state->ttl);
    weir_put_u8(out, (uint8_t)((state->ttl_clock == WEIR_EVENT_TIME) | state->retired << 1));
}

static void put_sorted_file(weir_buf *out, const weir_sorted_file *file, const weir_name_set *files) {
    weir_put_varint(out, weir_name_set_find(files, file->file));
    weir_put_u64(out, file->checksum);
    uint64_t numbers[] = {file->size,       file->shard.first, file->shard.end,      file->groups.first,
                          file->groups.end, file->level,       file->first_sequence, file->last_sequence};
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++) weir_put_varint(out, numbers[i]);
}

static void put_table(weir_buf *out, const weir_table_info *table, const weir_name_set *files) {
    weir_put_text(out, table->name);
    weir_put_varint(out, table->slot_count);
    for (uint32_t i = 0; i < table->slot_count; i++) {
        weir_put_text(out, table->slots[i].name);
        weir_put_varint(out, table->slots[i].size);
    }
    weir_put_varint(out, table->segments.count);
    for (size_t i = 0; i < table->segments.count; i++) {
        const weir_segment *segment = &table->segments.items[i];
        weir_put_varint(out, segment->group);
        weir_put_varint(out, weir_name_set_find(files, segment->file));
        weir_put_varint(out, segment->offset);
        weir_put_varint(out, segment->size);
        weir_put_varint(out, segment->rows);
    }
    weir_put_varint(out, table->sorted.count);
    for (size_t i = 0; i < table->sorted.count; i++) put_sorted_file(out, &table->sorted.items[i], files);
    weir_put_varint(out, table->sizes.count);
    for (size_t i = 0; i < table->sizes.count; i++) {
        weir_put_varint(out, table->sizes.items[i].group);
        weir_put_varint(out, table->sizes.items[i].keys);
    }
}

static void put_operator(weir_buf *out, const weir_operator_info *info, const weir_name_set *files) {
    weir_put_text(out, info->uid);
    weir_put_text(out, info->identity);
    weir_put_text(out, info->key);
    put_type(out, info->key_type);
    weir_put_u8(out, (uint8_t)(info->event_timers * EVENT_TIMERS | info->processing_timers * PROCESSING_TIMERS |
                               info->advancing * ADVANCING | info->is_sink * IS_SINK));
    weir_put_u64(out, (uint64_t)info->watermark);
    weir_put_varint(out, info->state_count);
    for (uint32_t i = 0; i < info->state_count; i++) put_state(out, &info->states[i]);
    weir_put_varint(out, info->tables.count);
    for (size_t i = 0; i < info->tables.count; i++) put_table(out, &info->tables.items[i], files);
    weir_put_varint(out, info->instances.count);
    for (size_t i = 0; i < info->instances.count; i++) {
        weir_put_varint(out, info->instances.items[i].subtask);
        weir_put_sized(out, info->instances.items[i].bytes);
    }
    weir_put_sized(out, info->progress);
}

void weir_manifest_encode(const weir_manifest *manifest, weir_buf *out) {
    weir_name_set files = {0};
    if (!weir_manifest_files(manifest, &files)) out->failed = true;
    size_t start = weir_envelope_begin(&envelope, out);
    weir_put_u64(out, manifest->id);
    weir_put_u64(out, (uint64_t)manifest->created);
    weir_put_u8(out, (uint8_t)(manifest->is_savepoint * IS_SAVEPOINT | manifest->time_ended * TIME_ENDED));
    weir_put_text(out, manifest->job_name);
    weir_put_text(out, manifest->lineage);
    weir_put_text(out, manifest->branch);
    weir_put_u64(out, manifest->code_hash);
    weir_put_varint(out, manifest->key_groups);
    weir_put_varint(out, manifest->parallelism);
    weir_put_varint(out, files.names.count);
    for (size_t i = 0; i < files.names.count; i++) weir_put_text(out, files.names.items[i]);
    weir_put_varint(out, manifest->operators.count);
    for (size_t i = 0; i < manifest->operators.count; i++) put_operator(out, &manifest->operators.items[i], &files);
    weir_envelope_end(start, out);
    weir_name_set_destroy(&files);
}

typedef struct decoder {
    weir_reader reader;
    weir_manifest *manifest;
    weir_arena *arena;
    const char **files;
    size_t file_count;
    bool out_of_memory;
} decoder;

static uint64_t take_at_most(decoder *in, uint64_t most) {
    uint64_t number = weir_take_varint(&in->reader);
    if (number > most) in->reader.failed = true;
    return in->reader.failed ? 0 : number;
}

/* Takes a count of items, each of a byte or more, and gives zeroed room for them, which the caller owns if `owned`. */
static void *take_items(decoder *in, size_t item_size, bool owned, size_t *count) {
    *count = take_at_most(in, in->reader.left);
    void *items = owned ? calloc(*count + 1, item_size) : weir_arena_zeroed(in->arena, *count, item_size);
    if (items == NULL) {
        in->out_of_memory = in->reader.failed = true;
        *count = 0;
    }
    return items;
}

#define TAKE_VECTOR(in, vector) \
    ((vector)->items = take_items(in, sizeof *(vector)->items, true, &(vector)->count), \
     (vector)->capacity = (vector)->count)

static const char *take_name(decoder *in) {
    const char *name = weir_take_text(&in->reader, in->arena);
    if (name == NULL) in->reader.failed = true;
    return name != NULL ? name : "";
}

static weir_bytes take_bytes(decoder *in) {
    weir_bytes bytes = weir_take_sized(&in->reader);
    bytes.data = weir_arena_copy(in->arena, bytes.data, bytes.size);
    if (bytes.data == NULL) in->out_of_memory = in->reader.failed = true;
    return bytes;
}

static const weir_type *take_type(decoder *in) {
    if (in->reader.left == 0 || *in->reader.next != 0) return weir_type_decode(&in->reader, in->arena);
    weir_take_u8(&in->reader);
    return NULL;
}

static void take_state(decoder *in, weir_state_info *state) {
    state->name = take_name(in);
    state->kind = (weir_state_kind)take_at_most(in, WEIR_STATE_BROADCAST);
    state->type = take_type(in);
    state->key_type = take_type(in);
    state->ttl = (weir_duration)weir_take_u64(&in->reader);
    uint64_t flags = take_at_most(in, 3);
    state->ttl_clock = (flags & 1) != 0 ? WEIR_EVENT_TIME : WEIR_PROCESSING_TIME;
    state->retired = (flags & 2) != 0;
    bool is_map = state->kind == WEIR_STATE_MAP || state->kind == WEIR_STATE_BROADCAST;
    if (state->kind < WEIR_STATE_VALUE || state->type == NULL || (is_map && state->key_type == NULL) || state->ttl < 0)
        in->reader.failed = true;
}

static void take_segment(decoder *in, weir_segment *segment) {
    uint64_t group = weir_take_varint(&in->reader), file = weir_take_varint(&in->reader);
    if (group >= in->manifest->key_groups || file >= in->file_count) in->reader.failed = true;
    if (in->reader.failed) return;
    segment->group = (uint32_t)group;
    segment->file = in->files[file];
    segment->offset = take_at_most(in, INT64_MAX);
    segment->size = take_at_most(in, INT64_MAX);
    segment->rows = weir_take_varint(&in->reader);
}

static weir_group_range take_range(decoder *in, weir_group_range within) {
    weir_group_range range;
    range.first = (uint32_t)take_at_most(in, within.end);
    range.end = (uint32_t)take_at_most(in, within.end);
    if (range.first < within.first || range.first >= range.end) in->reader.failed = true;
    return range;
}

static void take_sorted_file(decoder *in, weir_sorted_file *file) {
    uint64_t index = weir_take_varint(&in->reader);
    if (index >= in->file_count) in->reader.failed = true;
    if (in->reader.failed) return;
    file->file = in->files[index];
    file->checksum = weir_take_u64(&in->reader);
    file->size = take_at_most(in, INT64_MAX);
    file->shard = take_range(in, (weir_group_range){0, in->manifest->key_groups});
    file->groups = take_range(in, file->shard);
    file->level = (uint32_t)take_at_most(in, WEIR_LEVELS - 1);
    file->first_sequence = weir_take_varint(&in->reader);
    file->last_sequence = weir_take_varint(&in->reader);
}

static void take_table(decoder *in, weir_table_info *table) {
    table->name = take_name(in);
    size_t count;
    weir_slot_info *slots = take_items(in, sizeof *slots, false, &count);
    if (count > WEIR_SLOTS_MAX) in->reader.failed = true;
    for (size_t i = 0; i < count && !in->reader.failed; i++) {
        slots[i].name = take_name(in);
        slots[i].size = (uint32_t)take_at_most(in, INT32_MAX);
    }
    table->slots = slots;
    table->slot_count = (uint32_t)count;
    TAKE_VECTOR(in, &table->segments);
    for (size_t i = 0; i < table->segments.count; i++) take_segment(in, &table->segments.items[i]);
    TAKE_VECTOR(in, &table->sorted);
    for (size_t i = 0; i < table->sorted.count; i++) take_sorted_file(in, &table->sorted.items[i]);
    TAKE_VECTOR(in, &table->sizes);
    for (size_t i = 0; i < table->sizes.count; i++) {
        table->sizes.items[i].group = (uint32_t)take_at_most(in, in->manifest->key_groups - 1);
        table->sizes.items[i].keys = weir_take_varint(&in->reader);
    }
}

static void take_operator(decoder *in, weir_operator_info *info) {
    info->uid = take_name(in);
    info->identity = weir_take_text(&in->reader, in->arena);
    info->key = weir_take_text(&in->reader, in->arena);
    info->key_type = take_type(in);
    uint8_t flags = weir_take_u8(&in->reader);
    info->event_timers = (flags & EVENT_TIMERS) != 0;
    info->processing_timers = (flags & PROCESSING_TIMERS) != 0;
    info->advancing = (flags & ADVANCING) != 0;
    info->is_sink = (flags & IS_SINK) != 0;
    info->watermark = (weir_time)weir_take_u64(&in->reader);
    size_t count;
    weir_state_info *states = take_items(in, sizeof *states, false, &count);
    for (size_t i = 0; i < count; i++) take_state(in, &states[i]);
    info->states = states;
    info->state_count = (uint32_t)count;
    TAKE_VECTOR(in, &info->tables);
    for (size_t i = 0; i < info->tables.count && !in->reader.failed; i++) take_table(in, &info->tables.items[i]);
    TAKE_VECTOR(in, &info->instances);
    for (size_t i = 0; i < info->instances.count; i++) {
        info->instances.items[i].subtask = (uint32_t)take_at_most(in, WEIR_KEY_GROUPS_MAX);
        info->instances.items[i].bytes = take_bytes(in);
    }
    info->progress = take_bytes(in);
}

static void take_manifest(decoder *in) {
    weir_manifest *manifest = in->manifest;
    manifest->id = weir_take_u64(&in->reader);
    manifest->created = (weir_time)weir_take_u64(&in->reader);
    uint8_t flags = weir_take_u8(&in->reader);
    manifest->is_savepoint = (flags & IS_SAVEPOINT) != 0;
    manifest->time_ended = (flags & TIME_ENDED) != 0;
    manifest->job_name = weir_take_text(&in->reader, in->arena);
    manifest->lineage = weir_take_text(&in->reader, in->arena);
    manifest->branch = weir_take_text(&in->reader, in->arena);
    manifest->code_hash = weir_take_u64(&in->reader);
    manifest->key_groups = (uint32_t)take_at_most(in, WEIR_KEY_GROUPS_MAX);
    manifest->parallelism = (uint32_t)take_at_most(in, WEIR_KEY_GROUPS_MAX);
    in->files = (const char **)take_items(in, sizeof *in->files, false, &in->file_count);
    for (size_t i = 0; i < in->file_count; i++) {
        /* Reading or disposing of a snapshot must never reach outside its directory. */
        in->files[i] = take_name(in);
        if (in->files[i][0] == '/' || strstr(in->files[i], "..") != NULL) in->reader.failed = true;
    }
    TAKE_VECTOR(in, &manifest->operators);
    for (size_t i = 0; i < manifest->operators.count && !in->reader.failed; i++)
        take_operator(in, &manifest->operators.items[i]);
}

weir_status weir_manifest_decode(weir_bytes bytes, weir_manifest **out, weir_error *err) {
    *out = NULL;
    decoder in = {0};
    weir_status status = weir_envelope_open(&envelope, bytes, &in.reader, err);
    if (status == WEIR_OK) status = weir_manifest_new(&in.manifest, err);
    if (status != WEIR_OK) return status;
    in.arena = &in.manifest->arena;
    take_manifest(&in);
    if (!in.reader.failed && in.reader.left == 0) {
        *out = in.manifest;
        return WEIR_OK;
    }
    weir_manifest_free(in.manifest);
    return in.out_of_memory ? weir_out_of_memory(err) : weir_fail(err, WEIR_CORRUPT, "its contents are malformed");
}
