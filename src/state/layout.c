#include "state/layout.h"

#include <weir/job.h>

#include "record/codec.h"

_Static_assert(WEIR_MAX_STATES + 4 <= WEIR_SLOTS_MAX, "a row must hold all states, and two slots for each clock");

const weir_slot_info weir_page_slot = {"page", 0};

static void add(weir_layout *layout, weir_form form) {
    weir_slots *slots = form.keyed ? &layout->keyed : &layout->instance;
    bool in_row = form.container == WEIR_CELL && form.value_size != 0;
    form.slot = slots->count++;
    slots->items[form.slot] = (weir_slot_info){form.name, in_row ? form.value_size + form.stamp_size : 0};
    layout->forms[layout->count++] = form;
}

static void add_timers(weir_layout *layout, weir_time_domain domain, const char *first, const char *rest) {
    layout->timers[domain] = layout->count;
    add(layout, (weir_form){.name = first, .container = WEIR_CELL, .value_size = sizeof(weir_time), .keyed = true});
    add(layout, (weir_form){.name = rest, .container = WEIR_TREE, .keyed = true});
}

static weir_container container_of(weir_state_kind kind) {
    switch (kind) {
    case WEIR_STATE_LIST:
    case WEIR_STATE_SPLIT_LIST:
    case WEIR_STATE_UNION_LIST: return WEIR_LIST;
    case WEIR_STATE_MAP:
    case WEIR_STATE_BROADCAST: return WEIR_TREE;
    default: return WEIR_CELL;
    }
}

static const char *fault_of(const weir_operator_info *info, const weir_state_info *state, bool keyed) {
    if (state->name[0] == '\0' || state->name[0] == '@')
        return "needs a name that is not empty and does not start with @";
    if (state->ttl < 0) return "has a negative TTL; give a positive one, or 0 for none";
    if (state->ttl != 0 && !keyed) return "is operator state, which cannot have a TTL";
    if (keyed && info->key_type == NULL) return "is keyed state, so its operator must follow a weir_key_by";
    return NULL;
}

weir_status weir_layout_init(weir_layout *layout, const weir_operator_info *info, weir_error *err) {
    *layout = (weir_layout){.timers = {WEIR_SLOTS_MAX, WEIR_SLOTS_MAX}};
    if (info->state_count > WEIR_MAX_STATES)
        return weir_fail(err, WEIR_USAGE, "operator '%s' has more than %d states", info->uid, WEIR_MAX_STATES);
    for (uint32_t i = 0; i < info->state_count; i++) {
        const weir_state_info *state = &info->states[i];
        bool keyed = weir_state_is_keyed(state->kind);
        const char *fault = fault_of(info, state, keyed);
        if (fault != NULL)
            return weir_fail(err, WEIR_USAGE, "state '%s' of operator '%s' %s", state->name, info->uid, fault);
        add(layout, (weir_form){.name = state->name,
                                .info = state,
                                .container = container_of(state->kind),
                                .value_size = (uint32_t)weir_encoded_size(state->type),
                                .stamp_size = state->ttl != 0 ? sizeof(weir_time) : 0,
                                .keyed = keyed});
    }
    if (info->event_timers) add_timers(layout, WEIR_EVENT_TIME, "@first-event-timer", "@event-timers");
    if (info->processing_timers)
        add_timers(layout, WEIR_PROCESSING_TIME, "@first-processing-timer", "@processing-timers");
    return WEIR_OK;
}
