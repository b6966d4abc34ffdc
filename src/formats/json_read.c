#include "base/error.h"
#include "base/scanner.h"
#include "formats/json.h"
#include "formats/utf8.h"

#define NOT_JSON "this is not valid JSON; write one whole object on each line"

/* The best value so far for a field. */
typedef struct finding {
    weir_json_kind kind;
    weir_string text;
    bool is_escaped;
    bool is_repeated;
    size_t value; /* Its place in the reader's values. */
} finding;

typedef struct walk {
    const weir_input_format *format;
    weir_json_reader *reader;
    uint8_t *record;
    weir_error *err;
    struct {
        size_t path_size;
        uint64_t name_hash;
    } levels[WEIR_JSON_DEPTH_MAX + 1];
    uint8_t matches[WEIR_FORMAT_FIELDS_MAX]; /* Each a weir_match. */
    finding findings[WEIR_FORMAT_FIELDS_MAX];
} walk;

static bool skip_digits(weir_scanner *text) {
    const char *start = text->at;
    while (weir_is_digit(weir_peek(text))) text->at++;
    return text->at > start;
}

const char *weir_json_word_end(const char *at, const char *end) {
    weir_scanner text = {at, end};
    if (weir_skip_text(&text, "null") || weir_skip_text(&text, "true") || weir_skip_text(&text, "false"))
        return text.at;
    weir_skip(&text, '-');
    if (!weir_skip(&text, '0') && !skip_digits(&text)) return NULL;
    if (weir_skip(&text, '.') && !skip_digits(&text)) return NULL;
    if (!weir_skip(&text, 'e') && !weir_skip(&text, 'E')) return text.at;
    if (!weir_skip(&text, '+')) weir_skip(&text, '-');
    return skip_digits(&text) ? text.at : NULL;
}

/* Makes the reader's path that of `token`. The value of a bare type stands in an array, and goes by its column. */
static bool enter(walk *state, const weir_json_token *token) {
    weir_buf *path = &state->reader->path;
    char index[WEIR_NUMBER_ROOM];
    weir_string key = {token->key, token->key_size};
    if (token->depth == 1 && state->format->is_bare)
        key = (state->format->nest_count > 0 ? state->format->nests : state->format->fields)->column;
    else if (token->key == NULL)
        key = (weir_string){index, (size_t)(weir_write_uint64(index, token->key_size) - index)};
    path->size = state->levels[token->depth - 1].path_size;
    if (token->depth > 1) weir_put_u8(path, '.');
    weir_buf_append(path, key.data, key.size);
    state->levels[token->depth].path_size = path->size;
    state->levels[token->depth].name_hash = weir_name_hash(state->levels[token->depth - 1].name_hash, key);
    return !path->failed;
}

static weir_match match_path(const walk *state, const weir_target *target, unsigned depth) {
    if (target->name_hash != state->levels[depth].name_hash) return WEIR_NO_MATCH;
    return weir_target_match(target, weir_bytes_string(weir_buf_bytes(&state->reader->path)));
}

static bool is_null(weir_json_kind kind, weir_string text) {
    return kind == WEIR_JSON_WORD && text.data[0] == 'n';
}

static weir_status match_nests(walk *state, const weir_json_token *token, weir_json_value *value) {
    for (size_t i = 0; i < state->format->nest_count; i++) {
        const weir_target *nest = &state->format->nests[i];
        if (match_path(state, nest, token->depth) == WEIR_NO_MATCH) continue;
        value->is_fixed = true;
        if (token->kind == WEIR_JSON_OBJECT)
            weir_mark_present(nest->presence, state->record);
        else if (!is_null(token->kind, value->raw))
            return weir_fail(state->err, WEIR_BAD_RECORD, "%s is not an object, as its field needs", nest->column.data);
    }
    return WEIR_OK;
}

static weir_status visit_token(walk *state, const weir_json_token *token) {
    weir_json_reader *reader = state->reader;
    weir_json_value value = {{token->raw, token->raw_size}, -1, false};
    if (token->depth == 0) return WEIR_OK;
    if (token->depth > WEIR_JSON_DEPTH_MAX)
        return weir_fail(state->err, WEIR_BAD_RECORD, "the JSON is nested more than %d deep; flatten it",
                         WEIR_JSON_DEPTH_MAX);
    if (token->kind == WEIR_JSON_WORD &&
        weir_json_word_end(token->raw, token->raw + token->raw_size) != token->raw + token->raw_size)
        return weir_fail(state->err, WEIR_BAD_RECORD, "'%s' is not a JSON value; correct it, or put it in quotes",
                         weir_excerpt_of(value.raw).text);
    if (token->depth == 1 && state->format->is_bare && token->key_size > 0)
        return weir_fail(state->err, WEIR_BAD_RECORD, NOT_JSON);
    if (!enter(state, token)) return weir_out_of_memory(state->err);
    weir_status status = match_nests(state, token, &value);
    for (size_t i = 0; i < state->format->field_count; i++) {
        weir_match match = match_path(state, &state->format->fields[i], token->depth);
        if (match == WEIR_NO_MATCH || match < state->matches[i]) continue;
        state->findings[i] = (finding){
            token->kind, {token->text, token->text_size}, false, match == state->matches[i], reader->values.count};
        state->matches[i] = (uint8_t)match;
        if (token->kind != WEIR_JSON_STRING) continue;
        state->findings[i].is_escaped = token->text_size + 2 != token->raw_size;
        if (!state->findings[i].is_escaped) state->findings[i].text.data = token->raw + 1;
    }
    if (token->raw != NULL && reader->can_learn)
        reader->can_learn = reader->values.count < WEIR_SHAPE_VALUES_MAX && weir_vector_push(&reader->values, value);
    return status;
}

static bool visit(void *context, const weir_json_token *token) {
    return visit_token(context, token) == WEIR_OK;
}

static bool has_value(const walk *state, size_t index) {
    const finding *found = &state->findings[index];
    if (state->matches[index] == WEIR_NO_MATCH || is_null(found->kind, found->text)) return false;
    weir_kind kind = state->format->fields[index].kind;
    return kind == WEIR_KIND_STRING || kind == WEIR_KIND_BYTES || weir_string_trim(found->text).size > 0;
}

static void note_for_shape(const walk *state, size_t index) {
    weir_json_reader *reader = state->reader;
    const weir_target *field = &state->format->fields[index];
    if (!reader->can_learn) return;
    weir_json_value *value = &reader->values.items[state->findings[index].value];
    if (value->field >= 0 || field->kind == WEIR_KIND_BYTES) reader->can_learn = false;
    value->field = (int)index;
    if (has_value(state, index) || (field->optional && field->presence->outer == NULL)) return;
    value->is_fixed = true;
}

static weir_status read_field(const walk *state, size_t index, weir_arena *scratch) {
    const weir_target *field = &state->format->fields[index];
    finding found = state->findings[index];
    if (found.is_repeated)
        return weir_fail(state->err, WEIR_BAD_RECORD, "%s is given twice; remove one", field->column.data);
    if (found.kind == WEIR_JSON_OBJECT || found.kind == WEIR_JSON_ARRAY)
        return weir_fail(
            state->err, WEIR_BAD_RECORD, "%s holds several values, where one is needed; name it with --column %s=%s.%s",
            field->column.data, field->path, field->column.data, found.kind == WEIR_JSON_OBJECT ? "KEY" : "0");
    note_for_shape(state, index);
    if (!has_value(state, index)) return WEIR_OK;
    if (found.is_escaped && (found.text.data = weir_arena_copy(scratch, found.text.data, found.text.size)) == NULL)
        return weir_out_of_memory(state->err);
    weir_value_style style = state->format->style;
    if (found.kind == WEIR_JSON_WORD) style.mark = WEIR_MARK_POINT;
    return weir_target_read(field, found.text, &style, scratch, state->record, state->err);
}

static weir_status read_fields(const walk *state, weir_arena *scratch) {
    const weir_input_format *format = state->format;
    for (size_t i = 0; i < format->field_count; i++) {
        weir_status status = state->matches[i] != WEIR_NO_MATCH ? read_field(state, i, scratch) : WEIR_OK;
        if (status != WEIR_OK) return status;
    }
    for (size_t i = 0; i < format->field_count; i++) {
        const weir_target *field = &format->fields[i];
        if (!weir_target_is_needed(field, state->record) || has_value(state, i)) continue;
        if (state->matches[i] != WEIR_NO_MATCH)
            return weir_fail(state->err, WEIR_BAD_RECORD, "%s is %s; fill it in, or make the field optional",
                             field->column.data, state->findings[i].kind == WEIR_JSON_WORD ? "null" : "empty");
        return weir_fail(state->err, WEIR_BAD_RECORD,
                         "%s is missing; name its key with --column %s=KEY, or make the field optional",
                         field->column.data, field->path);
    }
    return WEIR_OK;
}

/* simdjson gives the text of a number only inside an array or object. */
static bool put_in_array(weir_string *text, weir_arena *scratch) {
    char *copy = weir_arena_zeroed(scratch, 1, text->size + 2 + WEIR_CHUNK_PADDING);
    if (copy == NULL) return false;
    copy[0] = '[';
    memcpy(copy + 1, text->data, text->size);
    copy[text->size + 1] = ']';
    *text = (weir_string){copy, text->size + 2};
    return true;
}

weir_status weir_json_read(const weir_input_format *format, weir_json_reader *reader, weir_string text,
                           weir_arena *scratch, uint8_t *record, weir_error *err) {
    text = weir_string_trim(weir_without_mark(text));
    if (text.size == 0 || (!format->is_bare && (text.data[0] != '{' || text.data[text.size - 1] != '}')))
        return weir_fail(err, WEIR_BAD_RECORD, "this is not a JSON object; write one whole object on each line");
    if (format->is_bare && !put_in_array(&text, scratch)) return weir_out_of_memory(err);
    walk state; /* Too large to clear for each line. */
    state.format = format;
    state.reader = reader;
    state.record = record;
    state.err = err;
    memset(state.levels, 0, sizeof state.levels[0]);
    memset(state.matches, 0, format->field_count);
    memset(record, 0, format->type->size);
    reader->values.count = 0;
    reader->can_learn = !format->is_bare;
    switch (weir_json_walk(reader->parser, text.data, text.size, visit, &state)) {
    case WEIR_JSON_DONE: return read_fields(&state, scratch);
    case WEIR_JSON_STOPPED: return err->status;
    case WEIR_JSON_NO_MEMORY: return weir_out_of_memory(err);
    default:
        return weir_fail(err, WEIR_BAD_RECORD, weir_is_utf8(text.data, text.size) ? NOT_JSON : "this " WEIR_NOT_UTF8);
    }
}
