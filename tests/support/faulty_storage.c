#include "support/faulty_storage.h"

#include <stdlib.h>

#include "support/check.h"

typedef enum fault { NO_FAULT, FAIL_BEFORE, FAIL_AFTER, REPEAT } fault;

typedef struct faulty_upload {
    weir_upload base;
    faulty_storage *storage;
    weir_upload *inner;
} faulty_upload;

static fault next_fault(faulty_storage *storage) {
    pthread_mutex_lock(&storage->mutex);
    fault chosen = NO_FAULT;
    storage->calls++;
    if (storage->crash_at != 0 && storage->calls > storage->crash_at)
        chosen = FAIL_BEFORE;
    else if (storage->calls == storage->crash_at)
        chosen = FAIL_BEFORE + random_below(&storage->seed, 2);
    else if (storage->one_in != 0 && random_below(&storage->seed, storage->one_in) == 0)
        chosen = FAIL_BEFORE + random_below(&storage->seed, 3);
    storage->faults += chosen != NO_FAULT;
    pthread_mutex_unlock(&storage->mutex);
    return chosen;
}

static weir_status injected(const char *call, weir_error *err) {
    return weir_fail(err, WEIR_IO, "injected fault in %s", call);
}

static weir_status upload_write(weir_upload *base, weir_bytes bytes, weir_error *err) {
    faulty_upload *upload = (faulty_upload *)base;
    fault chosen = next_fault(upload->storage);
    if (chosen == NO_FAULT) return upload->inner->write(upload->inner, bytes, err);
    if (chosen != FAIL_BEFORE) (void)upload->inner->write(upload->inner, (weir_bytes){bytes.data, bytes.size / 2}, err);
    return injected("write", err);
}

static void upload_abandon(weir_upload *base) {
    faulty_upload *upload = (faulty_upload *)base;
    upload->inner->abandon(upload->inner);
    free(upload);
}

static weir_status upload_finish(weir_upload *base, weir_error *err) {
    faulty_upload *upload = (faulty_upload *)base;
    fault chosen = next_fault(upload->storage);
    if (chosen == FAIL_BEFORE) {
        upload_abandon(base);
        return injected("finish", err);
    }
    weir_status status = upload->inner->finish(upload->inner, err);
    free(upload);
    return chosen == NO_FAULT ? status : injected("finish", err);
}

static weir_status faulty_create(weir_storage *base, const char *name, weir_upload **out, weir_error *err) {
    faulty_storage *storage = (faulty_storage *)base;
    if (next_fault(storage) != NO_FAULT) return injected("create", err);
    weir_upload *inner = NULL;
    weir_status status = storage->inner->ops->create(storage->inner, name, &inner, err);
    if (status != WEIR_OK) return status;
    faulty_upload *upload = malloc(sizeof *upload);
    if (upload == NULL) abort();
    *upload = (faulty_upload){{upload_write, upload_finish, upload_abandon}, storage, inner};
    *out = &upload->base;
    return WEIR_OK;
}

static weir_status faulty_read(weir_storage *base, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                               weir_error *err) {
    faulty_storage *storage = (faulty_storage *)base;
    fault chosen = next_fault(storage);
    if (chosen == FAIL_BEFORE) return injected("read", err);
    size_t start = out->size;
    weir_status status = storage->inner->ops->read(storage->inner, name, offset, size, out, err);
    if (chosen == NO_FAULT) return status;
    out->size = start + (out->size - start) / 2;
    return injected("read", err);
}

typedef struct torn_listing {
    weir_file_visitor *visit;
    void *context;
} torn_listing;

static weir_status visit_one_and_fail(void *context, const weir_file_info *file, weir_error *err) {
    const torn_listing *listing = context;
    weir_status status = listing->visit(listing->context, file, err);
    return status != WEIR_OK ? status : injected("list", err);
}

static weir_status faulty_list(weir_storage *base, const char *prefix, weir_file_visitor *visit, void *context,
                               weir_error *err) {
    faulty_storage *storage = (faulty_storage *)base;
    weir_storage *inner = storage->inner;
    fault chosen = next_fault(storage);
    if (chosen == NO_FAULT) return inner->ops->list(inner, prefix, visit, context, err);
    if (chosen != FAIL_BEFORE)
        (void)inner->ops->list(inner, prefix, visit_one_and_fail, &(torn_listing){visit, context}, err);
    return injected("list", err);
}

static weir_status faulty_remove(weir_storage *base, const char *name, weir_error *err) {
    faulty_storage *storage = (faulty_storage *)base;
    weir_storage *inner = storage->inner;
    fault chosen = next_fault(storage);
    if (chosen == FAIL_BEFORE) return injected("remove", err);
    weir_status status = inner->ops->remove(inner, name, err);
    if (chosen == REPEAT) return inner->ops->remove(inner, name, err);
    return chosen == NO_FAULT ? status : injected("remove", err);
}

static weir_status faulty_claim(weir_storage *base, weir_error *err) {
    faulty_storage *storage = (faulty_storage *)base;
    if (next_fault(storage) != NO_FAULT) return injected("claim", err);
    return storage->inner->ops->claim(storage->inner, err);
}

static void faulty_free(WEIR_UNUSED weir_storage *base) {
}

void faulty_storage_init(faulty_storage *storage, weir_storage *inner, uint64_t seed) {
    static const weir_storage_ops ops = {faulty_create, faulty_read,  faulty_list,
                                         faulty_remove, faulty_claim, faulty_free};
    *storage = (faulty_storage){
        .base = {&ops, inner->location, NULL}, .inner = inner, .seed = seed, .mutex = PTHREAD_MUTEX_INITIALIZER};
}
