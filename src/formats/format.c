/* The calls of format.h that read, as far as they are the same for CSV and JSON Lines. */
#include "base/error.h"
#include "formats/csv.h"
#include "formats/json.h"

static weir_status check_is_text(weir_bytes bytes, weir_error *err) {
    if (bytes.size >= 4 && memcmp(bytes.data, "PK\3\4", 4) == 0)
        return weir_fail(err, WEIR_REFUSED, "this is a workbook or ZIP archive; save the sheet as CSV");
    if (bytes.size >= 2 && (bytes.data[0] == 0 || bytes.data[1] == 0 || bytes.data[0] >= 0xFE))
        return weir_fail(err, WEIR_REFUSED, "this is not UTF-8; pass the file's encoding, such as --encoding utf-16");
    return WEIR_OK;
}

/* The first line break decides. 0 if that takes more bytes. */
static uint8_t find_newline(weir_string text, bool at_end) {
    const char *end = text.data + text.size;
    const char *at = weir_string_trim(text).data;
    while (at < end && *at != '\r' && *at != '\n') at++;
    if (at == end) return at_end || text.size > WEIR_RECORD_TEXT_MAX ? '\n' : 0;
    while (at < end && *at == '\r') at++;
    if (at == end) return at_end || text.size > WEIR_RECORD_TEXT_MAX ? '\r' : 0;
    return *at == '\n' ? '\n' : '\r';
}

static bool starts_json_array(weir_string text) {
    weir_string inside = weir_string_trim((weir_string){text.data + 1, text.size - 1});
    return text.data[0] == '[' && (inside.size == 0 || inside.data[0] == '{');
}

static weir_status check_json_lines(const weir_layout *layout, weir_string text, weir_error *err) {
    if (starts_json_array(text))
        return weir_fail(err, WEIR_REFUSED,
                         "this is one JSON array, not JSON Lines; `jq -c '.[]'` puts each object on a line");
    if (weir_string_is(weir_string_trim(weir_take_record(layout, &text)), "{"))
        return weir_fail(err, WEIR_REFUSED,
                         "this JSON spreads an object over several lines; `jq -c .` puts each on one");
    return WEIR_OK;
}

weir_status weir_format_head(const weir_input_format *format, weir_format_kind kind, weir_bytes bytes, bool at_end,
                             weir_layout *layout, weir_cut *head, weir_error *err) {
    weir_status status = check_is_text(bytes, err);
    if (status != WEIR_OK) return status;
    weir_string text = weir_without_mark(weir_bytes_string(bytes));
    weir_string content = weir_string_trim(text);
    if (content.size == 0 && text.size > WEIR_RECORD_TEXT_MAX)
        return weir_fail(err, WEIR_REFUSED, "the first %d MB are blank; remove them", WEIR_RECORD_TEXT_MAX >> 20);
    uint8_t newline = content.size > 0 ? find_newline(text, at_end) : 0;
    size_t size = 0;
    if (newline == 0) {
        status = WEIR_NOT_FOUND;
    } else {
        if (kind == WEIR_FORMAT_AUTO)
            kind = content.data[0] == '{' || starts_json_array(content) ? WEIR_FORMAT_JSONL : WEIR_FORMAT_CSV;
        *layout = (weir_layout){.kind = (uint8_t)kind, .newline = newline};
        status = kind == WEIR_FORMAT_CSV ? weir_csv_head(format, text, at_end, layout, &size, err)
                                         : check_json_lines(layout, content, err);
    }
    if (status == WEIR_NOT_FOUND) return weir_fail(err, WEIR_NOT_FOUND, "there is no whole first line");
    *head = (weir_cut){bytes.size - text.size + size, weir_count_byte((weir_string){text.data, size}, newline)};
    return status;
}

void weir_decoder_destroy(weir_decoder *decoder) {
    weir_json_reader_free(decoder->json);
    weir_buf_destroy(&decoder->memory);
    weir_buf_destroy(&decoder->bookmark.passed);
    *decoder = (weir_decoder){0};
}

bool weir_format_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                        weir_bytes text, weir_arena *scratch, weir_records *records) {
    if (text.size == 0) return true;
    if (layout->kind == WEIR_FORMAT_CSV)
        return weir_csv_decode(format, layout, decoder, weir_bytes_string(text), scratch, records);
    return weir_json_decode(format, layout, decoder, weir_bytes_string(text), scratch, records);
}

/* Rejects come in order, and comparing text is far quicker than splitting it again. */
static bool can_go_on_from(const struct weir_bookmark *mark, const weir_layout *layout, weir_bytes text,
                           size_t number) {
    weir_bytes start = {text.data, WEIR_MIN(text.size, mark->passed.size)};
    return !mark->passed.failed && mark->records <= number && memcmp(&mark->layout, layout, sizeof *layout) == 0 &&
           weir_bytes_equal(start, weir_buf_bytes(&mark->passed));
}

uint64_t weir_format_locate(const weir_layout *layout, weir_decoder *decoder, weir_bytes text, size_t number,
                            weir_buf *raw) {
    struct weir_bookmark *mark = &decoder->bookmark;
    if (!can_go_on_from(mark, layout, text, number)) {
        mark->layout = *layout;
        mark->passed.size = mark->records = mark->lines = 0;
    }
    weir_string from = {(const char *)text.data + mark->passed.size, text.size - mark->passed.size};
    size_t records = mark->records;
    for (weir_string rest = from; rest.size > 0;) {
        weir_string record = weir_take_record(layout, &rest);
        bool counts =
            layout->kind == WEIR_FORMAT_CSV ? weir_csv_is_record(layout, record) : weir_json_is_record(record);
        if (!counts || records++ < number) continue;
        if (record.data[record.size - 1] == '\r') record.size--;
        weir_append_as_utf8(record, raw);
        from.size = (size_t)(record.data - from.data);
        if (raw->failed) break; /* Then it allocates nothing, as the handler of a crash needs. */
        weir_buf_append(&mark->passed, from.data, from.size);
        mark->records = number;
        return mark->lines += weir_count_byte(from, layout->newline);
    }
    return mark->lines + weir_count_byte(from, layout->newline);
}

weir_status weir_format_decode_one(const weir_input_format *format, weir_format_kind kind, weir_decoder *decoder,
                                   weir_bytes message, weir_arena *scratch, void *record, weir_error *err) {
    if (message.size > WEIR_RECORD_TEXT_MAX)
        return weir_fail(err, WEIR_BAD_RECORD, "this is longer than the %d MB that a record may have",
                         WEIR_RECORD_TEXT_MAX >> 20);
    weir_string text = weir_bytes_string(message);
    weir_string content = weir_string_trim(weir_without_mark(text));
    if (content.size == 0) return weir_fail(err, WEIR_BAD_RECORD, "the message is empty");
    if (kind == WEIR_FORMAT_JSONL || (kind == WEIR_FORMAT_AUTO && content.data[0] == '{'))
        return weir_json_decode_one(format, decoder, text, scratch, record, err);
    const char *end = weir_record_end(&format->message_layout, content.data, content.data + content.size);
    if (end != NULL) return weir_fail(err, WEIR_BAD_RECORD, "the message holds several rows; send each in its own");
    weir_cell cells[WEIR_FORMAT_FIELDS_MAX];
    return weir_csv_read(format, &format->message_layout, text, cells, scratch, record, err);
}
