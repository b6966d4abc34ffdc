#include "control/monitor/history.h"

static const uint64_t steps[WEIR_HISTORY_RINGS] = {1, 15, 120};

size_t weir_tracked_nodes(const weir_job *job, const weir_node *nodes[WEIR_TRACKED_MAX]) {
    size_t count = 0;
    for (uint32_t i = 0; i < job->node_count && count < WEIR_TRACKED_MAX; i++) {
        const weir_node *node = job->nodes[i];
        if (node->kind == WEIR_NODE_OPERATOR && (weir_node_has_keyed_state(node) || node->info.state_count != 0))
            nodes[count++] = node;
    }
    return count;
}

void weir_history_add(weir_history *history, const weir_run_report *report, uint32_t attempt) {
    const weir_job *job = report->plan->job;
    weir_point point = {.time = report->time,
                        .running_ms = report->running_ms,
                        .attempt = attempt,
                        .resident_bytes = report->resident_bytes};
    for (uint32_t i = 0; i < job->source_count; i++)
        point.records_read += report->pipeline.operators[job->sources[i]->index].records_in;
    const weir_node *nodes[WEIR_TRACKED_MAX];
    for (size_t i = 0, count = weir_tracked_nodes(job, nodes); i < count; i++) {
        const weir_reading *own = &report->pipeline.operators[nodes[i]->index];
        point.traces[i] = (weir_trace){own->records_in, own->state.keys, own->state.keys_created, own->state.bytes};
    }
    uint64_t number = history->rings[0].added;
    for (size_t i = 0; i < WEIR_HISTORY_RINGS; i++) {
        weir_ring *ring = &history->rings[i];
        if (number % steps[i] != 0) continue;
        ring->points[ring->added % WEIR_HISTORY_POINTS] = point;
        ring->added++;
    }
}

const weir_point *weir_history_before(const weir_history *history, weir_duration age) {
    const weir_point *now = weir_ring_back(&history->rings[0], 0), *oldest = now;
    for (const weir_ring *ring = history->rings; ring < history->rings + WEIR_HISTORY_RINGS; ring++) {
        for (size_t back = 0; back < weir_ring_count(ring); back++) {
            const weir_point *point = weir_ring_back(ring, back);
            if (point->attempt != now->attempt) break;
            if (now->running_ms - point->running_ms >= age) return point;
            if (point->running_ms < oldest->running_ms) oldest = point;
        }
    }
    return oldest;
}

const weir_ring *weir_history_covering(const weir_history *history, weir_duration span) {
    size_t i = 0;
    while (i + 1 < WEIR_HISTORY_RINGS && history->rings[i].added > WEIR_HISTORY_POINTS &&
           span > (weir_duration)steps[i] * WEIR_HISTORY_POINTS * 1000)
        i++;
    return &history->rings[i];
}
