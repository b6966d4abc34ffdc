/* rows.c: reads a group's segments from the newest back, and skips the keys that a newer one has settled. */
#include "snapshot/rows.h"

#include "base/error.h"
#include "base/hash.h"
#include "snapshot/blocks.h"
#include "snapshot/sorted/reader.h"

enum {
    READ_AHEAD_TOTAL = 8 << 20,
    READ_AHEAD_LOCAL = 256 << 10,
    READ_AHEAD_MIN = 16 << 10,
};

typedef struct placed_segment {
    const weir_segment *segment;
    weir_block_reader *file;
} placed_segment;

typedef struct settled_key {
    uint64_t hash;
    uint64_t offset : 40; /* Of its sized bytes in `settled_bytes`. */
    uint64_t age : 24;    /* Of its segment: 1 for the newest. 0 where there is no key. */
} settled_key;

struct weir_row_reader {
    const weir_snapshot *snapshot;
    const weir_table_info *table;
    placed_segment *segments; /* By group, and then the newest first. */
    WEIR_VECTOR(weir_block_reader) files;
    weir_buf block;
    WEIR_VECTOR(settled_key) settled; /* Open addressing, with a power of two as its count. */
    weir_buf settled_bytes;
    weir_sorted_reader *sorted; /* If the table has sorted files in place of segments. */
};

static inline uint64_t hash_key(weir_bytes key, bool holds_pages) {
    if (!holds_pages || key.size < sizeof(uint64_t)) return weir_hash(key);
    key.size -= sizeof(uint64_t);
    return weir_page_hash(weir_hash(key), weir_load_u64(key.data + key.size));
}

uint64_t weir_row_hash(weir_bytes key, bool holds_pages) {
    return hash_key(key, holds_pages);
}

static int by_file(const void *a, const void *b) {
    return strcmp(((const placed_segment *)a)->segment->file, ((const placed_segment *)b)->segment->file);
}

static int by_group_then_newest(const void *a, const void *b) {
    const weir_segment *left = ((const placed_segment *)a)->segment;
    const weir_segment *right = ((const placed_segment *)b)->segment;
    if (left->group != right->group) return left->group < right->group ? -1 : 1;
    return (left < right) - (left > right);
}

static bool place_segments(weir_row_reader *reader) {
    size_t count = reader->table->segments.count;
    placed_segment *placed = reader->segments = calloc(count + 1, sizeof *placed);
    if (placed == NULL) return false;
    for (size_t i = 0; i < count; i++) placed[i].segment = &reader->table->segments.items[i];
    qsort(placed, count, sizeof *placed, by_file);
    size_t files = 1;
    for (size_t i = 1; i < count; i++) files += by_file(&placed[i - 1], &placed[i]) != 0;
    if (!weir_vector_reserve(&reader->files, files)) return false;
    size_t read_size = WEIR_MAX(READ_AHEAD_TOTAL / files, READ_AHEAD_MIN);
    if (reader->snapshot->storage->directory != NULL) read_size = WEIR_MIN(read_size, READ_AHEAD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        const weir_segment *segment = placed[i].segment;
        if (i == 0 || by_file(&placed[i - 1], &placed[i]) != 0)
            reader->files.items[reader->files.count++] =
                (weir_block_reader){.snapshot = reader->snapshot, .name = segment->file, .read_size = read_size};
        placed[i].file = &reader->files.items[reader->files.count - 1];
        placed[i].file->end = WEIR_MAX(placed[i].file->end, segment->offset + segment->size);
    }
    qsort(placed, count, sizeof *placed, by_group_then_newest);
    return true;
}

weir_status weir_row_reader_new(const weir_snapshot *snapshot, const weir_table_info *table, weir_row_reader **out,
                                weir_error *err) {
    weir_row_reader *reader = *out = calloc(1, sizeof *reader);
    if (reader == NULL) return weir_out_of_memory(err);
    reader->snapshot = snapshot;
    reader->table = table;
    weir_status status = place_segments(reader) ? WEIR_OK : weir_out_of_memory(err);
    if (status == WEIR_OK && table->sorted.count != 0)
        status = weir_sorted_reader_new(snapshot, table, &reader->sorted, err);
    if (status == WEIR_OK) return WEIR_OK;
    weir_row_reader_free(reader);
    *out = NULL;
    return status;
}

void weir_row_reader_free(weir_row_reader *reader) {
    if (reader == NULL) return;
    for (size_t i = 0; i < reader->files.count; i++) weir_block_reader_destroy(&reader->files.items[i]);
    weir_sorted_reader_free(reader->sorted);
    free(reader->files.items);
    free(reader->segments);
    free(reader->settled.items);
    weir_buf_destroy(&reader->settled_bytes);
    weir_buf_destroy(&reader->block);
    free(reader);
}

static bool forget_settled(weir_row_reader *reader, uint64_t expected) {
    size_t count = expected != 0;
    while (count / 2 < expected && count < SIZE_MAX / 64) count *= 2;
    reader->settled.count = reader->settled_bytes.size = 0;
    if (count == 0) return true;
    if (!weir_vector_reserve(&reader->settled, count)) return false;
    memset(reader->settled.items, 0, count * sizeof(settled_key));
    reader->settled.count = count;
    return true;
}

/* Where the key is, or would go. */
static inline settled_key *find_settled(const weir_row_reader *reader, const weir_saved_row *row) {
    for (size_t at = row->hash >> 32;; at++) {
        settled_key *entry = &reader->settled.items[at & (reader->settled.count - 1)];
        if (entry->age == 0) return entry;
        if (entry->hash != row->hash) continue;
        weir_reader bytes = weir_reader_of(weir_buf_bytes(&reader->settled_bytes));
        weir_take(&bytes, entry->offset);
        if (weir_bytes_equal(weir_take_sized(&bytes), row->key)) return entry;
    }
}

typedef struct pass {
    const placed_segment *placed;
    uint32_t age;
    bool is_oldest;
    uint64_t rows_left;
    weir_saved_row_visitor *visit;
    void *context;
} pass;

static weir_status damaged(const weir_row_reader *reader, const pass *of, const char *problem, weir_error *err) {
    return weir_data_file_damaged(reader->snapshot, of->placed->segment->file, problem, err);
}

static weir_status visit_block(weir_row_reader *reader, pass *of, weir_error *err) {
    const weir_table_info *table = reader->table;
    bool holds_pages = table->name[0] != '\0';
    uint32_t groups = reader->snapshot->manifest->key_groups;
    weir_saved_row row;
    for (weir_reader in = weir_reader_of(weir_buf_bytes(&reader->block)); in.left != 0; of->rows_left--) {
        if (of->rows_left == 0 || !weir_row_decode(&in, table->slots, table->slot_count, &row))
            return damaged(reader, of, "holds other rows than its manifest describes", err);
        row.hash = hash_key(row.key, holds_pages);
        if (weir_key_group(row.hash, groups) != of->placed->segment->group)
            return damaged(reader, of, "holds a key in the wrong key group", err);
        if (reader->settled.count != 0) {
            settled_key *entry = find_settled(reader, &row);
            /* A key that was removed and came back has both a tombstone and a row in one segment. */
            if (entry->age != 0 && entry->age != of->age) continue;
            if (entry->age == 0 && !of->is_oldest) {
                *entry = (settled_key){row.hash, reader->settled_bytes.size, of->age};
                weir_put_sized(&reader->settled_bytes, row.key);
                if (reader->settled_bytes.failed) return weir_out_of_memory(err);
            }
        }
        weir_status status = row.present != 0 ? of->visit(of->context, &row, err) : WEIR_OK;
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static weir_status visit_segment(weir_row_reader *reader, pass *of, weir_error *err) {
    const weir_segment *segment = of->placed->segment;
    of->rows_left = segment->rows;
    for (uint64_t offset = segment->offset; offset < segment->offset + segment->size;) {
        weir_status status = weir_block_read(of->placed->file, &offset, &reader->block, err);
        if (status == WEIR_OK) status = visit_block(reader, of, err);
        if (status != WEIR_OK) return status;
    }
    return of->rows_left == 0 ? WEIR_OK : damaged(reader, of, "holds fewer rows than its manifest describes", err);
}

static size_t first_segment_from(const weir_row_reader *reader, uint32_t group) {
    size_t low = 0;
    for (size_t high = reader->table->segments.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (reader->segments[middle].segment->group < group) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

weir_status weir_row_reader_visit(weir_row_reader *reader, uint32_t group, weir_saved_row_visitor *visit, void *context,
                                  weir_error *err) {
    if (reader->sorted != NULL) return weir_sorted_reader_visit(reader->sorted, group, visit, context, err);
    const placed_segment *segments = &reader->segments[first_segment_from(reader, group)];
    size_t count = (size_t)(&reader->segments[first_segment_from(reader, group + 1)] - segments);
    uint64_t changes = 0;
    for (size_t i = 0; i + 1 < count; i++) changes += segments[i].segment->rows;
    weir_status status = forget_settled(reader, changes) ? WEIR_OK : weir_out_of_memory(err);
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        pass of = {&segments[i], (uint32_t)i + 1, i + 1 == count, 0, visit, context};
        status = visit_segment(reader, &of, err);
    }
    return status;
}

static weir_status count_key(void *context, WEIR_UNUSED weir_saved_row *row, WEIR_UNUSED weir_error *err) {
    ++*(uint64_t *)context;
    return WEIR_OK;
}

weir_status weir_rows_verify(const weir_snapshot *snapshot, const weir_table_info *table, uint64_t *keys,
                             weir_error *err) {
    *keys = 0;
    weir_row_reader *reader;
    weir_status status = weir_row_reader_new(snapshot, table, &reader, err);
    for (uint32_t group = 0; group < snapshot->manifest->key_groups && status == WEIR_OK; group++)
        status = weir_row_reader_visit(reader, group, count_key, keys, err);
    weir_row_reader_free(reader);
    return status;
}
