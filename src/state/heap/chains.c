/* chains.c: besides its changes, a checkpoint rewrites groups in turn, for 1.25 times the bytes of those
 * changes. If 1% of the keys change, it writes 2.25%, and every group is rewritten within 80 checkpoints. Files thus
 * die in the order they were made, and a restore reads about 40% more than the state. */
#include "state/heap/chains.h"

#include <assert.h>

#include "base/error.h"
#include "snapshot/blocks.h"

#define REWRITE_RATIO 1.25
#define REWRITE_BYTES_MIN (512 << 10) /* Small state is always one file. */
#define ROTA_CHECKPOINTS_MAX 200      /* However little changes, which bounds the number of files. */
#define STORED_PER_KEY_MAX 2          /* A chain with more rows for each key is mostly dead. */

typedef struct link {
    char file[WEIR_FILE_NAME_SIZE];
    uint64_t offset;
    uint64_t size;
    uint64_t rows;
} link;

typedef struct chain {
    WEIR_VECTOR(link) links;
    uint64_t rows;
    uint64_t changes; /* Rows and removals that the capture being planned would add. */
} chain;

static chain *chain_of(const weir_table *table, uint32_t group) {
    return (chain *)table->durable + group;
}

weir_status weir_chains_attach(weir_table *table, weir_error *err) {
    table->durable = calloc(table->store->group_count + 1, sizeof(chain));
    return table->durable != NULL ? WEIR_OK : weir_out_of_memory(err);
}

void weir_chains_detach(weir_table *table) {
    for (uint32_t group = 0; group < table->store->group_count; group++) free(chain_of(table, group)->links.items);
    free(table->durable);
}

static bool extend(chain *to, const weir_segment *segment) {
    link added = {.offset = segment->offset, .size = segment->size, .rows = segment->rows};
    size_t length = strlen(segment->file);
    if (length >= sizeof added.file) return false;
    memcpy(added.file, segment->file, length);
    to->rows += segment->rows;
    return weir_vector_push(&to->links, added);
}

bool weir_chains_adopt(weir_table *table, const weir_table_info *saved) {
    for (size_t i = 0; i < saved->segments.count; i++) {
        uint32_t group = saved->segments.items[i].group - table->store->options.range.first;
        if (group < table->store->group_count && !extend(chain_of(table, group), &saved->segments.items[i]))
            return false;
    }
    return true;
}

static double bytes_per_row(const weir_table *table) {
    return (double)table->row_size + (double)table->blobs.used_bytes / (double)WEIR_MAX(table->keys, 1);
}

/* Returns the bytes that changed. */
static double plan_table(weir_table *table, bool full) {
    uint32_t count = table->store->group_count;
    for (uint32_t group = 0; group < count; group++) chain_of(table, group)->changes = table->groups[group].removals;
    for (uint32_t strip = 1; strip < table->strip_count; strip++)
        if (table->head.dirty[strip] != 0)
            chain_of(table, table->strips[strip].group)->changes +=
                (uint64_t)__builtin_popcountll(table->head.dirty[strip]);
    uint64_t changes = 0;
    for (uint32_t group = 0; group < count; group++) {
        const chain *stored = chain_of(table, group);
        bool mostly_dead = stored->rows + stored->changes > STORED_PER_KEY_MAX * table->groups[group].keys;
        table->groups[group].whole = full || stored->links.count == 0 || (stored->changes != 0 && mostly_dead);
        changes += stored->changes;
    }
    return (double)changes * bytes_per_row(table);
}

/* Returns the bytes that it adds to the checkpoint. */
static double rewrite_group(weir_store *store, uint32_t number) {
    double bytes = 0;
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        weir_group *group = &table->groups[number];
        uint64_t unchanged = group->keys - WEIR_MIN(chain_of(table, number)->changes, group->keys);
        if (!group->whole) bytes += (double)unchanged * bytes_per_row(table);
        group->whole = true;
    }
    return bytes;
}

/* Where the rota was before a restart. */
static uint32_t oldest_group(const weir_store *store) {
    uint32_t oldest = 0;
    uint64_t oldest_id = UINT64_MAX;
    for (uint32_t group = 0; group < store->group_count; group++) {
        for (size_t i = 0; i < store->tables.count; i++) {
            const chain *stored = chain_of(store->tables.items[i], group);
            uint64_t id = stored->links.count != 0 ? weir_data_file_id(stored->links.items[0].file) : UINT64_MAX;
            if (id < oldest_id) oldest = group;
            oldest_id = WEIR_MIN(id, oldest_id);
        }
    }
    return oldest;
}

void weir_chains_plan(weir_store *store, weir_rota *rota, bool full) {
    double changed_bytes = 0;
    double all_bytes = 0;
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        changed_bytes += plan_table(table, full);
        all_bytes += (double)table->keys * bytes_per_row(table);
    }
    if (changed_bytes == 0) return;
    if (!rota->started) *rota = (weir_rota){.started = true, .group = oldest_group(store)};
    double least = WEIR_MAX(all_bytes / ROTA_CHECKPOINTS_MAX, REWRITE_BYTES_MIN);
    rota->credit_bytes += WEIR_MAX(changed_bytes * REWRITE_RATIO, least);
    for (uint32_t turns = 0; turns < store->group_count && rota->credit_bytes > 0; turns++) {
        rota->credit_bytes -= rewrite_group(store, rota->group);
        rota->group = (rota->group + 1) % store->group_count;
    }
    rota->credit_bytes = WEIR_MIN(rota->credit_bytes, 0);
}

/* `*next` is the first shipped segment that is not yet listed. False if there is no memory. */
static bool list_segments(const weir_store *store, size_t position, const weir_shipped *shipped, size_t *next,
                          weir_table_info *data) {
    const weir_table *table = store->tables.items[position];
    for (uint32_t i = 0; i < store->group_count; i++) {
        uint32_t group = store->options.range.first + i;
        chain *stored = chain_of(table, i);
        if (!weir_vector_reserve(&stored->links, 1) || !weir_vector_reserve(&data->segments, stored->links.count + 1))
            return false;
        assert(data->segments.items != NULL);
        for (size_t j = 0; j < stored->links.count && !table->groups[i].whole; j++) {
            const link *at = &stored->links.items[j];
            data->segments.items[data->segments.count++] =
                (weir_segment){at->file, at->offset, at->size, at->rows, group};
        }
        const weir_shipped_segment *added = *next < shipped->segments.count ? &shipped->segments.items[*next] : NULL;
        if (added == NULL || added->table != position || added->segment.group != group) continue;
        data->segments.items[data->segments.count++] = added->segment;
        ++*next;
    }
    return true;
}

weir_status weir_chains_prepare(weir_store *store, const weir_shipped *shipped, weir_manifest *share, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t position = 0, next = 0; position < store->tables.count && status == WEIR_OK; position++) {
        weir_table_info data = {0};
        status = list_segments(store, position, shipped, &next, &data)
                     ? weir_describe_table(store->tables.items[position], data, share, err)
                     : weir_out_of_memory(err);
        free(data.segments.items);
    }
    return status;
}

void weir_chains_commit(weir_store *store, const weir_shipped *shipped) {
    for (size_t i = 0; i < store->tables.count; i++) {
        const weir_table *table = store->tables.items[i];
        for (uint32_t group = 0; group < store->group_count; group++)
            if (table->groups[group].whole) chain_of(table, group)->rows = chain_of(table, group)->links.count = 0;
    }
    for (size_t i = 0; i < shipped->segments.count; i++) {
        const weir_shipped_segment *added = &shipped->segments.items[i];
        extend(chain_of(store->tables.items[added->table], added->segment.group - store->options.range.first),
               &added->segment);
    }
}
