#include "state/rocksdb/shards.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "state/heap/strips.h"

enum { SAMPLED_GROUPS = 16 };

weir_status weir_shards_attach(weir_table *table, weir_error *err) {
    table->durable = calloc(1, sizeof(weir_shards));
    return table->durable != NULL ? WEIR_OK : weir_out_of_memory(err);
}

void weir_shards_detach(weir_table *table) {
    weir_shards *shards = weir_shards_of(table);
    for (size_t i = 0; i < shards->all.count; i++) {
        weir_family_free(shards->all.items[i].family);
        free(shards->all.items[i].stored.items);
    }
    free(shards->all.items);
    free(shards);
}

typedef struct adoption {
    weir_shard *shard;
    WEIR_VECTOR(ino_t) inodes; /* Of each of the shard's stored files. */
} adoption;

/* RocksDB numbers imported files anew, and does not say which is which. A file that is not recognised, because another
 * worker replaced the link meanwhile, is only uploaded again. */
static weir_status recognise(void *context, const weir_rocks_file *file, weir_error *err) {
    adoption *of = context;
    struct stat info;
    if (stat(file->path, &info) != 0) return weir_fail_errno(err, errno, "cannot read %s", file->path);
    for (size_t i = 0; i < of->inodes.count; i++)
        if (of->inodes.items[i] == info.st_ino) of->shard->stored.items[i].number = file->number;
    return WEIR_OK;
}

static weir_status adopt_files(weir_shard *shard, const weir_local_dir *local, const weir_table_info *saved,
                               weir_error *err) {
    adoption of = {.shard = shard};
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < saved->sorted.count && status == WEIR_OK; i++) {
        const weir_sorted_file *file = &saved->sorted.items[i];
        weir_stored_file stored = {.info = *file};
        struct stat info;
        if (!weir_ranges_meet(file->groups, shard->groups) || strlen(file->file) >= sizeof stored.name ||
            stat(weir_local_dir_link(local, file->file).text, &info) != 0)
            continue;
        memcpy(stored.name, file->file, strlen(file->file));
        if (!weir_vector_push(&shard->stored, stored) || !weir_vector_push(&of.inodes, info.st_ino))
            status = weir_out_of_memory(err);
    }
    if (status == WEIR_OK) status = weir_family_files(shard->family, recognise, &of, err);
    free(of.inodes.items);
    return status;
}

/* Importing reads no row, but keys that were placed by another rule would all read as absent. A sample shows that. */
static weir_status check_placement(const weir_shard *shard, const weir_table_restore *restore, weir_error *err) {
    weir_status status = WEIR_OK;
    uint32_t stride = (shard->groups.end - shard->groups.first) / SAMPLED_GROUPS + 1;
    weir_rocks_entry entry;
    for (uint32_t group = shard->groups.first; group < shard->groups.end && status == WEIR_OK; group += stride) {
        weir_rocks_cursor *cursor;
        uint64_t hash;
        status = weir_rocks_cursor_new(shard->family, group, group + 1, &cursor, err);
        if (status == WEIR_OK) status = weir_rocks_cursor_next(cursor, &entry, err);
        if (status == WEIR_OK && entry.value.size != 0)
            status = weir_entry_hash(&entry, restore->snapshot, restore->saved, &hash, err);
        weir_rocks_cursor_free(cursor);
    }
    return status;
}

static weir_status add_shard(weir_table *table, weir_rocks *rocks, weir_group_range groups,
                             const weir_table_restore *restore, weir_error *err) {
    weir_shards *shards = weir_shards_of(table);
    weir_local_dir *local = table->store->options.local;
    const weir_table_info *saved = restore != NULL ? restore->saved : &(weir_table_info){0};
    weir_status status = weir_vector_reserve(&shards->all, 1) ? WEIR_OK : weir_out_of_memory(err);
    for (size_t i = 0; i < saved->sorted.count && status == WEIR_OK; i++)
        if (weir_ranges_meet(saved->sorted.items[i].groups, groups))
            status = weir_local_dir_fetch(local, restore->snapshot, &saved->sorted.items[i], err);
    weir_family *family = NULL;
    if (status == WEIR_OK) status = weir_family_import(rocks, local, saved, groups, &family, err);
    if (status != WEIR_OK) return status;
    weir_shard *shard = &shards->all.items[shards->all.count++];
    *shard = (weir_shard){.groups = groups, .family = family};
    if (restore != NULL) status = check_placement(shard, restore, err);
    if (status == WEIR_OK && restore != NULL && restore->resumed) status = adopt_files(shard, local, saved, err);
    return status == WEIR_OK ? weir_family_start(family, err) : status;
}

/* Of the saved shard that holds `group`, or of the gap between shards. */
static uint32_t end_of_shard(const weir_table_info *saved, uint32_t group, uint32_t end) {
    for (size_t i = 0; i < saved->sorted.count; i++) {
        weir_group_range shard = saved->sorted.items[i].shard;
        if (shard.end > group) end = WEIR_MIN(end, shard.first <= group ? shard.end : shard.first);
    }
    return end;
}

weir_status weir_shards_import(weir_table *table, weir_rocks *rocks, const weir_table_restore *restore,
                               weir_error *err) {
    weir_group_range range = table->store->options.range;
    const weir_table_info *saved = restore->saved;
    for (size_t i = 0; i < saved->sizes.count; i++) {
        weir_group_size size = saved->sizes.items[i];
        if (size.group < range.first || size.group >= range.end) continue;
        table->groups[size.group - range.first].keys += size.keys;
        table->keys += size.keys;
    }
    weir_shards_of(table)->has_uncached = table->keys != 0;
    weir_status status = WEIR_OK;
    for (uint32_t first = range.first, end; first < range.end && table->keys != 0 && status == WEIR_OK; first = end) {
        end = end_of_shard(saved, first, range.end);
        status = add_shard(table, rocks, (weir_group_range){first, end}, restore, err);
    }
    return status;
}

weir_status weir_shards_make(weir_table *table, weir_rocks *rocks, weir_error *err) {
    if (weir_shards_of(table)->all.count != 0) return WEIR_OK;
    return add_shard(table, rocks, table->store->options.range, NULL, err);
}

static weir_status fetch_from(weir_table *table, const weir_shard *shard, weir_row **rows, size_t count,
                              weir_error *err) {
    weir_rocks_entry entries[WEIR_PIN_MAX];
    weir_row *wanted[WEIR_PIN_MAX];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t group = table->store->options.range.first + weir_strip_of(table, rows[i]->id)->group;
        if (group < shard->groups.first || group >= shard->groups.end) continue;
        weir_bytes key = weir_key_bytes(&rows[i]->key);
        entries[found] = (weir_rocks_entry){.group = group, .key = {key.data, key.size}};
        wanted[found++] = rows[i];
    }
    weir_status status = found != 0 ? weir_family_look_up(shard->family, entries, found, err) : WEIR_OK;
    for (size_t i = 0; i < found && status == WEIR_OK; i++) {
        if (entries[i].value.size == 0) continue;
        weir_saved_row saved;
        status = weir_entry_decode(&entries[i], table->spec.slots, table->spec.slot_count, &saved, err);
        if (status == WEIR_OK && !weir_row_fill(table, wanted[i], &saved)) status = weir_out_of_memory(err);
        weir_strip *strip = weir_strip_of(table, wanted[i]->id);
        strip->counted |= weir_row_bit(wanted[i]->id);
        strip->saved |= weir_row_bit(wanted[i]->id);
    }
    return status;
}

weir_status weir_shards_fetch(weir_table *table, weir_row **rows, size_t count, weir_error *err) {
    const weir_shards *shards = weir_shards_of(table);
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < shards->all.count && shards->has_uncached && status == WEIR_OK; i++)
        status = fetch_from(table, &shards->all.items[i], rows, count, err);
    return status;
}

static weir_status each_uncached(weir_table *table, const weir_shard *shard, weir_row_visitor *visit, void *context,
                                 weir_error *err) {
    weir_rocks_cursor *cursor = NULL;
    weir_row *row = calloc(1, table->row_size);
    weir_status status =
        row != NULL ? weir_rocks_cursor_new(shard->family, shard->groups.first, shard->groups.end, &cursor, err)
                    : weir_out_of_memory(err);
    weir_rocks_entry entry;
    while (status == WEIR_OK && (status = weir_rocks_cursor_next(cursor, &entry, err)) == WEIR_OK &&
           entry.value.size != 0) {
        weir_saved_row saved;
        status = weir_entry_decode(&entry, table->spec.slots, table->spec.slot_count, &saved, err);
        weir_hashed_key key = {weir_key_pack(saved.key), weir_row_hash(saved.key, table->spec.holds_pages)};
        if (status != WEIR_OK || weir_table_find(table, &key) != NULL) continue;
        row->key = key.key;
        status = weir_row_fill(table, row, &saved) ? visit(context, row, err) : weir_out_of_memory(err);
        weir_row_clear(table, row);
    }
    weir_rocks_cursor_free(cursor);
    free(row);
    return status;
}

weir_status weir_shards_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err) {
    const weir_shards *shards = weir_shards_of(table);
    weir_status status = weir_strips_each(table, visit, context, err);
    for (size_t i = 0; i < shards->all.count && shards->has_uncached && status == WEIR_OK; i++)
        status = each_uncached(table, &shards->all.items[i], visit, context, err);
    return status;
}

/* RocksDB compacts only as writes arrive, so an idle job would keep its dead rows for good. A shard is rewritten once
 * its garbage, as a share of its keys, times that garbage's age reaches a second for each megabyte. That is soon if
 * most rows have gone, and costs little if few have. */
static bool is_worth_rewriting(const weir_table *table, const weir_shard *shard, int64_t now_ns) {
    if (shard->garbage == 0) return false;
    uint64_t keys = 0;
    for (uint32_t group = shard->groups.first; group < shard->groups.end; group++)
        keys += table->groups[group - table->store->options.range.first].keys;
    double age_s = (double)(now_ns - shard->littered_ns) / 1e9;
    double megabytes = (double)weir_family_bytes(shard->family) / 1e6;
    return shard->garbage * age_s >= (double)keys * WEIR_MAX(megabytes, 1);
}

weir_status weir_shards_tidy(weir_table *table, int64_t now_ns, weir_error *err) {
    weir_shards *shards = weir_shards_of(table);
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < shards->all.count && status == WEIR_OK; i++) {
        weir_shard *shard = &shards->all.items[i];
        bool anew = is_worth_rewriting(table, shard, now_ns);
        if (anew) shard->garbage = 0;
        status = weir_family_push_down(shard->family, anew, err);
    }
    return status;
}
