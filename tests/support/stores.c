#include "support/stores.h"

#include <stdio.h>

#include "support/check.h"

enum { KEY_MAX = 64, BLOB_MAX = 12000, PAGES_PER_OWNER = 5 };

static const weir_slot_info SLOTS[] = {{"version", 8}, {"noise", 12}, {"text", 0}};

static uint32_t slot_count(const stores *job) {
    return job->plain ? 2 : 3;
}

static void submit(void *context, weir_work *work) {
    stores *job = context;
    work->next = NULL;
    *(job->first_work == NULL ? &job->first_work : &job->last_work->next) = work;
    job->last_work = work;
}

void stores_run_work(stores *job, size_t most) {
    for (; most != 0 && job->first_work != NULL; most--) {
        weir_work *work = job->first_work;
        job->first_work = work->next;
        work->run(work);
    }
}

static void drain(void *context) {
    stores_run_work(context, SIZE_MAX);
}

weir_status stores_open(stores *job, uint32_t count, const weir_snapshot *from, bool resumed, weir_error *err) {
    weir_store_options options = job->options;
    options.tracks_changes = true;
    options.stores = count;
    if (options.backend == WEIR_BACKEND_ROCKSDB)
        assert_ok(weir_local_dir_open(job->local_parent, job->identity, from != NULL ? from->manifest : NULL,
                                      &job->local, err),
                  err);
    options.local = job->local;
    options.executor = (weir_executor){job, submit, drain};
    for (job->count = 0; job->count < count;) {
        uint32_t i = options.subtask = job->count++;
        options.range = weir_groups_of(i, options.key_groups, count);
        assert_ok(weir_store_new(&options, &job->each[i], err), err);
        for (int t = 0; t < STORE_TABLES; t++) {
            weir_table_spec spec = {"op", t == 0 ? "" : "pages", SLOTS, slot_count(job), 4, t != 0};
            assert_ok(weir_table_new(job->each[i], &spec, &job->tables[i][t], err), err);
            if (from == NULL) continue;
            const weir_table_info *saved = weir_operator_table(weir_manifest_find(from->manifest, "op"), spec.name);
            weir_table_restore restore = {.snapshot = from, .saved = saved, .resumed = resumed};
            weir_status status = weir_table_load(job->tables[i][t], &restore, err);
            if (status != WEIR_OK) return status;
        }
    }
    return WEIR_OK;
}

void stores_close(stores *job) {
    for (; job->count != 0; job->count--) weir_store_free(job->each[job->count - 1]);
    weir_local_dir_free(job->local, true);
    job->local = NULL;
    weir_manifest_free(job->snapshot);
    job->snapshot = NULL;
}

static int table_of(const stores *job, uint32_t key) {
    return !job->plain && key % 4 == 3;
}

static weir_hashed_key make_key(const stores *job, uint32_t key, char text[KEY_MAX]) {
    bool is_page = table_of(job, key) != 0;
    uint32_t owner = is_page ? key / 4 / PAGES_PER_OWNER : key;
    size_t size = (size_t)snprintf(text, KEY_MAX, "%0*u", job->plain ? 1 : (int)(owner % 23), owner);
    if (!job->plain && key == 0) size = 0;
    if (is_page) {
        uint64_t page = key;
        memcpy(text + size, &page, sizeof page);
        size += sizeof page;
    }
    weir_bytes bytes = {(const uint8_t *)text, size};
    return (weir_hashed_key){weir_key_pack(bytes), weir_row_hash(bytes, is_page)};
}

/* `bytes` has room for all slots. */
static void make_row(const stores *job, uint32_t key, uint32_t version, uint8_t *bytes, weir_saved_row *row) {
    uint64_t seed = (uint64_t)key << 32 | version;
    memcpy(bytes, &seed, sizeof seed);
    row->present = version == 0 ? 0 : job->plain ? 3 : (uint32_t)random_below(&seed, 8) | 1;
    size_t text = job->plain ? 0 : random_below(&seed, random_below(&seed, 500) == 0 ? BLOB_MAX : 90);
    uint64_t noise = random_below(&seed, UINT64_MAX);
    for (size_t i = 0; i < 12 + text; i++) bytes[8 + i] = (uint8_t)((noise >> i % 8 * 8) + i / 8);
    row->slots[0] = (weir_bytes){bytes, 8};
    row->slots[1] = (weir_bytes){bytes + 8, 12};
    row->slots[2] = (weir_bytes){bytes + 20, text};
}

static uint8_t *slot_at(const weir_table *table, weir_row *row, uint32_t slot) {
    return (uint8_t *)row + weir_table_offset(table, slot);
}

static void expect_row(const stores *job, const weir_table *table, weir_row *row, uint32_t key, uint32_t version) {
    uint8_t bytes[BLOB_MAX + 20];
    static const uint8_t zeros[sizeof(weir_blob)];
    weir_saved_row wanted;
    make_row(job, key, version, bytes, &wanted);
    if (row->present != wanted.present) fail_msg("key %u has slots %u, not %u", key, row->present, wanted.present);
    for (uint32_t slot = 0; slot < slot_count(job); slot++) {
        const weir_blob *blob = (const weir_blob *)slot_at(table, row, slot);
        weir_bytes found = {(const uint8_t *)blob, SLOTS[slot].size != 0 ? SLOTS[slot].size : sizeof *blob};
        bool is_set = row->present >> slot & 1;
        if (is_set && SLOTS[slot].size == 0) found = (weir_bytes){blob->data, blob->size};
        if (!weir_bytes_equal(found, is_set ? wanted.slots[slot] : (weir_bytes){zeros, found.size}))
            fail_msg("slot %u of key %u is not at version %u", slot, key, version);
    }
}

static void write_row(const stores *job, weir_table *table, weir_row *row, uint32_t key, uint32_t version) {
    uint8_t bytes[BLOB_MAX + 20];
    weir_saved_row wanted;
    make_row(job, key, version, bytes, &wanted);
    row->present = wanted.present;
    for (uint32_t slot = 0; slot < slot_count(job); slot++) {
        uint8_t *to = slot_at(table, row, slot);
        weir_bytes value = row->present >> slot & 1 ? wanted.slots[slot] : (weir_bytes){0};
        if (SLOTS[slot].size == 0) {
            weir_blob *blob = (weir_blob *)to;
            if (value.data == NULL) weir_blob_clear(table, blob);
            assert_true(weir_blob_reserve(table, blob, value.size));
            blob->size = (uint32_t)value.size;
            to = blob->data;
        } else {
            memset(to, 0, SLOTS[slot].size);
        }
        weir_copy_small(to, value);
    }
    weir_table_changed(table, row);
}

void stores_write(stores *job, const uint32_t *keys, const uint32_t *before, const uint32_t *after, size_t count) {
    char texts[WEIR_PIN_MAX][KEY_MAX];
    weir_hashed_key all[WEIR_PIN_MAX];
    for (size_t i = 0; i < count; i++) all[i] = make_key(job, keys[i], texts[i]);
    uint32_t groups = job->options.key_groups;
    weir_error err;
    for (uint32_t store = 0; store < job->count; store++) {
        for (int t = 0; t < STORE_TABLES; t++) {
            weir_hashed_key mine[WEIR_PIN_MAX];
            size_t positions[WEIR_PIN_MAX];
            size_t found = 0;
            for (size_t i = 0; i < count; i++) {
                uint32_t owner = weir_group_owner(weir_key_group(all[i].hash, groups), groups, job->count);
                if (owner != store || table_of(job, keys[i]) != t) continue;
                positions[found] = i;
                mine[found++] = all[i];
            }
            weir_table *table = job->tables[store][t];
            weir_row *rows[WEIR_PIN_MAX];
            assert_ok(weir_table_pin_all(table, mine, sizeof *mine, found, rows, &err), &err);
            for (size_t i = 0; i < found; i++) {
                size_t at = positions[i];
                if (before != NULL) expect_row(job, table, rows[i], keys[at], before[at]);
                if (before == NULL || before[at] != after[at]) write_row(job, table, rows[i], keys[at], after[at]);
            }
        }
        assert_ok(weir_store_release(job->each[store], &err), &err);
    }
}

void stores_write_range(stores *job, uint32_t first, uint32_t end, uint32_t version) {
    while (first < end) {
        uint32_t keys[WEIR_PIN_MAX];
        uint32_t versions[WEIR_PIN_MAX];
        size_t count = 0;
        for (; count < WEIR_PIN_MAX && first < end; count++) {
            keys[count] = first++;
            versions[count] = version;
        }
        stores_write(job, keys, NULL, versions, count);
    }
}

void stores_tidy(stores *job) {
    weir_error err;
    for (uint32_t i = 0; i < job->count; i++)
        for (bool more = true; more;) assert_ok(weir_store_tidy(job->each[i], &more, &err), &err);
}

uint64_t stores_keys(const stores *job) {
    uint64_t keys = 0;
    for (uint32_t i = 0; i < job->count; i++)
        for (int t = 0; t < STORE_TABLES; t++) keys += weir_table_count(job->tables[i][t]);
    return keys;
}

uint64_t stores_memory(const stores *job) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < job->count; i++) bytes += weir_store_measure(job->each[i]).memory_bytes;
    return bytes;
}

typedef struct census {
    const stores *job;
    const weir_table *table;
    const uint32_t *versions;
    uint64_t rows;
} census;

static weir_status count_row(void *context, weir_row *row, WEIR_UNUSED weir_error *err) {
    census *of = context;
    uint32_t key = (uint32_t)(weir_load_u64(slot_at(of->table, row, 0)) >> 32);
    expect_row(of->job, of->table, row, key, of->versions[key]);
    of->rows++;
    return WEIR_OK;
}

void stores_expect(stores *job, const uint32_t *versions, uint32_t count) {
    uint64_t present = 0;
    for (uint32_t key = 0; key < count; key++) present += versions[key] != 0;
    assert_int_equal(stores_keys(job), present);
    census of = {.job = job, .versions = versions};
    weir_error err;
    for (uint32_t i = 0; i < job->count * STORE_TABLES; i++) {
        weir_table *table = job->tables[i / STORE_TABLES][i % STORE_TABLES];
        of.table = table;
        assert_ok(weir_table_each(table, count_row, &of, &err), &err);
    }
    assert_int_equal(of.rows, present);
    for (uint32_t first = 0; first < count; first += WEIR_PIN_MAX) {
        uint32_t keys[WEIR_PIN_MAX];
        for (uint32_t i = 0; i < WEIR_PIN_MAX; i++) keys[i] = first + i;
        stores_write(job, keys, versions + first, versions + first, WEIR_MIN(count - first, WEIR_PIN_MAX));
    }
}

void stores_begin(stores *job, weir_snapshot_request request) {
    weir_error err;
    assert_ok(weir_manifest_new(&job->snapshot, &err), &err);
    job->snapshot->id = request.id = ++job->last_id;
    job->snapshot->job_name = job->snapshot->lineage = job->snapshot->branch = "test";
    job->snapshot->key_groups = job->options.key_groups;
    job->snapshot->parallelism = job->count;
    for (uint32_t i = 0; i < job->count; i++) {
        job->done[i] = false;
        assert_ok(weir_store_snapshot_begin(job->each[i], &request, &err), &err);
    }
}

weir_status stores_step(stores *job, bool *done, weir_error *err) {
    *done = true;
    for (uint32_t i = 0; i < job->count; i++) {
        if (job->done[i]) continue;
        weir_progress progress;
        weir_status status = weir_store_snapshot_step(job->each[i], job->snapshot, &progress, err);
        if (status != WEIR_OK) {
            stores_end(job, false);
            *done = false;
            return status;
        }
        job->done[i] = progress == WEIR_PROGRESS_DONE;
        *done &= job->done[i];
    }
    return WEIR_OK;
}

weir_manifest *stores_end(stores *job, bool completed) {
    for (uint32_t i = 0; i < job->count; i++) weir_store_snapshot_end(job->each[i], completed);
    weir_manifest *stored = NULL;
    if (completed) {
        weir_buf bytes = {0};
        weir_error err;
        weir_manifest_encode(job->snapshot, &bytes);
        assert_ok(weir_manifest_decode(weir_buf_bytes(&bytes), &stored, &err), &err);
        weir_buf_destroy(&bytes);
    }
    weir_manifest_free(job->snapshot);
    job->snapshot = NULL;
    return stored;
}

weir_snapshot stores_snapshot(stores *job, weir_snapshot_request request) {
    weir_error err;
    stores_begin(job, request);
    for (bool done = false; !done; drain(job)) assert_ok(stores_step(job, &done, &err), &err);
    return (weir_snapshot){.manifest = stores_end(job, true), .storage = request.storage, .location = "the test's"};
}
