#include "state/rocksdb/upload.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"
#include "state/heap/shipment.h"

/* What the checkpoint holds of one shard. */
typedef struct listing {
    weir_table *table;
    weir_shard *shard;
    weir_stored_files files;
} listing;

/* A file is new, and has no checksum until it is copied, if the shard's `stored` lacks it. */
typedef struct new_file {
    size_t listing;
    size_t file;
} new_file;

/* Between `start` and `finished`, the listings are the executor's. */
struct weir_checkpoint_upload {
    weir_work copy;
    weir_work dispose;
    weir_store *store;
    weir_snapshot_request request;
    uint64_t *keys; /* Of each table and group. */
    WEIR_VECTOR(listing) listings;
    WEIR_VECTOR(new_file) new_files;
    bool completed;
    atomic_bool cancelled;
    atomic_bool finished;
    weir_upload *writing;
    uint64_t bytes;
    weir_error error;
};

static weir_stored_file *file_at(const weir_checkpoint_upload *upload, size_t i) {
    new_file at = upload->new_files.items[i];
    return &upload->listings.items[at.listing].files.items[at.file];
}

static weir_local_path link_of(const weir_checkpoint_upload *upload, const weir_stored_file *file) {
    return weir_local_dir_link(upload->store->options.local, file->name);
}

static weir_status send_bytes(void *context, weir_bytes bytes, weir_error *err) {
    weir_checkpoint_upload *upload = context;
    if (upload->cancelled) return weir_fail(err, WEIR_IO, "the checkpoint was given up");
    upload->bytes += bytes.size;
    return upload->writing->write(upload->writing, bytes, err);
}

static weir_status copy_file(weir_checkpoint_upload *upload, weir_stored_file *file, weir_error *err) {
    weir_storage *storage = upload->request.storage;
    weir_status status = storage->ops->create(storage, file->name, &upload->writing, err);
    if (status != WEIR_OK) return status;
    status = weir_checksum_file(link_of(upload, file).text, send_bytes, upload, &file->info.checksum, err);
    if (status == WEIR_OK) return upload->writing->finish(upload->writing, err);
    upload->writing->abandon(upload->writing);
    return status;
}

static void run_copy(weir_work *work) {
    weir_checkpoint_upload *upload = (weir_checkpoint_upload *)work;
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < upload->new_files.count && status == WEIR_OK && !upload->cancelled; i++)
        status = copy_file(upload, file_at(upload, i), &upload->error);
    upload->error.status = status;
    upload->finished = true;
}

static const weir_stored_file *find_number(const weir_stored_files *files, uint64_t number) {
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].number == number) return &files->items[i];
    return NULL;
}

/* Removing the last link to a large file takes a while, so the executor does it. */
static void run_dispose(weir_work *work) {
    weir_checkpoint_upload *upload =
        (weir_checkpoint_upload *)((char *)work - offsetof(weir_checkpoint_upload, dispose));
    for (size_t i = 0; i < upload->new_files.count && !upload->completed; i++)
        unlink(link_of(upload, file_at(upload, i)).text);
    for (size_t i = 0; i < upload->listings.count; i++) {
        weir_stored_files *files = &upload->listings.items[i].files;
        for (size_t j = 0; j < files->count && upload->completed; j++) unlink(link_of(upload, &files->items[j]).text);
        free(files->items);
    }
    free(upload->listings.items);
    free(upload->new_files.items);
    free(upload->keys);
    free(upload);
}

weir_status weir_upload_new(weir_store *store, const weir_snapshot_request *request, weir_checkpoint_upload **out,
                            weir_error *err) {
    weir_checkpoint_upload *upload = calloc(1, sizeof *upload);
    uint64_t *keys = calloc(store->tables.count * store->group_count + 1, sizeof *keys);
    if (upload == NULL || keys == NULL) {
        free(upload);
        free(keys);
        return weir_out_of_memory(err);
    }
    upload->copy.run = run_copy;
    upload->dispose.run = run_dispose;
    upload->store = store;
    upload->request = *request;
    upload->keys = keys;
    for (size_t i = 0; i < store->tables.count; i++)
        for (uint32_t group = 0; group < store->group_count; group++)
            *keys++ = store->tables.items[i]->groups[group].keys;
    *out = upload;
    return WEIR_OK;
}

static weir_status list_file(void *context, const weir_rocks_file *live, weir_error *err) {
    weir_checkpoint_upload *upload = context;
    listing *list = &upload->listings.items[upload->listings.count - 1];
    weir_group_range shard = list->shard->groups;
    weir_group_range groups = {WEIR_MAX(live->first_group, shard.first), WEIR_MIN(live->last_group + 1, shard.end)};
    if (groups.first >= groups.end) return WEIR_OK;
    if (!weir_vector_reserve(&list->files, 1) || !weir_vector_reserve(&upload->new_files, 1))
        return weir_out_of_memory(err);
    const weir_stored_file *known = upload->request.full ? NULL : find_number(&list->shard->stored, live->number);
    weir_stored_file file = known != NULL ? *known : (weir_stored_file){.number = live->number};
    file.info = (weir_sorted_file){NULL,   live->size,  file.info.checksum,   shard,
                                   groups, live->level, live->first_sequence, live->last_sequence};
    if (known == NULL) {
        weir_status status = weir_data_file_name(upload->request.id, upload->store->options.subtask, file.name, err);
        if (status != WEIR_OK) return status;
        if (link(live->path, link_of(upload, &file).text) != 0)
            return weir_fail_errno(err, errno, "cannot link to %s", live->path);
        upload->new_files.items[upload->new_files.count++] = (new_file){upload->listings.count - 1, list->files.count};
    }
    list->files.items[list->files.count++] = file;
    return WEIR_OK;
}

static const uint64_t *keys_of(const weir_checkpoint_upload *upload, size_t table) {
    return upload->keys + table * upload->store->group_count;
}

weir_status weir_upload_start(weir_checkpoint_upload *upload, weir_error *err) {
    weir_store *store = upload->store;
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_shards *shards = weir_shards_of(store->tables.items[i]);
        for (weir_shard *shard = shards->all.items; shard != shards->all.items + shards->all.count; shard++) {
            if (!weir_vector_push(&upload->listings, (listing){.table = store->tables.items[i], .shard = shard}))
                return weir_out_of_memory(err);
            uint64_t keys = 0;
            for (uint32_t group = shard->groups.first; group < shard->groups.end; group++)
                keys += keys_of(upload, i)[group - store->options.range.first];
            weir_status status = keys != 0 ? weir_family_files(shard->family, list_file, upload, err) : WEIR_OK;
            if (status != WEIR_OK) return status;
        }
    }
    store->options.executor.submit(store->options.executor.context, &upload->copy);
    return WEIR_OK;
}

static bool gather(const weir_checkpoint_upload *upload, size_t table, weir_table_info *data) {
    const weir_store *store = upload->store;
    for (size_t i = 0; i < upload->listings.count; i++) {
        const listing *list = &upload->listings.items[i];
        for (size_t j = 0; j < list->files.count && list->table == store->tables.items[table]; j++) {
            weir_sorted_file file = list->files.items[j].info;
            file.file = list->files.items[j].name;
            if (!weir_vector_push(&data->sorted, file)) return false;
        }
    }
    for (uint32_t group = 0; group < store->group_count; group++) {
        weir_group_size size = {store->options.range.first + group, keys_of(upload, table)[group]};
        if (size.keys != 0 && !weir_vector_push(&data->sizes, size)) return false;
    }
    return true;
}

weir_status weir_upload_poll(weir_checkpoint_upload *upload, weir_manifest *share, weir_progress *progress,
                             weir_error *err) {
    *progress = upload->finished ? WEIR_PROGRESS_DONE : WEIR_PROGRESS_WAITING;
    if (*progress != WEIR_PROGRESS_DONE) return WEIR_OK;
    weir_status status = upload->error.status;
    if (status != WEIR_OK) *err = upload->error;
    for (size_t i = 0; i < upload->store->tables.count && status == WEIR_OK; i++) {
        weir_table_info data = {0};
        status = gather(upload, i, &data) ? weir_describe_table(upload->store->tables.items[i], data, share, err)
                                          : weir_out_of_memory(err);
        free(data.sorted.items);
        free(data.sizes.items);
    }
    upload->store->snapshot_bytes = upload->bytes;
    return status;
}

/* Gives the shard its new files, and leaves the listing with those that it no longer has. */
static void hand_over(listing *list) {
    weir_stored_files old = list->shard->stored;
    list->shard->stored = list->files;
    size_t gone = 0;
    for (size_t i = 0; i < old.count; i++) {
        const weir_stored_file *kept = find_number(&list->files, old.items[i].number);
        if (kept == NULL || strcmp(kept->name, old.items[i].name) != 0) old.items[gone++] = old.items[i];
    }
    old.count = gone;
    list->files = old;
}

void weir_upload_end(weir_checkpoint_upload *upload, bool completed) {
    if (upload == NULL) return;
    upload->cancelled = true;
    upload->completed = completed;
    for (size_t i = 0; i < upload->listings.count && completed; i++) hand_over(&upload->listings.items[i]);
    upload->store->options.executor.submit(upload->store->options.executor.context, &upload->dispose);
}
