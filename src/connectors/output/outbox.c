#include "connectors/output/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "snapshot/envelope.h"
#include "storage/backends.h"
#include "storage/disk.h"

#define PART_PREFIX "part-"
#define PIECE_PREFIX "piece-"
#define RECEIPT_PREFIX "receipt-"
#define DIGITS "0123456789"

enum { CHECKPOINT_DIGITS = 10, SUBTASK_DIGITS = 3 };

static const weir_envelope receipt_envelope = {"WEIRRCPT", 1};

weir_status weir_outbox_init(weir_outbox *box, const char *location, const char *extension, int64_t lane,
                             weir_settings settings, weir_error *err) {
    *box = (weir_outbox){.location = location, .extension = extension, .lane = lane};
    bool is_file = *extension == '\0';
    const char *last = weir_last_part(location);
    const char *staging = is_file
                              ? weir_arena_printf(&box->arena, "%.*s.%s.weir", (int)(last - location), location, last)
                              : weir_arena_printf(&box->arena, "%s/.weir", location);
    if (staging != NULL && lane != WEIR_COMMON_LANE)
        staging = weir_arena_printf(&box->arena, "%s.%" PRId64, staging, lane);
    if (staging == NULL) return weir_out_of_memory(err);
    weir_status status = weir_storage_open(staging, settings, &box->staging, err);
    return status == WEIR_OK && !is_file ? weir_storage_open(location, settings, &box->parts, err) : status;
}

void weir_outbox_destroy(weir_outbox *box) {
    weir_storage_free(box->staging);
    weir_storage_free(box->parts);
    weir_arena_destroy(&box->arena);
    *box = (weir_outbox){0};
}

weir_status weir_outbox_claim(const weir_outbox *box, weir_error *err) {
    bool has_all_parts = box->parts != NULL && box->lane == WEIR_COMMON_LANE;
    weir_status status = has_all_parts ? box->parts->ops->claim(box->parts, err) : WEIR_OK;
    return status == WEIR_OK ? box->staging->ops->claim(box->staging, err) : status;
}

void weir_inventory_destroy(weir_inventory *inventory) {
    weir_name_set_destroy(&inventory->names);
    free(inventory->sizes.items);
}

static weir_status add_to_inventory(void *context, const weir_file_info *file, weir_error *err) {
    weir_inventory *inventory = context;
    if (strchr(file->name, '/') != NULL) return WEIR_OK;
    size_t number = weir_name_set_add(&inventory->names, file->name);
    if (number < inventory->sizes.count) return WEIR_OK;
    return number != WEIR_NO_NAME && weir_vector_push(&inventory->sizes, file->size) ? WEIR_OK
                                                                                     : weir_out_of_memory(err);
}

weir_status weir_outbox_staged(const weir_outbox *box, weir_inventory *out, weir_error *err) {
    return box->staging->ops->list(box->staging, "", add_to_inventory, out, err);
}

weir_status weir_outbox_parts(const weir_outbox *box, weir_inventory *out, weir_error *err) {
    return box->parts->ops->list(box->parts, PART_PREFIX, add_to_inventory, out, err);
}

weir_status weir_outbox_file_size(const weir_outbox *box, uint64_t *size, weir_error *err) {
    struct stat info = {0};
    if (stat(box->location, &info) != 0 && errno != ENOENT)
        return weir_fail_errno(err, errno, "cannot use %s", box->location);
    *size = (uint64_t)info.st_size;
    return WEIR_OK;
}

static weir_file_name receipt_name(uint64_t number) {
    weir_file_name name;
    snprintf(name.text, sizeof name.text, RECEIPT_PREFIX "%" PRIu64, number);
    return name;
}

static weir_status note_receipt(void *context, const weir_file_info *file, WEIR_UNUSED weir_error *err) {
    uint64_t *latest = context;
    uint64_t number = strtoull(file->name + strlen(RECEIPT_PREFIX), NULL, 10);
    *latest = WEIR_MAX(*latest, number);
    return WEIR_OK;
}

static weir_status decode_receipt(weir_outbox *box, weir_bytes bytes, weir_error *err) {
    weir_reader body;
    weir_status status = weir_envelope_open(&receipt_envelope, bytes, &body, err);
    if (status != WEIR_OK) return status;
    weir_receipt *receipt = &box->receipt;
    receipt->lineage = weir_take_text(&body, &box->arena);
    receipt->job_name = weir_take_text(&body, &box->arena);
    receipt->checkpoint_location = weir_take_text(&body, &box->arena);
    receipt->settled = weir_take_varint(&body);
    receipt->through = weir_take_varint(&body);
    receipt->run = weir_take_u64(&body);
    receipt->total = weir_take_varint(&body);
    receipt->joined = weir_take_u8(&body) != 0;
    receipt->start = weir_take_varint(&body);
    receipt->end = weir_take_varint(&body);
    receipt->header_size = weir_take_varint(&body);
    bool whole = !body.failed && receipt->lineage != NULL && receipt->job_name != NULL;
    return whole ? WEIR_OK : weir_fail(err, WEIR_CORRUPT, "it is cut short");
}

weir_status weir_outbox_read_receipt(weir_outbox *box, weir_error *err) {
    box->receipt = (weir_receipt){0};
    box->receipt_number = 0;
    weir_status status = box->staging->ops->list(box->staging, RECEIPT_PREFIX, note_receipt, &box->receipt_number, err);
    if (status != WEIR_OK || box->receipt_number == 0) return status;
    weir_file_name name = receipt_name(box->receipt_number);
    weir_buf bytes = {0};
    status = weir_storage_get(box->staging, name.text, &bytes, err);
    if (status == WEIR_OK && decode_receipt(box, weir_buf_bytes(&bytes), err) != WEIR_OK)
        status = weir_error_prefix(err, "%s", weir_path_in(box->staging, name.text).text);
    weir_buf_destroy(&bytes);
    return status;
}

weir_status weir_outbox_write_receipt(weir_outbox *box, weir_receipt receipt, weir_error *err) {
    weir_buf bytes = {0};
    size_t start = weir_envelope_begin(&receipt_envelope, &bytes);
    weir_put_text(&bytes, receipt.lineage);
    weir_put_text(&bytes, receipt.job_name);
    weir_put_text(&bytes, receipt.checkpoint_location);
    weir_put_varint(&bytes, receipt.settled);
    weir_put_varint(&bytes, receipt.through);
    weir_put_u64(&bytes, receipt.run);
    weir_put_varint(&bytes, receipt.total);
    weir_put_u8(&bytes, receipt.joined);
    weir_put_varint(&bytes, receipt.start);
    weir_put_varint(&bytes, receipt.end);
    weir_put_varint(&bytes, receipt.header_size);
    weir_envelope_end(start, &bytes);
    uint64_t previous = box->receipt_number;
    weir_status status =
        bytes.failed ? weir_out_of_memory(err)
                     : weir_storage_put(box->staging, receipt_name(previous + 1).text, weir_buf_bytes(&bytes), err);
    weir_buf_destroy(&bytes);
    if (status != WEIR_OK) return status;
    box->receipt = receipt;
    box->receipt_number++;
    return previous != 0 ? weir_outbox_unstage(box, receipt_name(previous).text, err) : WEIR_OK;
}

weir_status weir_outbox_unstage(const weir_outbox *box, const char *name, weir_error *err) {
    if (box->staging->directory != NULL) return weir_disk_remove(weir_path_in(box->staging, name).text, err);
    return box->staging->ops->remove(box->staging, name, err);
}

weir_status weir_outbox_sweep(const weir_outbox *box, weir_error *err) {
    weir_inventory staged = {0};
    weir_status status = weir_outbox_staged(box, &staged, err);
    weir_file_name receipt = receipt_name(box->receipt_number);
    for (size_t i = 0; i < staged.sizes.count && status == WEIR_OK; i++) {
        const char *name = staged.names.names.items[i];
        if (weir_is_piece_name(name) || (weir_starts_with(name, RECEIPT_PREFIX) && strcmp(name, receipt.text) != 0))
            status = weir_outbox_unstage(box, name, err);
    }
    weir_inventory_destroy(&staged);
    return status;
}

weir_file_name weir_path_in(const weir_storage *storage, const char *name) {
    weir_file_name path;
    /* What this cuts short is still past PATH_MAX, so the system refuses it. */
    if (snprintf(path.text, sizeof path.text, "%s/%s", storage->location, name) < 0) path.text[0] = '\0';
    return path;
}

weir_file_name weir_piece_name(const weir_piece *piece) {
    weir_file_name name;
    snprintf(name.text, sizeof name.text, PIECE_PREFIX "%016" PRIx64 "-%" PRId64 "-%" PRId64, (uint64_t)piece->run,
             piece->subtask, piece->number);
    return name;
}

bool weir_is_piece_name(const char *name) {
    return weir_starts_with(name, PIECE_PREFIX);
}

weir_file_name weir_part_name(const weir_outbox *box, uint64_t checkpoint, uint64_t subtask) {
    weir_file_name name;
    snprintf(name.text, sizeof name.text, PART_PREFIX "%0*" PRIu64 "-%0*" PRIu64 ".%s", CHECKPOINT_DIGITS, checkpoint,
             SUBTASK_DIGITS, subtask, box->extension);
    return name;
}

uint64_t weir_part_checkpoint(const char *name) {
    if (!weir_starts_with(name, PART_PREFIX)) return 0;
    const char *checkpoint = name + strlen(PART_PREFIX);
    if (strspn(checkpoint, DIGITS) != CHECKPOINT_DIGITS || checkpoint[CHECKPOINT_DIGITS] != '-') return 0;
    const char *subtask = checkpoint + CHECKPOINT_DIGITS + 1;
    if (strspn(subtask, DIGITS) != SUBTASK_DIGITS || subtask[SUBTASK_DIGITS] != '.') return 0;
    return strtoull(checkpoint, NULL, 10);
}

bool weir_is_staged(const weir_inventory *staged, const weir_piece *piece) {
    size_t number = weir_name_set_find(&staged->names, weir_piece_name(piece).text);
    return number != WEIR_NO_NAME && staged->sizes.items[number] == (uint64_t)piece->size;
}
