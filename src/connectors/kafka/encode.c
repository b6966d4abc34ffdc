#include "connectors/kafka/encode.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/nearest.h"
#include "record/text.h"

#define HEADER_OPTION "header."

enum {
    DEFAULT_MESSAGE_BYTES_MAX = 1000000,
    FRAMING_BYTES = 128, /* What Kafka adds to a record, at most, and to each header. */
};

/* Choosing the fields */

static const weir_field *field_named(const weir_type *type, const char *name, weir_nearest *nearest) {
    for (size_t i = 0; name != NULL && i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, name) == 0) return &type->fields[i];
        if (nearest != NULL) weir_nearest_offer(nearest, type->fields[i].name);
    }
    return NULL;
}

/* `name` is NULL for the whole record. With WEIR_FORMAT_AUTO, only a record gets a format, which is JSON. */
static weir_status choose_field(const weir_topic *topic, const char *name, weir_format_kind kind, weir_arena *arena,
                                weir_message_field *chosen, weir_error *err) {
    const weir_endpoint *endpoint = topic->endpoint;
    weir_nearest nearest = {.wanted = name};
    const weir_field *field = field_named(endpoint->type, name, &nearest);
    if (name != NULL && field == NULL)
        return weir_fail(err, WEIR_USAGE, "the records for %s have no field '%s'; the nearest is '%s'", topic->identity,
                         name, nearest.best ?: "");
    chosen->type = field != NULL ? field->type : endpoint->type;
    chosen->offset = field != NULL ? field->offset : 0;
    chosen->optional = chosen->type->kind == WEIR_KIND_OPTIONAL;
    if (chosen->optional) chosen->type = chosen->type->inner;
    if (kind == WEIR_FORMAT_AUTO && chosen->type->kind != WEIR_KIND_RECORD) return WEIR_OK;
    return weir_output_format_new(&endpoint->options->format, kind != WEIR_FORMAT_AUTO ? kind : WEIR_FORMAT_JSONL,
                                  chosen->type, arena, &chosen->format, err);
}

static weir_status choose_value(weir_message_writer *writer, weir_arena *arena, weir_error *err) {
    const weir_topic *topic = &writer->topic;
    weir_format_kind kind =
        topic->format != WEIR_FORMAT_AUTO || topic->is_raw ? topic->format : topic->endpoint->options->format.output;
    weir_status status =
        choose_field(topic, weir_settings_find(topic->options, "value"), kind, arena, &writer->value, err);
    if (status != WEIR_OK || !topic->is_raw || writer->value.format == NULL) return status;
    return weir_fail(err, WEIR_USAGE,
                     "a raw value for %s is one string or bytes field; name it with the option value=FIELD",
                     topic->identity);
}

/* Kafka keeps order only within a partition, so the stream's own key is the natural one. */
static weir_status choose_key(weir_message_writer *writer, weir_arena *arena, weir_error *err) {
    const weir_endpoint *endpoint = writer->topic.endpoint;
    const char *name = weir_settings_find(writer->topic.options, "key");
    writer->spreads = name != NULL && strcmp(name, "none") == 0;
    if (name == NULL && field_named(endpoint->type, endpoint->key_field, NULL) != NULL) name = endpoint->key_field;
    return name == NULL || writer->spreads
               ? WEIR_OK
               : choose_field(&writer->topic, name, WEIR_FORMAT_AUTO, arena, &writer->key, err);
}

static weir_status choose_timestamp(weir_message_writer *writer, weir_arena *arena, weir_error *err) {
    const char *name = weir_settings_find(writer->topic.options, "timestamp");
    if (name == NULL) return WEIR_OK;
    weir_status status = choose_field(&writer->topic, name, WEIR_FORMAT_AUTO, arena, &writer->timestamp, err);
    if (status != WEIR_OK || writer->timestamp.type->kind == WEIR_KIND_TIME ||
        writer->timestamp.type->kind == WEIR_KIND_INT64)
        return status;
    return weir_fail(err, WEIR_USAGE, "the timestamp for %s must be a time or int64 field, and '%s' is neither",
                     writer->topic.identity, name);
}

weir_status weir_message_writer_init(weir_message_writer *writer, weir_arena *arena, weir_error *err) {
    weir_settings options = writer->topic.options;
    const char *limit = weir_settings_find(writer->topic.properties, "message.max.bytes");
    writer->size_max = limit != NULL ? strtoull(limit, NULL, 10) : DEFAULT_MESSAGE_BYTES_MAX;
    writer->headers = weir_arena_zeroed(arena, options.count + 1, sizeof *writer->headers);
    weir_status status = writer->headers != NULL ? choose_value(writer, arena, err) : weir_out_of_memory(err);
    if (status == WEIR_OK) status = choose_key(writer, arena, err);
    if (status == WEIR_OK) status = choose_timestamp(writer, arena, err);
    for (size_t i = 0; status == WEIR_OK && i < options.count; i++) {
        if (strncmp(options.items[i].name, HEADER_OPTION, strlen(HEADER_OPTION)) != 0) continue;
        weir_message_field *header = &writer->headers[writer->header_count++];
        header->header = options.items[i].name + strlen(HEADER_OPTION);
        status = choose_field(&writer->topic, options.items[i].value, WEIR_FORMAT_AUTO, arena, header, err);
    }
    return status;
}

/* Encoding */

static const void *value_in(const weir_message_field *field, const void *record) {
    const uint8_t *value = (const uint8_t *)record + field->offset;
    return field->type == NULL || (field->optional && !value[field->type->size]) ? NULL : value;
}

/* Fills in a varint for which one byte was left at `at`, and moves what follows if it needs more. */
static void patch_varint(weir_buf *out, size_t at, uint64_t value) {
    uint8_t bytes[WEIR_VARINT_MAX];
    size_t extra = (size_t)(weir_store_varint(bytes, value) - bytes) - 1;
    if (weir_buf_reserve(out, extra) == NULL || out->failed) return;
    if (extra != 0) memmove(out->data + at + 1 + extra, out->data + at + 1, out->size - at - 1);
    out->size += extra;
    for (size_t i = 0; i <= extra; i++) out->data[at + i] = bytes[i];
}

static void put_field(weir_context *ctx, const weir_message_field *field, const void *record, weir_buf *out) {
    const void *value = value_in(field, record);
    size_t at = out->size;
    weir_put_u8(out, 0);
    if (value == NULL) return;
    if (field->format != NULL) {
        const char *problem = weir_format_encode(field->format, value, out);
        if (problem != NULL)
            weir_reject(ctx, "%s", problem);
        else if (!out->failed)
            out->size--; /* A message needs no line feed. */
    } else if (field->type->kind == WEIR_KIND_STRING) {
        weir_buf_append(out, ((const weir_string *)value)->data, ((const weir_string *)value)->size);
    } else if (field->type->kind == WEIR_KIND_BYTES) {
        weir_buf_append(out, ((const weir_bytes *)value)->data, ((const weir_bytes *)value)->size);
    } else {
        weir_value_print(field->type, value, out);
    }
    patch_varint(out, at, out->size - at);
}

void weir_encode_message(weir_context *ctx, const void *record, weir_buf *out) {
    const weir_message_writer *writer = weir_config(ctx);
    size_t start = out->size;
    const weir_time *timestamp = value_in(&writer->timestamp, record);
    /* librdkafka would quietly put the present for 0. */
    if (timestamp != NULL && *timestamp <= 0) weir_reject(ctx, "its timestamp is not after 1970, which Kafka needs");
    weir_put_varint(out, timestamp != NULL ? (uint64_t)*timestamp + 1 : 0);
    put_field(ctx, &writer->key, record, out);
    put_field(ctx, &writer->value, record, out);
    size_t headers_at = out->size;
    weir_put_u8(out, 0);
    for (const weir_message_field *header = writer->headers; header != writer->headers + writer->header_count;
         header++) {
        if (value_in(header, record) == NULL) continue;
        weir_put_sized(out, weir_string_bytes(weir_text(header->header)));
        put_field(ctx, header, record, out);
    }
    if (writer->header_count != 0) patch_varint(out, headers_at, out->size - headers_at - 1);
    /* Once it was in a checkpoint, every restore would fail on it. */
    if (out->size - start + FRAMING_BYTES * (1 + writer->header_count) > writer->size_max)
        weir_reject(ctx,
                    "its message has %zu bytes, too many for %s. If the topic takes more than %zu, raise "
                    "kafka.message.max.bytes",
                    out->size - start, writer->topic.identity, writer->size_max);
}
