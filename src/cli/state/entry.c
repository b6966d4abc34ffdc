/* Each item is the number of its state, its map key, its value and its stamp. A timer is a tag and a time. */
#include "cli/state/entry.h"

#include "base/error.h"
#include "base/nearest.h"
#include "formats/exact_json.h"
#include "formats/utf8.h"
#include "record/codec.h"

enum { TIMER_TAG = 0xF0, /* Plus the domain. */ END_TAG = 0xFF };

void weir_entry_packer_destroy(weir_entry_packer *packer) {
    weir_arena_destroy(&packer->scratch);
    weir_buf_destroy(&packer->bytes);
}

weir_status weir_entry_encode(weir_entry_packer *packer, const weir_type *type, const weir_json_node *node, bool as_key,
                              weir_bytes *out, weir_error *err) {
    weir_arena_reset(&packer->scratch);
    void *value = weir_arena_alloc(&packer->scratch, type->size);
    if (value == NULL) return weir_out_of_memory(err);
    if (weir_exact_json_read(type, node, &packer->scratch, value, err) != WEIR_OK) return err->status;
    packer->bytes.size = 0;
    (as_key ? weir_key_encode : weir_value_encode)(type, value, &packer->bytes);
    *out = weir_buf_bytes(&packer->bytes);
    if (as_key && out->size > WEIR_KEY_SIZE_MAX) return weir_fail(err, WEIR_BAD_RECORD, "a key is at most 64 KiB");
    return packer->bytes.failed ? weir_out_of_memory(err) : WEIR_OK;
}

static weir_status pack_member(weir_entry_packer *packer, const weir_type *type, const weir_json_node *node,
                               bool as_key, weir_buf *out, weir_error *err) {
    weir_bytes bytes = {0};
    if (node == NULL) return weir_fail(err, WEIR_BAD_RECORD, "\"%s\" is missing", as_key ? "key" : "value");
    weir_status status = weir_entry_encode(packer, type, node, as_key, &bytes, err);
    weir_put_sized(out, bytes);
    return status;
}

static weir_status pack_stamp(weir_entry_packer *packer, const weir_state_info *state, const weir_json_node *node,
                              weir_buf *out, weir_error *err) {
    weir_time stamp = packer->now;
    if (node == NULL && state->ttl_clock == WEIR_EVENT_TIME)
        return weir_fail(err, WEIR_BAD_RECORD, "its TTL is in event time, so each value needs a \"stamp\"");
    weir_status status =
        node != NULL ? weir_exact_json_read(WEIR_TYPE(time), node, &packer->scratch, &stamp, err) : WEIR_OK;
    weir_put_u64(out, (uint64_t)stamp);
    return status;
}

static weir_status pack_item(weir_entry_packer *packer, const weir_operator_info *info, const weir_state_info *state,
                             const weir_json_node *node, weir_buf *out, weir_error *err) {
    weir_put_u8(out, (uint8_t)(state - info->states));
    bool is_map = state->key_type != NULL, has_ttl = state->ttl != 0;
    if (!is_map && !has_ttl) return pack_member(packer, state->type, node, false, out, err);
    weir_status status = weir_json_expect_members(node,
                                                  !is_map   ? "value stamp"
                                                  : has_ttl ? "key value stamp"
                                                            : "key value",
                                                  err);
    if (status == WEIR_OK && is_map)
        status = pack_member(packer, state->key_type, weir_json_member(node, "key"), true, out, err);
    if (status == WEIR_OK) status = pack_member(packer, state->type, weir_json_member(node, "value"), false, out, err);
    if (status == WEIR_OK && has_ttl) status = pack_stamp(packer, state, weir_json_member(node, "stamp"), out, err);
    return status;
}

static weir_status pack_state(weir_entry_packer *packer, const weir_operator_info *info, const weir_state_info *state,
                              const weir_json_node *node, weir_buf *out, weir_error *err) {
    if (weir_state_is_single(state->kind)) return pack_item(packer, info, state, node, out, err);
    if (node->kind != WEIR_JSON_ARRAY)
        return weir_fail(err, WEIR_BAD_RECORD, "expected a list%s",
                         state->key_type != NULL ? " of {\"key\": ..., \"value\": ...}" : "");
    weir_json_each(item, node) {
        if (pack_item(packer, info, state, item, out, err) != WEIR_OK) return err->status;
    }
    return WEIR_OK;
}

static weir_status fail_no_state(const weir_operator_info *info, weir_string name, weir_error *err) {
    weir_excerpt wanted = weir_excerpt_of(name);
    weir_nearest nearest = {.wanted = wanted.text};
    for (uint32_t i = 0; i < info->state_count; i++) weir_nearest_offer(&nearest, info->states[i].name);
    weir_fail(err, WEIR_BAD_RECORD, "operator '%s' has no state '%s'", info->uid, wanted.text);
    return nearest.best == NULL
               ? WEIR_BAD_RECORD
               : weir_fail(err, WEIR_BAD_RECORD, "%s; the nearest is '%s'", err->message, nearest.best);
}

static weir_status pack_states(weir_entry_packer *packer, const weir_operator_info *info, const weir_json_node *states,
                               bool keyed, weir_buf *out, weir_error *err) {
    if (states->kind != WEIR_JSON_OBJECT)
        return weir_fail(err, WEIR_BAD_RECORD, "\"state\" must be an object, with a member for each state");
    weir_json_each(node, states) {
        const weir_state_info *state = info->states, *end = state + info->state_count;
        while (state != end && !weir_string_is(node->key, state->name)) state++;
        if (state == end) return fail_no_state(info, node->key, err);
        if (state->retired)
            return weir_fail(
                err, WEIR_BAD_RECORD,
                "state '%s' is retired, and holds nothing; to migrate it, load with the job that still uses it",
                state->name);
        if (weir_state_is_keyed(state->kind) != keyed)
            return weir_fail(err, WEIR_BAD_RECORD, "state '%s' belongs on a line with %s", state->name,
                             keyed ? "an \"instance\"" : "a \"key\"");
        if (pack_state(packer, info, state, node, out, err) != WEIR_OK)
            return weir_error_prefix(err, "state '%s'", state->name);
    }
    return WEIR_OK;
}

static weir_status pack_timers(weir_entry_packer *packer, const weir_operator_info *info, const weir_json_node *timers,
                               weir_buf *out, weir_error *err) {
    if (weir_json_expect_members(timers, "event processing", err) != WEIR_OK) return err->status;
    weir_json_each(list, timers) {
        weir_time_domain domain = weir_string_is(list->key, "event") ? WEIR_EVENT_TIME : WEIR_PROCESSING_TIME;
        if (!(domain == WEIR_EVENT_TIME ? info->event_timers : info->processing_timers))
            return weir_fail(err, WEIR_BAD_RECORD, "operator '%s' has none in %s time", info->uid,
                             weir_domain_name(domain));
        if (list->kind != WEIR_JSON_ARRAY) return weir_fail(err, WEIR_BAD_RECORD, "expected a list of times");
        weir_json_each(node, list) {
            weir_time time;
            if (weir_exact_json_read(WEIR_TYPE(time), node, &packer->scratch, &time, err) != WEIR_OK)
                return err->status;
            weir_put_u8(out, (uint8_t)(TIMER_TAG + domain));
            weir_put_u64(out, (uint64_t)time);
        }
    }
    return WEIR_OK;
}

weir_status weir_entry_pack(weir_entry_packer *packer, const weir_operator_info *info, const weir_json_node *line,
                            bool keyed, weir_buf *out, weir_error *err) {
    const weir_json_node *states = weir_json_member(line, "state"), *timers = weir_json_member(line, "timers");
    if (states != NULL && pack_states(packer, info, states, keyed, out, err) != WEIR_OK) return err->status;
    if (timers != NULL && pack_timers(packer, info, timers, out, err) != WEIR_OK)
        return weir_error_prefix(err, "timers");
    weir_put_u8(out, END_TAG);
    return out->failed ? weir_out_of_memory(err) : WEIR_OK;
}

static weir_status apply_item(weir_reader *packed, uint32_t number, weir_slice *slice, weir_error *err) {
    const weir_state_info *state = &slice->renderer.info->states[number];
    weir_item item = {0};
    if (state->key_type != NULL) item.key = weir_take_sized(packed);
    item.value = weir_take_sized(packed);
    if (state->ttl != 0) item.stamp = (weir_time)weir_take_u64(packed);
    bool held = false;
    if ((state->key_type != NULL || weir_state_is_single(state->kind)) &&
        weir_states_holds(slice->states, number, item.key, &held, err) != WEIR_OK)
        return err->status;
    if (!held) return weir_states_write(slice->states, number, &item, err);
    return weir_fail(err, WEIR_BAD_RECORD, "state '%s' gets %s twice; combine the two, as only you know how",
                     state->name, state->key_type != NULL ? "one of its entries" : "a value");
}

weir_status weir_entry_apply(weir_reader *packed, weir_slice *slice, weir_error *err) {
    weir_status status = WEIR_OK;
    for (uint8_t tag = weir_take_u8(packed); status == WEIR_OK && tag != END_TAG; tag = weir_take_u8(packed))
        status = tag < TIMER_TAG
                     ? apply_item(packed, tag, slice, err)
                     : weir_states_write_timer(slice->states, tag - TIMER_TAG, (weir_time)weir_take_u64(packed), err);
    return status;
}
