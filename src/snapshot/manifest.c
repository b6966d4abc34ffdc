#include "snapshot/manifest.h"

#include "base/error.h"
#include "record/type.h"

weir_status weir_manifest_new(weir_manifest **out, weir_error *err) {
    *out = calloc(1, sizeof **out);
    return *out != NULL ? WEIR_OK : weir_out_of_memory(err);
}

void weir_manifest_free(weir_manifest *manifest) {
    if (manifest == NULL) return;
    for (size_t i = 0; i < manifest->operators.count; i++) {
        weir_operator_info *info = &manifest->operators.items[i];
        for (size_t j = 0; j < info->tables.count; j++) {
            free(info->tables.items[j].segments.items);
            free(info->tables.items[j].sorted.items);
            free(info->tables.items[j].sizes.items);
        }
        free(info->tables.items);
        free(info->instances.items);
    }
    free(manifest->operators.items);
    weir_arena_destroy(&manifest->arena);
    free(manifest);
}

const weir_operator_info *weir_manifest_find(const weir_manifest *manifest, const char *uid) {
    for (size_t i = 0; i < manifest->operators.count; i++)
        if (strcmp(manifest->operators.items[i].uid, uid) == 0) return &manifest->operators.items[i];
    return NULL;
}

const char *weir_state_kind_name(weir_state_kind kind) {
    static const char *const names[] = {"value",       "list",       "map",        "reducing",
                                        "aggregating", "split-list", "union-list", "broadcast"};
    return names[kind - WEIR_STATE_VALUE];
}

const weir_state_info *weir_operator_state(const weir_operator_info *owner, const char *name) {
    for (uint32_t i = 0; i < owner->state_count; i++)
        if (strcmp(owner->states[i].name, name) == 0) return &owner->states[i];
    return NULL;
}

const weir_table_info *weir_operator_table(const weir_operator_info *owner, const char *name) {
    for (size_t i = 0; i < owner->tables.count; i++)
        if (strcmp(owner->tables.items[i].name, name) == 0) return &owner->tables.items[i];
    return NULL;
}

weir_table_size weir_table_measure(const weir_table_info *table) {
    weir_table_size size = {0};
    for (size_t i = 0; i < table->segments.count; i++) {
        size.bytes += table->segments.items[i].size;
        size.rows += table->segments.items[i].rows;
    }
    for (size_t i = 0; i < table->sorted.count; i++) size.bytes += table->sorted.items[i].size;
    for (size_t i = 0; i < table->sizes.count; i++) size.rows += table->sizes.items[i].keys;
    return size;
}

static bool own_type(weir_arena *arena, const weir_type **type) {
    if (*type == NULL) return true;
    *type = weir_type_copy(*type, arena);
    return *type != NULL;
}

static bool own_declaration(weir_arena *arena, weir_operator_info *info) {
    weir_state_info *states = weir_arena_copy(arena, info->states, info->state_count * sizeof *states);
    if (states == NULL) return false;
    info->states = states;
    for (weir_state_info *state = states; state != states + info->state_count; state++)
        if (!weir_arena_own(arena, &state->name) || !weir_arena_own(arena, &state->formerly) ||
            !own_type(arena, &state->type) || !own_type(arena, &state->key_type))
            return false;
    return weir_arena_own(arena, &info->uid) && weir_arena_own(arena, &info->formerly) &&
           weir_arena_own(arena, &info->identity) && weir_arena_own(arena, &info->key) &&
           weir_arena_own(arena, &info->same_keys_as) && own_type(arena, &info->key_type);
}

weir_operator_info *weir_manifest_add(weir_manifest *manifest, const weir_operator_info *declared) {
    const weir_operator_info *known = weir_manifest_find(manifest, declared->uid);
    if (known != NULL) return (weir_operator_info *)known;
    weir_operator_info info = *declared;
    memset(&info.tables, 0, sizeof info.tables);
    memset(&info.instances, 0, sizeof info.instances);
    info.progress = (weir_bytes){0};
    if (!own_declaration(&manifest->arena, &info) || !weir_vector_push(&manifest->operators, info)) return NULL;
    return &manifest->operators.items[manifest->operators.count - 1];
}

static weir_table_info *add_empty_table(weir_arena *arena, weir_operator_info *owner, const weir_table_info *like) {
    weir_slot_info *slots = weir_arena_copy(arena, like->slots, like->slot_count * sizeof *slots);
    if (slots == NULL) return NULL;
    for (uint32_t i = 0; i < like->slot_count; i++)
        if (!weir_arena_own(arena, &slots[i].name)) return NULL;
    weir_table_info table = {.name = like->name, .slots = slots, .slot_count = like->slot_count};
    if (!weir_arena_own(arena, &table.name) || !weir_vector_push(&owner->tables, table)) return NULL;
    return &owner->tables.items[owner->tables.count - 1];
}

bool weir_manifest_add_table(weir_manifest *manifest, weir_operator_info *owner, const weir_table_info *table) {
    weir_table_info *joined = (weir_table_info *)weir_operator_table(owner, table->name);
    if (joined == NULL) joined = add_empty_table(&manifest->arena, owner, table);
    if (joined == NULL || !weir_vector_reserve(&joined->segments, table->segments.count)) return false;
    for (size_t i = 0; i < table->segments.count; i++) {
        weir_segment segment = table->segments.items[i];
        if (!weir_arena_own(&manifest->arena, &segment.file)) return false;
        joined->segments.items[joined->segments.count++] = segment;
    }
    for (size_t i = 0; i < table->sorted.count; i++) {
        weir_sorted_file file = table->sorted.items[i];
        if (!weir_arena_own(&manifest->arena, &file.file) || !weir_vector_push(&joined->sorted, file)) return false;
    }
    for (size_t i = 0; i < table->sizes.count; i++)
        if (!weir_vector_push(&joined->sizes, table->sizes.items[i])) return false;
    return true;
}

static bool add_instance(weir_arena *arena, weir_operator_info *owner, weir_instance_info instance) {
    instance.bytes.data = weir_arena_copy(arena, instance.bytes.data, instance.bytes.size);
    if (instance.bytes.data == NULL || !weir_vector_reserve(&owner->instances, 1)) return false;
    weir_instance_info *items = owner->instances.items;
    size_t at = owner->instances.count++;
    for (; at > 0 && items[at - 1].subtask > instance.subtask; at--) items[at] = items[at - 1];
    items[at] = instance;
    return true;
}

static bool add_progress(weir_arena *arena, weir_bytes *progress, weir_bytes more) {
    if (more.size == 0) return true;
    uint8_t *both = weir_arena_alloc(arena, progress->size + more.size);
    if (both == NULL) return false;
    if (progress->size != 0) memcpy(both, progress->data, progress->size);
    memcpy(both + progress->size, more.data, more.size);
    *progress = (weir_bytes){both, progress->size + more.size};
    return true;
}

static bool merge_operator(weir_manifest *manifest, const weir_operator_info *share) {
    weir_operator_info *joined = weir_manifest_add(manifest, share);
    if (joined == NULL) return false;
    joined->watermark = WEIR_MAX(joined->watermark, share->watermark);
    joined->advancing |= share->advancing;
    for (size_t i = 0; i < share->tables.count; i++)
        if (!weir_manifest_add_table(manifest, joined, &share->tables.items[i])) return false;
    for (size_t i = 0; i < share->instances.count; i++)
        if (!add_instance(&manifest->arena, joined, share->instances.items[i])) return false;
    return add_progress(&manifest->arena, &joined->progress, share->progress);
}

weir_status weir_manifest_merge(weir_manifest *manifest, const weir_manifest *share, weir_error *err) {
    for (size_t i = 0; i < share->operators.count; i++)
        if (!merge_operator(manifest, &share->operators.items[i])) return weir_out_of_memory(err);
    return WEIR_OK;
}

bool weir_manifest_files(const weir_manifest *manifest, weir_name_set *files) {
    for (size_t i = 0; i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        for (size_t j = 0; j < info->tables.count; j++) {
            const weir_table_info *table = &info->tables.items[j];
            for (size_t k = 0; k < table->segments.count; k++)
                if (weir_name_set_add(files, table->segments.items[k].file) == WEIR_NO_NAME) return false;
            for (size_t k = 0; k < table->sorted.count; k++)
                if (weir_name_set_add(files, table->sorted.items[k].file) == WEIR_NO_NAME) return false;
        }
    }
    return true;
}
