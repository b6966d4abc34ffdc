#include "state/render.h"

#include "base/error.h"
#include "base/hash.h"
#include "formats/exact_json.h"
#include "record/codec.h"
#include "record/text.h"
#include "record/type.h"

void weir_renderer_destroy(weir_renderer *renderer) {
    weir_arena_destroy(&renderer->scratch);
}

static size_t count_leaves(const weir_type *type) {
    size_t count = type->kind == WEIR_KIND_OPTIONAL ? count_leaves(type->inner) : type->field_count == 0;
    for (size_t i = 0; i < type->field_count; i++) count += count_leaves(type->fields[i].type);
    return count;
}

static weir_status parse_leaves(const weir_type *type, const char *const **words, uint8_t *value, weir_error *err) {
    if (type->kind == WEIR_KIND_OPTIONAL && type->inner->kind == WEIR_KIND_RECORD) {
        value[type->inner->size] = true;
        type = type->inner;
    }
    if (type->kind != WEIR_KIND_RECORD) return weir_value_parse(type, weir_text(*(*words)++), value, err);
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < type->field_count; i++)
        status = parse_leaves(type->fields[i].type, words, value + type->fields[i].offset, err);
    return status;
}

static weir_status parse_key(const weir_type *type, const char *const *words, size_t count, weir_buf *key,
                             weir_error *err) {
    weir_arena arena = {0};
    void *value = weir_arena_zeroed(&arena, 1, type->size);
    const char *description = weir_type_describe(type, &arena);
    weir_status status;
    if (value == NULL || description == NULL)
        status = weir_out_of_memory(err);
    else if (count != count_leaves(type))
        status = weir_fail(err, WEIR_BAD_RECORD, "its key is %s, so give %zu %s", description, count_leaves(type),
                           count_leaves(type) == 1 ? "word" : "words");
    else
        status = parse_leaves(type, &words, value, err);
    if (status == WEIR_OK) weir_key_encode(type, value, key);
    weir_arena_destroy(&arena);
    return status == WEIR_OK && key->failed ? weir_out_of_memory(err) : status;
}

bool weir_key_search_fits(weir_key_search *search, const weir_operator_info *info) {
    search->key.size = 0;
    if (info->key_type == NULL) return false;
    bool fits = parse_key(info->key_type, search->words, search->count, &search->key, &search->misfit) == WEIR_OK;
    if (!fits) weir_error_prefix(&search->misfit, "operator '%s'", info->uid);
    search->has_fitted |= fits;
    return fits;
}

weir_status weir_key_search_end(weir_key_search *search, weir_status status, bool found, weir_error *err) {
    bool out_of_memory = search->key.failed || search->misfit.status == WEIR_NO_MEMORY;
    weir_buf_destroy(&search->key);
    if (status != WEIR_OK) return status;
    if (out_of_memory) return weir_out_of_memory(err);
    if (found) return WEIR_OK;
    if (search->has_fitted) return weir_fail(err, WEIR_NOT_FOUND, "there is no state for that key");
    return weir_fail(err, WEIR_USAGE, "%s",
                     search->misfit.status != WEIR_OK ? search->misfit.message : "there is no keyed state");
}

static weir_status render(weir_renderer *renderer, const weir_type *type, weir_bytes bytes, bool is_key, weir_buf *out,
                          weir_error *err) {
    uint64_t small[32];
    void *value = type->size <= sizeof small ? small : weir_arena_alloc(&renderer->scratch, type->size);
    if (value == NULL) return weir_out_of_memory(err);
    weir_reader reader = weir_reader_of(bytes);
    if (is_key)
        reader.failed = !weir_key_decode(type, bytes, &renderer->scratch, value);
    else
        weir_value_decode(type, &reader, value);
    if (reader.failed)
        return weir_fail(err, WEIR_CORRUPT, "operator '%s' holds a %s that is not of its type", renderer->info->uid,
                         is_key ? "key" : "value");
    weir_exact_json_write(type, value, out);
    if (renderer->scratch.blocks != NULL) weir_arena_reset(&renderer->scratch);
    return WEIR_OK;
}

weir_status weir_render_key(weir_renderer *renderer, const weir_type *type, weir_bytes key, weir_buf *out,
                            weir_error *err) {
    return render(renderer, type, key, true, out, err);
}

typedef struct listing {
    weir_renderer *renderer;
    const weir_state_info *state;
    weir_buf *out;
    size_t count;
} listing;

static weir_status put_item(void *context, const weir_item *item, weir_error *err) {
    listing *list = context;
    const weir_state_info *state = list->state;
    weir_buf *out = list->out;
    if (!weir_state_is_single(state->kind)) weir_put_u8(out, list->count++ == 0 ? '[' : ',');
    if (state->key_type == NULL && state->ttl == 0)
        return render(list->renderer, state->type, item->value, false, out, err);
    weir_put_u8(out, '{');
    if (state->key_type != NULL) {
        weir_put_literal(out, "\"key\":");
        if (render(list->renderer, state->key_type, item->key, true, out, err) != WEIR_OK) return err->status;
        weir_put_u8(out, ',');
    }
    weir_put_literal(out, "\"value\":");
    if (render(list->renderer, state->type, item->value, false, out, err) != WEIR_OK) return err->status;
    if (state->ttl != 0) {
        weir_put_literal(out, ",\"stamp\":");
        weir_exact_json_write(WEIR_TYPE(time), &item->stamp, out);
    }
    weir_put_u8(out, '}');
    return WEIR_OK;
}

static weir_status put_time(void *context, weir_time time, WEIR_UNUSED weir_error *err) {
    listing *list = context;
    weir_put_u8(list->out, list->count++ == 0 ? '[' : ',');
    weir_exact_json_write(WEIR_TYPE(time), &time, list->out);
    return WEIR_OK;
}

static weir_status end_listing(const listing *list, weir_status status, weir_error *err) {
    if (list->count != 0) weir_put_u8(list->out, ']');
    return status == WEIR_OK && list->out->failed ? weir_out_of_memory(err) : status;
}

weir_status weir_render_state(weir_renderer *renderer, uint32_t state, weir_buf *out, weir_error *err) {
    listing list = {renderer, &renderer->info->states[state], out, 0};
    return end_listing(&list, weir_states_read(renderer->call->states, state, put_item, &list, err), err);
}

weir_status weir_render_timers(weir_renderer *renderer, weir_time_domain domain, weir_buf *out, weir_error *err) {
    listing list = {renderer, NULL, out, 0};
    return end_listing(&list, weir_states_read_timers(renderer->call->states, domain, put_time, &list, err), err);
}

/* A member's name is written first, and taken back if no value follows it. */
typedef struct member {
    size_t start;
    size_t value_start;
} member;

static member begin_member(weir_buf *out, bool is_first, const char *name) {
    size_t start = out->size;
    if (!is_first) weir_put_u8(out, ',');
    weir_exact_json_write_text(name, out);
    weir_put_u8(out, ':');
    return (member){start, out->size};
}

static void end_member(weir_buf *out, member begun) {
    if (out->size == begun.value_start) out->size = begun.start;
}

static weir_status put_states(weir_renderer *renderer, bool keyed, weir_buf *out, weir_error *err) {
    weir_put_literal(out, ",\"state\":{");
    size_t start = out->size;
    for (uint32_t i = 0; i < renderer->info->state_count; i++) {
        const weir_state_info *state = &renderer->info->states[i];
        if (weir_state_is_keyed(state->kind) != keyed) continue;
        member begun = begin_member(out, out->size == start, state->name);
        if (weir_render_state(renderer, i, out, err) != WEIR_OK) return err->status;
        end_member(out, begun);
    }
    weir_put_u8(out, '}');
    return WEIR_OK;
}

static weir_status put_timers(weir_renderer *renderer, weir_buf *out, weir_error *err) {
    member timers = {.start = out->size};
    weir_put_literal(out, ",\"timers\":{");
    timers.value_start = out->size;
    for (int domain = WEIR_EVENT_TIME; domain >= WEIR_PROCESSING_TIME; domain--) {
        member begun = begin_member(out, out->size == timers.value_start, weir_domain_name(domain));
        if (weir_render_timers(renderer, domain, out, err) != WEIR_OK) return err->status;
        end_member(out, begun);
    }
    if (out->size != timers.value_start) weir_put_u8(out, '}');
    end_member(out, timers);
    return WEIR_OK;
}

static void begin_line(const weir_renderer *renderer, weir_buf *out) {
    weir_put_literal(out, "{\"operator\":");
    weir_exact_json_write_text(renderer->info->uid, out);
}

static weir_status end_line(weir_status status, weir_buf *out, weir_error *err) {
    weir_put_literal(out, "}\n");
    return status == WEIR_OK && out->failed ? weir_out_of_memory(err) : status;
}

weir_status weir_render_entered(weir_renderer *renderer, weir_buf *out, weir_error *err) {
    const weir_operator_info *info = renderer->info;
    begin_line(renderer, out);
    weir_put_literal(out, ",\"key\":");
    weir_status status = render(renderer, info->key_type, weir_key_bytes(&renderer->call->key->key), true, out, err);
    if (status == WEIR_OK) status = put_states(renderer, true, out, err);
    if (status == WEIR_OK && (info->event_timers || info->processing_timers)) status = put_timers(renderer, out, err);
    return end_line(status, out, err);
}

weir_status weir_render_lookup(weir_renderer *renderer, weir_bytes key, weir_buf *out, weir_error *err) {
    weir_call *call = renderer->call;
    weir_hashed_key hashed = {weir_key_pack(key), weir_hash(key)};
    weir_row *row;
    if (key.size > WEIR_KEY_SIZE_MAX) return WEIR_OK;
    weir_status status = weir_states_pin(call->states, &hashed, sizeof hashed, 1, &row, err);
    if (status != WEIR_OK || row->present == 0) return status;
    weir_states_enter(call, &hashed, row);
    status = weir_render_entered(renderer, out, err);
    weir_states_leave(call);
    call->key = NULL;
    return status;
}

weir_status weir_render_instance(weir_renderer *renderer, uint32_t subtask, weir_buf *out, weir_error *err) {
    begin_line(renderer, out);
    weir_buf_printf(out, ",\"instance\":%u", subtask);
    return end_line(put_states(renderer, false, out, err), out, err);
}
