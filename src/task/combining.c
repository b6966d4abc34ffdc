#include "task/combining.h"

#include "record/codec.h"

/* The highest that the receiving stage's watermark can be when it gets to the record in hand. */
static weir_time watermark_ahead(const weir_port *port) {
    const weir_round *round = port->stage->round;
    int timeline = round->plan->stages[port->edge->to->stage].timeline;
    return timeline < 0
               ? WEIR_TIME_MIN
               : weir_round_watermarks(round, (uint32_t)timeline)[WEIR_MIN(port->stage->position, round->count)];
}

static bool admits(weir_combinable range, weir_time timestamp, weir_time watermark) {
    return timestamp >= range.earliest && timestamp <= range.latest && watermark < range.closes_at;
}

/* A record that fails here is sent as it is, and fails where its key's state is, as it would with no combining. */
static bool add(weir_port *port, const void *record, void *contents, bool first) {
    const weir_combiner *combiner = port->edge->to->combiner;
    weir_context *ctx = &port->to->call.context;
    void *trial = port->combining->room;
    memcpy(trial, contents, combiner->type->size);
    combiner->add(combiner->context, ctx, record, trial, first);
    bool added = !ctx->failed && (!port->combining->has_strings ||
                                  weir_value_own_strings(combiner->type, trial, &port->stage->lane->arena));
    ctx->failed = false;
    if (added) memcpy(contents, trial, combiner->type->size);
    return added;
}

bool weir_combine_repeat(weir_port *port, const weir_hashed_key *key, const void *record, weir_time timestamp) {
    weir_stage *stage = port->stage;
    const weir_combiner *combiner = port->edge->to->combiner;
    struct weir_combined *slot = &port->combining->slots[key->hash >> 56];
    weir_time watermark = watermark_ahead(port);
    if (slot->run == stage->runs_started && admits(slot->range, timestamp, watermark) &&
        weir_key_equal(&slot->key, &key->key) && add(port, record, slot->contents, false))
        return true;

    *slot = (struct weir_combined){0, key->key, combiner->range_of(combiner->context, timestamp), NULL};
    if (!admits(slot->range, timestamp, watermark)) return false;
    slot->contents = weir_arena_zeroed(&stage->lane->arena, 1, combiner->type->size);
    weir_edge second = *port->edge;
    second.input = 1;
    if (slot->contents == NULL || !add(port, record, slot->contents, true) ||
        !weir_stage_send(stage, &second, stage->owners[weir_key_group(key->hash, stage->key_groups)], key,
                         slot->contents, timestamp))
        return false;
    slot->run = stage->runs_started;
    return true;
}
