#include "snapshot/sorted/reader.h"

#include <unistd.h>

#include "base/error.h"

enum { CACHE_BYTES = 1 << 20, DATABASES = 8 };

struct weir_sorted_reader {
    const weir_snapshot *snapshot;
    const weir_table_info *table;
    weir_local_dir *local;
    weir_rocks *rocks;
    weir_family *family;
    weir_group_range served; /* The groups that need no other files than the family's. */
    bool fetched[];
};

weir_status weir_family_import(weir_rocks *rocks, const weir_local_dir *local, const weir_table_info *table,
                               weir_group_range groups, weir_family **out, weir_error *err) {
    weir_arena memory = {0};
    weir_rocks_file *files = weir_arena_zeroed(&memory, table->sorted.count + 1, sizeof *files);
    size_t count = 0;
    for (size_t i = 0; i < table->sorted.count && files != NULL; i++) {
        const weir_sorted_file *file = &table->sorted.items[i];
        if (!weir_ranges_meet(file->groups, groups)) continue;
        weir_local_path path = weir_local_dir_link(local, file->file);
        files[count] = (weir_rocks_file){.path = path.text,
                                         .level = file->level,
                                         .first_sequence = file->first_sequence,
                                         .last_sequence = file->last_sequence};
        if (!weir_arena_own(&memory, &files[count++].path)) files = NULL;
    }
    weir_status status = files != NULL ? weir_family_new(rocks, groups.first, groups.end, files, count, out, err)
                                       : weir_out_of_memory(err);
    weir_arena_destroy(&memory);
    return status;
}

weir_status weir_entry_hash(const weir_rocks_entry *entry, const weir_snapshot *snapshot, const weir_table_info *table,
                            uint64_t *hash, weir_error *err) {
    *hash = weir_row_hash((weir_bytes){entry->key.data, entry->key.size}, table->name[0] != '\0');
    if (weir_key_group(*hash, snapshot->manifest->key_groups) == entry->group) return WEIR_OK;
    return weir_fail(err, WEIR_CORRUPT, "%s holds a key in the wrong key group; restore from another snapshot with -s",
                     snapshot->location);
}

weir_status weir_entry_decode(const weir_rocks_entry *entry, const weir_slot_info *slots, uint32_t slot_count,
                              weir_saved_row *row, weir_error *err) {
    weir_reader in = weir_reader_of((weir_bytes){entry->value.data, entry->value.size});
    row->key = (weir_bytes){entry->key.data, entry->key.size};
    if (weir_row_decode_slots(&in, slots, slot_count, row) && in.left == 0 && row->present != 0) return WEIR_OK;
    weir_fail(err, WEIR_CORRUPT, "RocksDB holds other rows than the checkpoint's manifest describes");
    return WEIR_CORRUPT;
}

weir_status weir_sorted_reader_new(const weir_snapshot *snapshot, const weir_table_info *table,
                                   weir_sorted_reader **out, weir_error *err) {
    weir_sorted_reader *reader = *out = calloc(1, sizeof *reader + table->sorted.count * sizeof(bool));
    if (reader == NULL) return weir_out_of_memory(err);
    reader->snapshot = snapshot;
    reader->table = table;
    weir_status status = weir_local_dir_open(snapshot->local_directory, NULL, NULL, &reader->local, err);
    if (status == WEIR_OK) {
        weir_local_path directory = weir_local_dir_fresh_path(reader->local);
        status = weir_rocks_open(&(weir_rocks_options){directory.text, CACHE_BYTES, 0, DATABASES}, &reader->rocks, err);
    }
    if (status == WEIR_OK) return WEIR_OK;
    weir_sorted_reader_free(reader);
    *out = NULL;
    return status;
}

void weir_sorted_reader_free(weir_sorted_reader *reader) {
    if (reader == NULL) return;
    weir_family_free(reader->family);
    weir_rocks_close(reader->rocks);
    weir_local_dir_free(reader->local, false);
    free(reader);
}

static weir_status serve(weir_sorted_reader *reader, uint32_t group, weir_error *err) {
    weir_family_free(reader->family);
    reader->family = NULL;
    reader->served = (weir_group_range){0};
    weir_group_range served = {group, reader->snapshot->manifest->key_groups};
    for (size_t i = 0; i < reader->table->sorted.count; i++) {
        const weir_sorted_file *file = &reader->table->sorted.items[i];
        bool needed = weir_ranges_meet(file->groups, (weir_group_range){group, group + 1});
        if (file->groups.end > group) served.end = WEIR_MIN(served.end, needed ? file->groups.end : file->groups.first);
        if (!needed && reader->fetched[i]) unlink(weir_local_dir_link(reader->local, file->file).text);
        reader->fetched[i] &= needed;
    }
    for (size_t i = 0; i < reader->table->sorted.count; i++) {
        const weir_sorted_file *file = &reader->table->sorted.items[i];
        if (reader->fetched[i] || !weir_ranges_meet(file->groups, served)) continue;
        weir_status status = weir_local_dir_fetch(reader->local, reader->snapshot, file, err);
        if (status != WEIR_OK) return status;
        reader->fetched[i] = true;
    }
    weir_status status = weir_family_import(reader->rocks, reader->local, reader->table, served, &reader->family, err);
    if (status == WEIR_OK) reader->served = served;
    return status;
}

weir_status weir_sorted_reader_visit(weir_sorted_reader *reader, uint32_t group, weir_saved_row_visitor *visit,
                                     void *context, weir_error *err) {
    const weir_table_info *table = reader->table;
    bool is_served = group >= reader->served.first && group < reader->served.end;
    weir_status status = is_served ? WEIR_OK : serve(reader, group, err);
    weir_rocks_cursor *cursor = NULL;
    if (status == WEIR_OK) status = weir_rocks_cursor_new(reader->family, group, group + 1, &cursor, err);
    weir_rocks_entry entry;
    while (status == WEIR_OK && (status = weir_rocks_cursor_next(cursor, &entry, err)) == WEIR_OK &&
           entry.value.size != 0) {
        weir_saved_row row;
        if ((status = weir_entry_decode(&entry, table->slots, table->slot_count, &row, err)) != WEIR_OK) break;
        status = weir_entry_hash(&entry, reader->snapshot, table, &row.hash, err);
        if (status == WEIR_OK) status = visit(context, &row, err);
    }
    weir_rocks_cursor_free(cursor);
    return status;
}
