#include "cli/state/declaration.h"

#include <weir/job.h>

#include "base/error.h"
#include "formats/exact_json.h"
#include "record/type.h"
#include "state/layout.h"
#include "state/render.h"

enum { DUMP_FORMAT = 1, LINEAGE_DIGITS = 32 };

WEIR_RECORD(heading, (int32, format), (string, job), (optional(int64), id), (optional(time), created),
            (optional(string), lineage), (optional(string), branch), (optional(int32), key_groups),
            (optional(int32), parallelism), (optional(bool), time_ended));
WEIR_RECORD(operator_facts, (optional(string), key), (optional(string), key_type), (optional(bool), event_timers),
            (optional(bool), processing_timers), (optional(string), identity), (optional(bool), is_sink),
            (optional(time), watermark), (optional(bool), advancing), (optional(bytes), progress));
WEIR_RECORD(state_facts, (string, name), (string, kind), (optional(string), key_type), (string, type),
            (optional(int64), ttl_ms), (optional(string), ttl_clock), (optional(bool), retired));

/* Leaves out absent fields, and leaves the object open. Returns whether it wrote any. */
static bool write_fields(const weir_type *type, const void *record, weir_buf *out) {
    weir_put_u8(out, '{');
    bool any = false;
    for (const weir_field *field = type->fields; field < type->fields + type->field_count; field++) {
        const uint8_t *value = (const uint8_t *)record + field->offset;
        if (field->type->kind == WEIR_KIND_OPTIONAL && value[field->type->inner->size] == 0) continue;
        weir_buf_printf(out, "%s\"%s\":", any ? "," : "", field->name);
        weir_exact_json_write(field->type, value, out);
        any = true;
    }
    return any;
}

static weir_optional_string some_text(const char *text) {
    return (weir_optional_string){weir_text(text != NULL ? text : ""), text != NULL};
}

static weir_optional_boolean if_set(bool flag) {
    return (weir_optional_boolean){flag, flag};
}

static weir_optional_string some_type(const weir_type *type, weir_arena *arena, weir_buf *out) {
    const char *text = type != NULL ? weir_type_describe(type, arena) : NULL;
    out->failed |= type != NULL && text == NULL;
    return some_text(text);
}

void weir_heading_write(const weir_manifest *manifest, weir_buf *out) {
    heading facts = {DUMP_FORMAT,
                     weir_text(manifest->job_name),
                     {(int64_t)manifest->id, true},
                     {manifest->created, true},
                     some_text(manifest->lineage),
                     some_text(manifest->branch),
                     {(int32_t)manifest->key_groups, true},
                     {(int32_t)manifest->parallelism, true},
                     if_set(manifest->time_ended)};
    write_fields(WEIR_TYPE(heading), &facts, out);
    weir_put_u8(out, '}');
}

void weir_declaration_write(const weir_operator_info *info, weir_buf *out) {
    weir_arena arena = {0};
    operator_facts facts = {some_text(info->key),
                            some_type(info->key_type, &arena, out),
                            if_set(info->event_timers),
                            if_set(info->processing_timers),
                            some_text(info->identity),
                            if_set(info->is_sink),
                            {info->watermark, info->watermark != WEIR_TIME_MIN},
                            if_set(info->advancing),
                            {info->progress, info->progress.size != 0}};
    weir_buf_printf(out, "%s\"states\":[", write_fields(WEIR_TYPE(operator_facts), &facts, out) ? "," : "");
    for (uint32_t i = 0; i < info->state_count; i++) {
        const weir_state_info *state = &info->states[i];
        state_facts fields = {weir_text(state->name),
                              weir_text(weir_state_kind_name(state->kind)),
                              some_type(state->key_type, &arena, out),
                              some_type(state->type, &arena, out).value,
                              {state->ttl, state->ttl != 0},
                              some_text(state->ttl != 0 ? weir_domain_name(state->ttl_clock) : NULL),
                              if_set(state->retired)};
        if (i != 0) weir_put_u8(out, ',');
        write_fields(WEIR_TYPE(state_facts), &fields, out);
        weir_put_u8(out, '}');
    }
    weir_put_literal(out, "]}");
    weir_arena_destroy(&arena);
}

static weir_status keep_text(weir_optional_string text, weir_arena *arena, const char **out, weir_error *err) {
    if (!text.present) return WEIR_OK;
    *out = weir_arena_text(arena, text.value);
    return *out != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status keep_type(weir_optional_string text, weir_arena *arena, const weir_type **out, weir_error *err) {
    const char *kept = NULL;
    weir_status status = keep_text(text, arena, &kept, err);
    return status == WEIR_OK && kept != NULL ? weir_type_parse(kept, arena, out, err) : status;
}

static bool is_count(weir_optional_int32 number) {
    return !number.present || (number.value >= 1 && number.value <= WEIR_KEY_GROUPS_MAX);
}

weir_status weir_heading_read(const weir_json_node *node, weir_manifest *manifest, weir_error *err) {
    weir_arena *arena = &manifest->arena;
    heading facts;
    if (weir_exact_json_read(WEIR_TYPE(heading), node, arena, &facts, err) != WEIR_OK) return err->status;
    if (facts.format != DUMP_FORMAT)
        return weir_fail(err, WEIR_BAD_RECORD, "it has format %d, and this Weir reads format %d", facts.format,
                         DUMP_FORMAT);
    if (!is_count(facts.key_groups) || !is_count(facts.parallelism))
        return weir_fail(err, WEIR_BAD_RECORD, "key_groups and parallelism are from 1 to %d", WEIR_KEY_GROUPS_MAX);
    if (facts.lineage.present != facts.branch.present || facts.lineage.present != facts.id.present)
        return weir_fail(err, WEIR_BAD_RECORD,
                         "give all of id, lineage and branch, to go on with a job, or none, to begin one");
    if (facts.id.present) manifest->id = (uint64_t)facts.id.value;
    if (facts.key_groups.present) manifest->key_groups = (uint32_t)facts.key_groups.value;
    if (facts.parallelism.present) manifest->parallelism = (uint32_t)facts.parallelism.value;
    manifest->time_ended = facts.time_ended.value;
    if (keep_text((weir_optional_string){facts.job, true}, arena, &manifest->job_name, err) != WEIR_OK ||
        keep_text(facts.lineage, arena, &manifest->lineage, err) != WEIR_OK ||
        keep_text(facts.branch, arena, &manifest->branch, err) != WEIR_OK)
        return err->status;
    /* Sinks put both into the names of files. */
    bool is_lineage =
        strlen(manifest->lineage) == LINEAGE_DIGITS && strspn(manifest->lineage, "0123456789abcdef") == LINEAGE_DIGITS;
    if (is_lineage && manifest->id >= 1 && manifest->id <= UINT32_MAX) return WEIR_OK;
    return weir_fail(err, WEIR_BAD_RECORD, "the id and lineage are not as `weir state dump` wrote them");
}

static weir_status read_state(const weir_json_node *node, weir_arena *arena, weir_state_info *state, weir_error *err) {
    state_facts facts;
    if (weir_exact_json_read(WEIR_TYPE(state_facts), node, arena, &facts, err) != WEIR_OK ||
        keep_text((weir_optional_string){facts.name, true}, arena, &state->name, err) != WEIR_OK ||
        keep_type((weir_optional_string){facts.type, true}, arena, &state->type, err) != WEIR_OK ||
        keep_type(facts.key_type, arena, &state->key_type, err) != WEIR_OK)
        return err->status;
    state->kind = WEIR_STATE_VALUE;
    while (state->kind <= WEIR_STATE_BROADCAST && !weir_string_is(facts.kind, weir_state_kind_name(state->kind)))
        state->kind++;
    if (state->kind > WEIR_STATE_BROADCAST)
        return weir_fail(err, WEIR_BAD_RECORD,
                         "the kind of state '%s' is not value, list, map, reducing, aggregating, split-list, "
                         "union-list or broadcast",
                         state->name);
    if ((state->kind == WEIR_STATE_MAP || state->kind == WEIR_STATE_BROADCAST) != facts.key_type.present)
        return weir_fail(err, WEIR_BAD_RECORD,
                         "state '%s' needs a key_type if it is a map or broadcast state, and otherwise none",
                         state->name);
    state->retired = facts.retired.value;
    state->ttl = facts.ttl_ms.value;
    state->ttl_clock = weir_string_is(facts.ttl_clock.value, "event") ? WEIR_EVENT_TIME : WEIR_PROCESSING_TIME;
    if (!facts.ttl_clock.present || weir_string_is(facts.ttl_clock.value, weir_domain_name(state->ttl_clock)))
        return WEIR_OK;
    return weir_fail(err, WEIR_BAD_RECORD, "the ttl_clock of state '%s' is not event or processing", state->name);
}

static weir_status read_states(const weir_json_node *list, weir_arena *arena, weir_operator_info *info,
                               weir_error *err) {
    weir_state_info *states = weir_arena_zeroed(arena, WEIR_MAX_STATES, sizeof *states);
    if (states == NULL) return weir_out_of_memory(err);
    info->states = states;
    weir_json_each(node, list) {
        if (info->state_count == WEIR_MAX_STATES)
            return weir_fail(err, WEIR_BAD_RECORD, "an operator has at most %d states", WEIR_MAX_STATES);
        weir_state_info *state = &states[info->state_count];
        if (read_state(node, arena, state, err) != WEIR_OK) return err->status;
        if (weir_operator_state(info, state->name) != NULL)
            return weir_fail(err, WEIR_BAD_RECORD, "state '%s' is declared twice", state->name);
        info->state_count++;
    }
    weir_layout layout;
    return weir_layout_init(&layout, info, err) == WEIR_OK ? WEIR_OK : (err->status = WEIR_BAD_RECORD);
}

weir_status weir_declaration_read(const weir_json_node *node, weir_arena *arena, weir_operator_info *info,
                                  weir_error *err) {
    const weir_json_node *states = weir_json_member(node, "states");
    if (states == NULL || states->kind != WEIR_JSON_ARRAY)
        return weir_fail(err, WEIR_BAD_RECORD, "\"declares\" needs a list of \"states\"");
    /* The rest is a record, so it is read from a copy that lacks the list. */
    weir_json_node *rest = weir_arena_copy(arena, node, node->span * sizeof *node);
    if (rest == NULL) return weir_out_of_memory(err);
    size_t before = (size_t)(states - node);
    memcpy(rest + before, states + states->span, (node->span - before - states->span) * sizeof *node);
    rest->span -= states->span;

    operator_facts facts;
    if (weir_exact_json_read(WEIR_TYPE(operator_facts), rest, arena, &facts, err) != WEIR_OK ||
        keep_text(facts.key, arena, &info->key, err) != WEIR_OK ||
        keep_text(facts.identity, arena, &info->identity, err) != WEIR_OK ||
        keep_type(facts.key_type, arena, &info->key_type, err) != WEIR_OK)
        return err->status;
    info->event_timers = facts.event_timers.value;
    info->processing_timers = facts.processing_timers.value;
    info->is_sink = facts.is_sink.value;
    info->watermark = facts.watermark.present ? facts.watermark.value : WEIR_TIME_MIN;
    info->advancing = facts.advancing.value;
    info->progress = facts.progress.value;
    if (facts.key.present != facts.key_type.present ||
        (!facts.key.present && (info->event_timers || info->processing_timers)))
        return weir_fail(err, WEIR_BAD_RECORD, "a keyed operator needs both \"key\" and \"key_type\"");
    return read_states(states, arena, info, err);
}
