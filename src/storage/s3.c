/* s3.c: storage under a prefix of an S3 bucket. An object appears whole or not at all, so no renaming is needed. */
#include <inttypes.h>

#include "base/bytes.h"
#include "base/error.h"
#include "record/text.h"
#include "storage/fence.h"
#include "storage/s3_client.h"

#define NEW_KEY_ONLY "If-None-Match: *"
#define MARK_HEADER "x-amz-meta-weir-upload"

enum {
    FIRST_PART_BYTES = 8 << 20,
    PARTS_PER_DOUBLING = 1000, /* S3 takes 10,000 parts, so they grow as an object does. */
};

typedef struct s3_storage {
    weir_storage base;
    weir_s3_client client;
    const char *prefix; /* Empty, or ending in a slash. */
    weir_fence fence;
} s3_storage;

typedef struct s3_upload {
    weir_upload base;
    s3_storage *storage;
    weir_token mark; /* Stored with the object, to tell after a lost reply whose it is. */
    char mark_header[sizeof MARK_HEADER + sizeof(weir_token) + 2];
    weir_buf unsent;
    char *id; /* Of the multipart upload, once there is one. */
    uint32_t part_count;
    weir_buf parts; /* The XML that completes it. */
    char name[];
} s3_upload;

static weir_s3_call call_on(const s3_storage *storage, const char *method, const char *name) {
    return (weir_s3_call){.method = method, .prefix = storage->prefix, .name = name};
}

static weir_status abort_multipart(s3_storage *storage, const char *prefix, const char *name, const char *id,
                                   weir_error *err) {
    weir_s3_call call = {.method = "DELETE", .prefix = prefix, .name = name, .query = {{"uploadId", id}}};
    weir_status status = weir_s3_perform(&storage->client, &call, err);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status begin_multipart(s3_upload *upload, weir_error *err) {
    weir_s3_call call = call_on(upload->storage, "POST", upload->name);
    call.query[0] = (weir_setting){"uploads", ""};
    call.headers[0] = upload->mark_header;
    weir_status status = weir_s3_send(&upload->storage->client, &call, err);
    if (status == WEIR_OK) upload->id = strdup(weir_document_text(&call.answer, "UploadId"));
    weir_s3_call_destroy(&call);
    weir_buf_printf(&upload->parts, "<CompleteMultipartUpload>");
    return status == WEIR_OK && upload->id == NULL ? weir_out_of_memory(err) : status;
}

/* An upload vanishes when another writer's claim aborts it, or a rule of the bucket does. */
static weir_status explain_lost_upload(s3_upload *upload, weir_error *err) {
    weir_error fenced;
    if (weir_fence_check(&upload->storage->fence, &upload->storage->base, &fenced) == WEIR_REFUSED)
        *err = fenced;
    else
        err->status = WEIR_IO;
    return err->status;
}

static weir_status send_part(s3_upload *upload, weir_error *err) {
    weir_status status = upload->id == NULL ? begin_multipart(upload, err) : WEIR_OK;
    if (status != WEIR_OK) return status;
    char number[16];
    snprintf(number, sizeof number, "%" PRIu32, ++upload->part_count);
    weir_s3_call call = call_on(upload->storage, "PUT", upload->name);
    call.query[0] = (weir_setting){"partNumber", number};
    call.query[1] = (weir_setting){"uploadId", upload->id};
    call.body = weir_buf_bytes(&upload->unsent);
    call.wanted_header = "ETag";
    status = weir_s3_send(&upload->storage->client, &call, err);
    if (status == WEIR_OK)
        weir_buf_printf(&upload->parts, "<Part><PartNumber>%s</PartNumber><ETag>%s</ETag></Part>", number,
                        (const char *)call.reply.header.data);
    weir_s3_call_destroy(&call);
    upload->unsent.size = 0;
    return status == WEIR_NOT_FOUND ? explain_lost_upload(upload, err) : status;
}

static weir_status upload_write(weir_upload *base, weir_bytes bytes, weir_error *err) {
    s3_upload *upload = (s3_upload *)base;
    for (weir_reader rest = weir_reader_of(bytes); rest.left > 0;) {
        /* One byte short, so that the buffer does not double for the sake of its spare byte. */
        size_t room = ((size_t)FIRST_PART_BYTES << upload->part_count / PARTS_PER_DOUBLING) - 1 - upload->unsent.size;
        weir_bytes piece = weir_take(&rest, WEIR_MIN(room, rest.left));
        weir_buf_append(&upload->unsent, piece.data, piece.size);
        if (upload->unsent.failed) return weir_out_of_memory(err);
        weir_status status = rest.left > 0 ? send_part(upload, err) : WEIR_OK;
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static void upload_abandon(weir_upload *base) {
    s3_upload *upload = (s3_upload *)base;
    weir_error ignored; /* The next claim aborts what is left. */
    if (upload->id != NULL)
        (void)abort_multipart(upload->storage, upload->storage->prefix, upload->name, upload->id, &ignored);
    free(upload->id);
    weir_buf_destroy(&upload->unsent);
    weir_buf_destroy(&upload->parts);
    free(upload);
}

/* WEIR_OK if the object is this upload's, WEIR_EXISTS if it is another's, and WEIR_NOT_FOUND if there is none. */
static weir_status look_for_own_object(s3_upload *upload, weir_error *err) {
    weir_s3_call call = call_on(upload->storage, "HEAD", upload->name);
    call.wanted_header = MARK_HEADER;
    weir_status status = weir_s3_send(&upload->storage->client, &call, err);
    if (status == WEIR_OK && strcmp((const char *)call.reply.header.data, upload->mark.text) != 0) status = WEIR_EXISTS;
    weir_s3_call_destroy(&call);
    return status;
}

static weir_status publish(s3_upload *upload, weir_error *err) {
    weir_s3_call call = call_on(upload->storage, upload->id != NULL ? "POST" : "PUT", upload->name);
    call.headers[0] = NEW_KEY_ONLY;
    if (upload->id != NULL) {
        weir_buf_printf(&upload->parts, "</CompleteMultipartUpload>");
        if (upload->parts.failed) return weir_out_of_memory(err);
        call.query[0] = (weir_setting){"uploadId", upload->id};
        call.body = weir_buf_bytes(&upload->parts);
    } else {
        call.headers[1] = upload->mark_header;
        call.body = weir_buf_bytes(&upload->unsent);
    }
    weir_status status = weir_s3_perform(&upload->storage->client, &call, err);
    if (status == WEIR_EXISTS || status == WEIR_NOT_FOUND) status = look_for_own_object(upload, err);
    if (status == WEIR_NOT_FOUND) return explain_lost_upload(upload, err);
    if (status == WEIR_EXISTS)
        return weir_fail(err, status, "%s/%s exists already", upload->storage->base.location, upload->name);
    return status;
}

static weir_status upload_finish(weir_upload *base, weir_error *err) {
    s3_upload *upload = (s3_upload *)base;
    s3_storage *storage = upload->storage;
    weir_status status = upload->id != NULL ? send_part(upload, err) : WEIR_OK;
    if (status == WEIR_OK) status = weir_fence_check(&storage->fence, &storage->base, err);
    if (status == WEIR_OK) status = publish(upload, err);
    if (status == WEIR_OK) {
        free(upload->id);
        upload->id = NULL;
        status = weir_fence_check(&storage->fence, &storage->base, err);
    }
    upload_abandon(base);
    return status;
}

static weir_status s3_create(weir_storage *base, const char *name, weir_upload **out, weir_error *err) {
    size_t name_size = strlen(name) + 1;
    s3_upload *upload = calloc(1, sizeof *upload + name_size);
    if (upload == NULL) return weir_out_of_memory(err);
    upload->base = (weir_upload){upload_write, upload_finish, upload_abandon};
    upload->storage = (s3_storage *)base;
    upload->mark = weir_token_new();
    snprintf(upload->mark_header, sizeof upload->mark_header, MARK_HEADER ": %s", upload->mark.text);
    memcpy(upload->name, name, name_size);
    *out = &upload->base;
    return WEIR_OK;
}

static weir_status s3_read(weir_storage *base, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                           weir_error *err) {
    s3_storage *storage = (s3_storage *)base;
    char range[64];
    int length = snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-", offset);
    if (size < (uint64_t)INT64_MAX - offset)
        snprintf(range + length, sizeof range - (size_t)length, "%" PRIu64, offset + WEIR_MAX(size, 1) - 1);
    weir_s3_call call = call_on(storage, "GET", name);
    call.headers[0] = range;
    call.reply.data = out;
    size_t start = out->size;
    weir_status status = weir_s3_perform(&storage->client, &call, err);
    if (status == WEIR_OK && call.reply.code == 200 && offset > 0 && out->size > start)
        return weir_fail(err, WEIR_REFUSED, "the server of %s/%s ignores ranges, which Weir needs", base->location,
                         name);
    out->size = start + WEIR_MIN(size, out->size - start);
    return status;
}

/* Gives the last key of the page in `*last`. */
static weir_status visit_page(const s3_storage *storage, const weir_document *page, weir_file_visitor *visit,
                              void *context, const char **last, weir_error *err) {
    weir_status status = WEIR_OK;
    weir_file_info file = {0};
    for (size_t i = 0; i < page->elements.count && status == WEIR_OK; i++) {
        const weir_element *element = &page->elements.items[i];
        if (strcmp(element->name, "Key") == 0) {
            *last = element->text;
        } else if (strcmp(element->name, "Size") == 0) {
            file.size = strtoull(element->text, NULL, 10);
        } else if (strcmp(element->name, "LastModified") == 0) {
            status = weir_value_parse(WEIR_TYPE(time), weir_text(element->text), &file.modified, err);
            if (status != WEIR_OK) status = err->status = WEIR_IO;
        } else if (strcmp(element->name, "Contents") == 0 && weir_starts_with(*last, storage->prefix)) {
            file.name = *last + strlen(storage->prefix);
            const char *leaf = weir_last_part(file.name); /* Empty for the object that stands for a folder. */
            if (*leaf != '\0' && !weir_starts_with(leaf, WEIR_PRIVATE_PREFIX)) status = visit(context, &file, err);
        }
    }
    return status;
}

static weir_status s3_list(weir_storage *base, const char *prefix, weir_file_visitor *visit, void *context,
                           weir_error *err) {
    s3_storage *storage = (s3_storage *)base;
    weir_arena arena = {0};
    const char *key_prefix = weir_arena_printf(&arena, "%s%s", storage->prefix, prefix);
    const char *after = NULL;
    weir_status status = key_prefix != NULL ? WEIR_OK : weir_out_of_memory(err);
    for (bool more = true; more && status == WEIR_OK;) {
        weir_s3_call call = {.method = "GET",
                             .query = {{"list-type", "2"}, {"prefix", key_prefix}, {"start-after", after}}};
        const char *last = "";
        status = weir_s3_send(&storage->client, &call, err);
        if (status == WEIR_OK) status = visit_page(storage, &call.answer, visit, context, &last, err);
        const char *truncated = weir_document_text(&call.answer, "IsTruncated");
        more = strcmp(truncated, "false") != 0;
        /* A listing that ends early would pass for a directory with no checkpoint. */
        if (status == WEIR_OK && more && (*last == '\0' || (after != NULL && strcmp(last, after) == 0)))
            status = weir_fail(err, WEIR_IO, "the listing of %s came incomplete", base->location);
        after = weir_arena_text(&arena, weir_text(last));
        if (status == WEIR_OK && after == NULL) status = weir_out_of_memory(err);
        weir_s3_call_destroy(&call);
    }
    weir_arena_destroy(&arena);
    return status;
}

static weir_status s3_remove(weir_storage *base, const char *name, weir_error *err) {
    s3_storage *storage = (s3_storage *)base;
    weir_s3_call call = call_on(storage, "DELETE", name);
    weir_status status = weir_fence_check(&storage->fence, base, err);
    if (status == WEIR_OK) status = weir_s3_perform(&storage->client, &call, err);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

/* One page holds 1,000, far more than a crash leaves. */
static weir_status abort_unfinished_uploads(s3_storage *storage, weir_error *err) {
    weir_s3_call call = {.method = "GET", .query = {{"prefix", storage->prefix}, {"uploads", ""}}};
    weir_status status = weir_s3_send(&storage->client, &call, err);
    const char *key = "";
    const char *id = "";
    for (size_t i = 0; i < call.answer.elements.count && status == WEIR_OK; i++) {
        const weir_element *element = &call.answer.elements.items[i];
        if (strcmp(element->name, "Key") == 0) key = element->text;
        if (strcmp(element->name, "UploadId") == 0) id = element->text;
        if (strcmp(element->name, "Upload") == 0 && *id != '\0' && weir_starts_with(key, storage->prefix))
            status = abort_multipart(storage, "", key, id, err);
    }
    weir_s3_call_destroy(&call);
    /* Many policies do not allow this. The parts are invisible, and a lifecycle rule can remove them. */
    return status == WEIR_REFUSED ? WEIR_OK : status;
}

static weir_status s3_claim(weir_storage *base, weir_error *err) {
    s3_storage *storage = (s3_storage *)base;
    weir_s3_call call = call_on(storage, "PUT", WEIR_WRITER_FILE);
    call.body = weir_fence_raise(&storage->fence);
    weir_status status = weir_s3_perform(&storage->client, &call, err);
    return status != WEIR_OK ? status : abort_unfinished_uploads(storage, err);
}

static void s3_free(weir_storage *base) {
    weir_s3_client_destroy(&((s3_storage *)base)->client);
    free(base);
}

weir_status weir_s3_storage_open(const weir_uri *uri, weir_settings settings, weir_storage **out, weir_error *err) {
    static const weir_storage_ops ops = {s3_create, s3_read, s3_list, s3_remove, s3_claim, s3_free};
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    if (uri->authority.size == 0 || strspn(uri->authority.data, allowed) < uri->authority.size)
        return weir_fail(err, WEIR_USAGE,
                         "write an S3 location as s3://BUCKET/PATH; the server goes in "
                         "-D s3.endpoint=URL, and credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    s3_storage *storage = calloc(1, sizeof *storage);
    if (storage == NULL) return weir_out_of_memory(err);
    weir_status status = weir_s3_client_init(&storage->client, uri->authority, settings, err);
    weir_arena *arena = &storage->client.arena;
    const char *slash = uri->path.size != 0 ? "/" : "";
    storage->base.ops = &ops;
    storage->base.location = weir_arena_printf(arena, "s3://%.*s%s%.*s", WEIR_STRING_ARGS(uri->authority), slash,
                                               WEIR_STRING_ARGS(uri->path));
    storage->prefix = weir_arena_printf(arena, "%.*s%s", WEIR_STRING_ARGS(uri->path), slash);
    if (status == WEIR_OK && (storage->base.location == NULL || storage->prefix == NULL))
        status = weir_out_of_memory(err);
    if (status == WEIR_OK)
        *out = &storage->base;
    else
        s3_free(&storage->base);
    return status;
}
