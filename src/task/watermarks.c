#include "task/watermarks.h"

#include <weir/arithmetic.h>

#include "base/error.h"

typedef struct split {
    uint64_t id;
    weir_time highest;
    weir_time floor; /* From weir_split_advance. */
    bool active;
    bool idle;
} split;

typedef struct track {
    WEIR_VECTOR(split) splits;
    uint64_t records;
    weir_duration lag; /* Of the watermark behind the highest timestamp. */
    bool holds;
    bool opened; /* In this run. */
    bool ended;
} track;

typedef struct front {
    weir_time current;
    weir_time target; /* Above `current` only in a storm. */
    weir_time others; /* While a chunk is admitted: the least watermark of the other splits. */
} front;

struct weir_watermarks {
    const weir_environment *environment;
    const weir_plan *plan;
    bool storming;
    track tracks[WEIR_SOURCES_MAX];
    front timelines[];
};

weir_status weir_watermarks_new(const weir_environment *environment, weir_watermarks **out, weir_error *err) {
    const weir_plan *plan = environment->plan;
    weir_watermarks *watermarks = *out = calloc(1, sizeof *watermarks + plan->timeline_count * sizeof(front));
    if (watermarks == NULL) return weir_out_of_memory(err);
    watermarks->environment = environment;
    watermarks->plan = plan;
    for (uint32_t i = 0; i < plan->timeline_count; i++)
        watermarks->timelines[i] = (front){WEIR_TIME_MIN, WEIR_TIME_MIN, WEIR_TIME_MIN};
    for (uint32_t i = 0; i < plan->job->source_count; i++) {
        const weir_event_time *event_time = &plan->job->sources[i]->source.event_time;
        watermarks->tracks[i].lag = weir_time_add(event_time->disorder, 1);
        watermarks->tracks[i].holds = event_time->hold_until_end || environment->hold_watermarks;
    }
    return WEIR_OK;
}

void weir_watermarks_free(weir_watermarks *watermarks) {
    for (uint32_t i = 0; watermarks != NULL && i < WEIR_SOURCES_MAX; i++) free(watermarks->tracks[i].splits.items);
    free(watermarks);
}

/* Splits */

/* Makes it, inactive, if it is new. NULL if there is no memory. */
static split *split_of(track *source, uint64_t id) {
    for (size_t i = 0; i < source->splits.count; i++)
        if (source->splits.items[i].id == id) return &source->splits.items[i];
    split fresh = {.id = id, .highest = WEIR_TIME_MIN, .floor = WEIR_TIME_MIN};
    return weir_vector_push(&source->splits, fresh) ? &source->splits.items[source->splits.count - 1] : NULL;
}

static weir_time watermark_of(const track *source, const split *part) {
    return source->holds ? part->floor : weir_int64_max(part->floor, weir_time_add(part->highest, -source->lag));
}

static void remove_implicit(track *source) {
    size_t kept = 0;
    for (size_t i = 0; i < source->splits.count; i++)
        if (!weir_split_is_implicit(source->splits.items[i].id)) source->splits.items[kept++] = source->splits.items[i];
    source->splits.count = kept;
}

/* After rescaling, an instance reads other data than the one of its number did, so what that one had seen is void. */
static void reopen(track *source, uint64_t instances) {
    size_t implicit = 0;
    for (size_t i = 0; i < source->splits.count; i++) {
        source->splits.items[i].active = source->splits.items[i].idle = false;
        implicit += weir_split_is_implicit(source->splits.items[i].id);
    }
    if (implicit != instances) remove_implicit(source);
    source->opened = true;
}

static bool apply(const weir_watermarks *watermarks, track *source, const weir_split_event *event) {
    bool stays_open = watermarks->environment->keep_open;
    switch (event->change) {
    case WEIR_SOURCE_OPENED: reopen(source, event->split); return true;
    case WEIR_SOURCE_ENDED: source->ended |= !stays_open; return true;
    case WEIR_SOURCE_DRAINED: source->ended = true; return true;
    default: break;
    }
    if (event->change == WEIR_SPLIT_ADDED && !weir_split_is_implicit(event->split)) remove_implicit(source);
    split *part = split_of(source, event->split);
    if (part == NULL) return false;
    if (event->change == WEIR_SPLIT_ENDED) part->active &= stays_open;
    if (event->change == WEIR_SPLIT_ADDED) part->active = true;
    if (event->change == WEIR_SPLIT_ADVANCED) part->floor = weir_int64_max(part->floor, event->watermark);
    part->idle = event->change == WEIR_SPLIT_IDLE;
    return true;
}

/* Timelines */

typedef struct survey {
    weir_time least; /* Of the splits that count. */
    weir_time most;  /* Of the idle ones. */
    bool any_counts;
    bool all_ended;
    bool any_record;
} survey;

static survey look_at(const weir_watermarks *watermarks, uint64_t sources, const split *except) {
    survey seen = {WEIR_TIME_MAX, WEIR_TIME_MIN, false, true, false};
    for (uint32_t i = 0; i < watermarks->plan->job->source_count; i++) {
        const track *source = &watermarks->tracks[i];
        if ((sources >> i & 1) == 0) continue;
        seen.any_record |= source->records != 0;
        if (source->ended) continue;
        bool any_active = seen.all_ended = false;
        for (const split *part = source->splits.items; part < source->splits.items + source->splits.count; part++) {
            any_active |= part->active;
            if (!part->active || part == except) continue;
            if (part->idle)
                seen.most = weir_int64_max(seen.most, watermark_of(source, part));
            else
                seen.least = weir_int64_min(seen.least, watermark_of(source, part));
            seen.any_counts |= !part->idle;
        }
        /* On a cluster, other subtasks may have all the splits, and which are this one's is known once it is open. */
        bool is_hosted = watermarks->environment->hosted != NULL;
        bool may_have_none = is_hosted && watermarks->plan->job->sources[i]->source.names_splits;
        if ((any_active || may_have_none) && (source->opened || !is_hosted)) continue;
        seen.least = WEIR_TIME_MIN; /* Its splits are yet to come. */
        seen.any_counts = true;
    }
    return seen;
}

/* Time ends only where that does something, so that other jobs, and one that has read nothing yet, can be run again. */
static weir_time combined(const weir_watermarks *watermarks, uint32_t index) {
    survey seen = look_at(watermarks, watermarks->plan->timelines[index], NULL);
    if (seen.all_ended && watermarks->environment->hosted != NULL) return WEIR_TIME_MAX; /* Other subtasks decide. */
    if (seen.all_ended) return watermarks->plan->has_event_timers && seen.any_record ? WEIR_TIME_MAX : WEIR_TIME_MIN;
    return seen.any_counts ? seen.least : seen.most;
}

static bool reaches(weir_time watermark, weir_time horizon) {
    return watermark >= horizon && horizon != WEIR_TIME_MAX;
}

static void aim(weir_watermarks *watermarks, const weir_time *horizons) {
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++) {
        front *line = &watermarks->timelines[i];
        line->target = weir_int64_max(line->current, combined(watermarks, i));
        watermarks->storming |= line->target > line->current && reaches(line->target, horizons[i]);
    }
}

static void publish(const weir_watermarks *watermarks, weir_round *round, uint32_t position) {
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++)
        weir_round_watermarks(round, i)[position] = watermarks->timelines[i].current;
}

/* Fills one timeline for the round's records, as if `part` went on alone. Returns how many come before a storm. */
static uint32_t step_through(const track *source, split part, const front *line, weir_time horizon,
                             const weir_round *round, size_t offset, weir_time *steps) {
    const weir_chunk *chunk = round->chunk;
    const uint8_t *time = (const uint8_t *)weir_chunk_record(chunk, round->first) + offset;
    size_t stride = chunk->records.record_size;
    bool any_bad = chunk->causes.count != 0;
    weir_time watermark = steps[0];
    for (uint32_t i = 0, count = round->count; i < count; steps[++i] = watermark, time += stride) {
        bool rises =
            (!any_bad || weir_chunk_cause(chunk, round->first + i) == NULL) && *(const weir_time *)time > part.highest;
        if (!rises && i != 0) continue;
        if (rises) part.highest = *(const weir_time *)time;
        weir_time next = weir_int64_min(watermark_of(source, &part), line->others);
        if (WEIR_UNLIKELY(reaches(next, horizon) && next > watermark)) return i;
        watermark = weir_int64_max(watermark, next);
    }
    return round->count;
}

static weir_time highest_in(const weir_round *round, size_t offset, weir_time highest) {
    for (size_t i = round->first; i < round->first + round->count; i++)
        if (weir_chunk_cause(round->chunk, i) == NULL)
            highest = weir_int64_max(
                highest, *(const weir_time *)((const uint8_t *)weir_chunk_record(round->chunk, i) + offset));
    return highest;
}

weir_status weir_refuse_after_end(const weir_node *node, weir_error *err) {
    return weir_fail(err, WEIR_REFUSED,
                     "'%s' has new records, but an earlier run reached the end of its input and fired all event-time "
                     "timers and windows, "
                     "so results would be split or repeated. Start over with --fresh, and add --keep-open if more "
                     "input is to follow",
                     weir_node_name(node));
}

static weir_status admit_records(weir_watermarks *watermarks, const weir_time *horizons, weir_round *round,
                                 weir_error *err) {
    const weir_chunk *chunk = round->chunk;
    const weir_node *node = watermarks->plan->job->sources[chunk->source];
    track *source = &watermarks->tracks[chunk->source];
    split *part = node->timestamp != NULL ? split_of(source, chunk->split) : NULL;
    if (node->timestamp != NULL && part == NULL) return weir_out_of_memory(err);
    if (part != NULL) part->idle = false;
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++) {
        front *line = &watermarks->timelines[i];
        weir_time *steps = weir_round_watermarks(round, i);
        uint64_t sources = watermarks->plan->timelines[i];
        if (part == NULL || (sources >> chunk->source & 1) == 0) {
            for (uint32_t position = 1; position <= round->count; position++) steps[position] = steps[0];
            continue;
        }
        if (line->current == WEIR_TIME_MAX) return weir_refuse_after_end(node, err);
        line->others = part->active ? look_at(watermarks, sources, part).least : WEIR_TIME_MIN;
        uint32_t calm = step_through(source, *part, line, horizons[i], round, node->timestamp->offset, steps);
        if (calm == round->count) continue;
        round->count = calm + 1;
        watermarks->storming = true;
    }
    source->records += round->count;
    if (part == NULL) return WEIR_OK;
    part->highest = highest_in(round, node->timestamp->offset, part->highest);
    uint32_t last_step = round->count - watermarks->storming;
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++) {
        front *line = &watermarks->timelines[i];
        line->target = line->current = weir_round_watermarks(round, i)[last_step];
    }
    if (watermarks->storming) aim(watermarks, horizons);
    publish(watermarks, round, round->count);
    return WEIR_OK;
}

weir_status weir_watermarks_admit(weir_watermarks *watermarks, weir_chunk *chunk, const weir_time *horizons,
                                  weir_round *round, weir_error *err) {
    track *source = &watermarks->tracks[chunk->source];
    if (!weir_round_reserve(round, chunk->count - chunk->admitted)) return weir_out_of_memory(err);
    for (size_t i = 0; i < chunk->events.count; i++)
        if (!apply(watermarks, source, &chunk->events.items[i])) return weir_out_of_memory(err);
    aim(watermarks, horizons); /* Also with no events: a restored storm may not have moved any stage yet. */
    chunk->events.count = 0;
    if (!watermarks->storming) weir_watermarks_settle(watermarks);
    publish(watermarks, round, 0);
    if (watermarks->storming || chunk->admitted == chunk->count) return WEIR_OK;

    if (chunk->users == 1) chunk->first_number = source->records - chunk->admitted;
    round->chunk = chunk;
    round->first = chunk->admitted;
    round->count = (uint32_t)(chunk->count - chunk->admitted);
    weir_status status = admit_records(watermarks, horizons, round, err);
    chunk->admitted += round->count;
    return status;
}

weir_status weir_watermarks_hold(const weir_watermarks *watermarks, weir_round *round, weir_error *err) {
    if (!weir_round_reserve(round, 0)) return weir_out_of_memory(err);
    publish(watermarks, round, 0);
    return WEIR_OK;
}

/* Storms */

bool weir_watermarks_storming(const weir_watermarks *watermarks) {
    return watermarks->storming;
}

weir_time weir_watermarks_target(const weir_watermarks *watermarks, uint32_t timeline) {
    return watermarks->timelines[timeline].target;
}

void weir_watermarks_resume(weir_watermarks *watermarks, uint32_t timeline, weir_time reached) {
    front *line = &watermarks->timelines[timeline];
    line->target = weir_int64_max(line->target, reached);
    watermarks->storming |= line->target > line->current;
}

void weir_watermarks_settle(weir_watermarks *watermarks) {
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++)
        watermarks->timelines[i].current = watermarks->timelines[i].target;
    watermarks->storming = false;
}

weir_time weir_watermarks_lead(const weir_watermarks *watermarks, uint32_t source) {
    const track *seen = &watermarks->tracks[source];
    weir_time lead = WEIR_TIME_MAX;
    for (const split *part = seen->splits.items; part < seen->splits.items + seen->splits.count; part++)
        if (part->active && !part->idle) lead = weir_int64_min(lead, part->highest);
    return lead != WEIR_TIME_MAX ? lead : WEIR_TIME_MIN;
}

bool weir_watermarks_idle(const weir_watermarks *watermarks, uint32_t timeline) {
    survey seen = look_at(watermarks, watermarks->plan->timelines[timeline], NULL);
    return !seen.all_ended && !seen.any_counts;
}

weir_source_time weir_watermarks_source_time(const weir_watermarks *watermarks, uint32_t source) {
    const track *own = &watermarks->tracks[source];
    survey seen = look_at(watermarks, UINT64_C(1) << source, NULL);
    weir_source_time time = {.watermark = seen.any_counts ? seen.least : seen.most,
                             .foremost = WEIR_TIME_MIN,
                             .highest = WEIR_TIME_MIN,
                             .counts = seen.any_counts && !own->holds};
    for (const split *part = own->splits.items; part < own->splits.items + own->splits.count; part++) {
        time.foremost = weir_int64_max(time.foremost, watermark_of(own, part));
        time.highest = weir_int64_max(time.highest, part->highest);
        time.splits += part->active;
        if (part->active && !part->idle && watermark_of(own, part) == seen.least) time.hindmost_split = part->id;
    }
    return time;
}

bool weir_watermarks_time_ended(const weir_watermarks *watermarks) {
    for (uint32_t i = 0; i < watermarks->plan->timeline_count; i++)
        if (watermarks->timelines[i].target == WEIR_TIME_MAX) return true;
    return false;
}

/* Snapshots */

void weir_watermarks_save(const weir_watermarks *watermarks, uint32_t source, weir_buf *out) {
    const track *seen = &watermarks->tracks[source];
    weir_put_varint(out, seen->records);
    weir_put_varint(out, seen->splits.count);
    for (const split *part = seen->splits.items; part < seen->splits.items + seen->splits.count; part++) {
        weir_put_u64(out, part->id);
        weir_put_u64(out, (uint64_t)part->highest);
        weir_put_u64(out, (uint64_t)part->floor);
        weir_put_u8(out, (uint8_t)(part->active | part->idle << 1));
    }
}

void weir_watermarks_load(weir_watermarks *watermarks, uint32_t source, weir_reader *reader) {
    track *seen = &watermarks->tracks[source];
    /* On a cluster, every subtask saves what it knows, and the furthest is right. */
    uint64_t records = weir_take_varint(reader);
    seen->records = WEIR_MAX(seen->records, records);
    for (uint64_t left = weir_take_varint(reader); left > 0 && !reader->failed; left--) {
        split *part = split_of(seen, weir_take_u64(reader));
        reader->failed |= part == NULL;
        if (part == NULL) return;
        part->highest = weir_int64_max(part->highest, (weir_time)weir_take_u64(reader));
        part->floor = weir_int64_max(part->floor, (weir_time)weir_take_u64(reader));
        uint8_t flags = weir_take_u8(reader);
        part->active = (flags & 1) != 0;
        part->idle = (flags & 2) != 0;
    }
}
