#include "connectors/kafka/decode.h"

#include <inttypes.h>

#include "base/error.h"
#include "formats/utf8.h"
#include "record/text.h"
#include "state/call.h"

#define COLUMN_PREFIX "kafka:"
#define HEADER_PREFIX "header:"

/* The body is the value as the record's ordinary fields. */
typedef enum origin { BODY, VALUE, KEY, TIMESTAMP, PARTITION, OFFSET, HEADER } origin;

/* What one part of a message fills. */
typedef struct weir_message_part {
    origin from;
    const char *name; /* "key", or a header's own. */
    const weir_type *type;
    size_t offset;
    bool optional;
    const weir_input_format *format; /* NULL if the bytes are taken as they are, or as one value's text. */
} message_part;

typedef struct placed_message {
    int64_t partition;
    int64_t offset;
    weir_message message;
} placed_message;

WEIR_INSTANCE(decoding, weir_decoder);

/* Choosing the parts */

static bool is_text(const weir_type *type) {
    return type->kind == WEIR_KIND_STRING || type->kind == WEIR_KIND_BYTES;
}

static bool names_field(const char *name, const weir_endpoint *endpoint, const char *field) {
    size_t size = strlen(endpoint->name);
    bool qualified = strncmp(name, endpoint->name, size) == 0 && name[size] == '.';
    return strcmp(qualified ? name + size + 1 : name, field) == 0;
}

/* What follows "kafka:" in the field's column, or NULL. */
static const char *part_named_for(const weir_endpoint *endpoint, const weir_field *field) {
    weir_settings columns = endpoint->options->format.columns;
    const char *column = field->column;
    for (size_t i = 0; i < columns.count; i++)
        if (names_field(columns.items[i].name, endpoint, field->name)) column = columns.items[i].value;
    return column != NULL && strncmp(column, COLUMN_PREFIX, strlen(COLUMN_PREFIX)) == 0 ? column + strlen(COLUMN_PREFIX)
                                                                                        : NULL;
}

static weir_status find_origin(message_part *part, const char *name, weir_error *err) {
    static const char *const names[] = {[VALUE] = "value", "key", "timestamp", "partition", "offset"};
    part->name = name;
    for (part->from = VALUE; part->from < HEADER; part->from++)
        if (strcmp(name, names[part->from]) == 0) return WEIR_OK;
    part->name += strlen(HEADER_PREFIX);
    if (strncmp(name, HEADER_PREFIX, strlen(HEADER_PREFIX)) == 0) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE,
                     "a message has no part 'kafka:%s'; there are kafka:key, kafka:value, kafka:timestamp, "
                     "kafka:partition, kafka:offset and kafka:header:NAME",
                     name);
}

/* A format's options, without the --column entries that are taken care of here. */
static const weir_format_options *options_for(const weir_convention *convention, origin from, weir_arena *arena) {
    weir_settings all = convention->options.columns;
    weir_format_options *options = weir_arena_copy(arena, &convention->options, sizeof *options);
    weir_setting *columns = weir_arena_zeroed(arena, all.count + 1, sizeof *columns);
    if (options == NULL || columns == NULL) return NULL;
    options->columns = (weir_settings){columns, 0};
    for (size_t i = 0; from == BODY && i < all.count; i++)
        if (strncmp(all.items[i].value, COLUMN_PREFIX, strlen(COLUMN_PREFIX)) != 0)
            columns[options->columns.count++] = all.items[i];
    return options;
}

static weir_status add_part(weir_message_reader *reader, message_part part, weir_arena *arena, weir_error *err) {
    const weir_topic *topic = &reader->topic;
    part.optional = part.type->kind == WEIR_KIND_OPTIONAL;
    if (part.optional) part.type = part.type->inner;
    weir_kind kind = part.type->kind;
    bool is_number = part.from >= TIMESTAMP && part.from <= OFFSET;
    if (is_number && kind != WEIR_KIND_INT64 && kind != WEIR_KIND_TIME &&
        (kind != WEIR_KIND_INT32 || part.from != PARTITION))
        return weir_fail(err, WEIR_USAGE, "kafka:%s needs a field of type %s", part.name,
                         part.from == TIMESTAMP ? "time" : "int64");
    if (part.from <= VALUE && topic->is_raw && !is_text(part.type))
        return weir_fail(err, WEIR_USAGE,
                         "the raw values of %s need a string or bytes field; name it with --column FIELD=kafka:value",
                         topic->identity);
    weir_status status = WEIR_OK;
    if (kind == WEIR_KIND_RECORD || (part.from == VALUE && topic->format != WEIR_FORMAT_AUTO)) {
        const weir_format_options *options = options_for(reader->convention, part.from, arena);
        status = options != NULL
                     ? weir_input_format_new(options, topic->endpoint->name, part.type, arena, &part.format, err)
                     : weir_out_of_memory(err);
    }
    reader->needs_headers |= part.from == HEADER;
    reader->parts[reader->part_count++] = part;
    return status;
}

static weir_status add_fields(weir_message_reader *reader, const weir_type *type, weir_arena *arena, weir_error *err) {
    const weir_endpoint *endpoint = reader->topic.endpoint;
    weir_type *body = weir_arena_copy(arena, type, sizeof *type);
    weir_field *ordinary = weir_arena_zeroed(arena, type->field_count, sizeof *ordinary);
    if (body == NULL || ordinary == NULL) return weir_out_of_memory(err);
    body->fields = ordinary;
    body->field_count = 0;
    for (size_t i = 0; i < type->field_count; i++)
        if (part_named_for(endpoint, &type->fields[i]) == NULL) ordinary[body->field_count++] = type->fields[i];
    /* First, since a format clears the whole record. */
    weir_status status =
        body->field_count != 0 ? add_part(reader, (message_part){BODY, "value", .type = body}, arena, err) : WEIR_OK;
    for (const weir_field *field = type->fields; status == WEIR_OK && field != type->fields + type->field_count;
         field++) {
        const char *name = part_named_for(endpoint, field);
        if (name == NULL) continue;
        message_part part = {.type = field->type, .offset = field->offset};
        status = find_origin(&part, name, err);
        if (status == WEIR_OK) status = add_part(reader, part, arena, err);
    }
    return status;
}

/* Decoding */

static weir_bytes find_header(weir_bytes headers, const char *wanted) {
    weir_bytes last = {NULL, 0};
    for (weir_reader rest = weir_reader_of(headers); rest.left > 0;) {
        weir_string name = weir_bytes_string(weir_take_sized(&rest));
        weir_bytes value = weir_take_nullable(&rest);
        if (weir_string_is(name, wanted)) last = value;
    }
    return last;
}

static weir_status read_absent(const message_part *part, void *field, weir_error *err) {
    bool may_be = part->optional || part->from == BODY;
    for (size_t i = 0; part->from == BODY && i < part->type->field_count; i++)
        may_be &= part->type->fields[i].type->kind == WEIR_KIND_OPTIONAL;
    if (may_be) {
        memset(field, 0, part->type->size + part->optional);
        return WEIR_OK;
    }
    if (part->from <= VALUE)
        return weir_fail(err, WEIR_BAD_RECORD,
                         "it is a tombstone, with no value; to read those, make the value's fields optional");
    return weir_fail(err, WEIR_BAD_RECORD, "it has no %s%s; make the field optional to allow that",
                     part->from == HEADER ? "header " : "", part->name);
}

static weir_status read_bytes(weir_context *ctx, const weir_topic *topic, const message_part *part, weir_bytes bytes,
                              void *field, weir_error *err) {
    weir_status status;
    if (part->format != NULL)
        status = weir_format_decode_one(part->format, part->from <= VALUE ? topic->format : WEIR_FORMAT_AUTO,
                                        weir_instance(ctx, decoding), bytes, weir_call_of(ctx)->scratch, field, err);
    else if (part->type->kind != WEIR_KIND_BYTES && !weir_is_utf8((const char *)bytes.data, bytes.size))
        status = weir_fail(err, WEIR_BAD_RECORD, "this is not UTF-8 text; read it into a bytes field");
    else
        status = weir_value_parse(part->type, weir_bytes_string(bytes), field, err);
    if (status == WEIR_OK || part->from <= VALUE) return status;
    return weir_error_prefix(err, "in its %s%s", part->from == HEADER ? "header " : "", part->name);
}

static weir_status read_part(weir_context *ctx, const weir_topic *topic, const message_part *part,
                             const placed_message *placed, uint8_t *record, weir_error *err) {
    const weir_message *message = &placed->message;
    uint8_t *field = record + part->offset;
    if (part->optional) field[part->type->size] = true;
    if (part->from >= TIMESTAMP && part->from <= OFFSET) {
        int64_t number = part->from == TIMESTAMP ? message->timestamp
                         : part->from == OFFSET  ? placed->offset
                                                 : placed->partition;
        memcpy(field, &number, part->type->size);
        return number != -1 ? WEIR_OK : read_absent(part, field, err);
    }
    weir_bytes bytes = part->from <= VALUE ? message->value
                       : part->from == KEY ? message->key
                                           : find_header(message->headers, part->name);
    return bytes.data != NULL ? read_bytes(ctx, topic, part, bytes, field, err) : read_absent(part, field, err);
}

static weir_reader open_chunk(weir_context *ctx, weir_bytes chunk, placed_message *placed) {
    weir_reader rest = weir_reader_of(chunk);
    if (weir_take_u8(&rest) != WEIR_MESSAGE_FORMAT) {
        weir_fail_job(ctx, WEIR_CORRUPT,
                      "the checkpoint holds Kafka messages in a form that this version does not know");
        rest.left = 0;
    }
    placed->partition = weir_take_u32(&rest);
    return rest;
}

static bool next_message(weir_reader *rest, placed_message *placed) {
    placed->offset = (int64_t)weir_take_u64(rest);
    placed->message = weir_take_message(rest);
    return !rest->failed;
}

static void decode(weir_context *ctx, weir_bytes chunk, weir_records *records) {
    const weir_message_reader *reader = weir_config(ctx);
    placed_message placed;
    weir_error err;
    for (weir_reader rest = open_chunk(ctx, chunk, &placed); next_message(&rest, &placed);) {
        uint8_t *record = weir_records_add(records, 1);
        if (record == NULL) return;
        weir_status status = WEIR_OK;
        for (size_t i = 0; status == WEIR_OK && i < reader->part_count; i++)
            status = read_part(ctx, &reader->topic, &reader->parts[i], &placed, record, &err);
        if (status == WEIR_BAD_RECORD)
            weir_records_reject(records, "%s", err.message);
        else if (status != WEIR_OK)
            weir_fail_job(ctx, status, "%s", err.message);
    }
    weir_convention_check(reader->convention, ctx, weir_text(reader->topic.identity));
}

static void locate(weir_context *ctx, weir_bytes chunk, size_t number, weir_buf *place, weir_buf *text) {
    const weir_message_reader *reader = weir_config(ctx);
    placed_message placed;
    weir_reader rest = open_chunk(ctx, chunk, &placed);
    for (size_t i = 0; i <= number; i++) next_message(&rest, &placed);
    weir_buf_printf(place, "%s, partition %" PRId64 ", offset %" PRId64, reader->topic.identity, placed.partition,
                    placed.offset);
    if (placed.message.value.size != 0) weir_append_as_utf8(weir_bytes_string(placed.message.value), text);
}

static void close_decoder(weir_context *ctx) {
    weir_decoder_destroy(weir_instance(ctx, decoding));
}

weir_status weir_message_reader_init(weir_message_reader *reader, weir_arena *arena, weir_source *source,
                                     weir_error *err) {
    const weir_type *type = source->type = reader->topic.endpoint->type;
    source->decode = decode;
    source->locate = locate;
    source->decoder = decoding;
    source->close_decoder = close_decoder;
    if (reader->topic.format == WEIR_FORMAT_AUTO && !reader->topic.is_raw)
        reader->topic.format = reader->topic.endpoint->options->format.input;
    reader->parts = weir_arena_zeroed(arena, type->field_count + 1, sizeof *reader->parts);
    reader->convention = weir_convention_new(reader->topic.endpoint, arena);
    if (reader->parts == NULL || reader->convention == NULL) return weir_out_of_memory(err);
    if (type->kind == WEIR_KIND_RECORD) return add_fields(reader, type, arena, err);
    return add_part(reader, (message_part){VALUE, "value", .type = type}, arena, err);
}
