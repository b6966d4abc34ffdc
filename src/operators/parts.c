#include "operators/parts.h"

static void save_latest(const weir_key_parts *parts) {
    const weir_state *latest = &parts->states->latest;
    weir_value_store(parts->ctx, latest, latest->hint, latest->type->size, parts->latest);
}

void weir_parts_put(weir_key_parts *parts, weir_time start, const void *part) {
    const weir_state *earlier = &parts->states->earlier;
    weir_latest_part *latest = parts->latest;
    if (parts->has_any && start < latest->start) {
        weir_state_put(parts->ctx, earlier, part, &start);
        return;
    }
    if (parts->has_any && start > latest->start) weir_state_put(parts->ctx, earlier, latest->part, &latest->start);
    if (part != latest->part) memcpy(latest->part, part, earlier->type->size);
    latest->start = start;
    parts->has_any = true;
    save_latest(parts);
}

void weir_parts_remove(weir_key_parts *parts, weir_time start) {
    const weir_state *earlier = &parts->states->earlier;
    weir_latest_part *latest = parts->latest;
    if (start != latest->start) {
        weir_state_remove(parts->ctx, earlier, &start);
        return;
    }
    parts->has_any = !weir_is_empty(parts->ctx, earlier);
    if (!parts->has_any) {
        weir_clear(parts->ctx, &parts->states->latest);
        return;
    }
    weir_cursor last = weir_state_seek(parts->ctx, earlier, true, NULL);
    weir_state_next(parts->ctx, earlier, &last, &latest->start, latest->part);
    weir_state_remove(parts->ctx, earlier, &latest->start);
    save_latest(parts);
}

static bool next_earlier(const weir_key_parts *parts, weir_parts_walk *walk, weir_time *start, void *part) {
    const weir_state *earlier = &parts->states->earlier;
    if (!walk->has_cursor) {
        if (weir_is_empty(parts->ctx, earlier)) return false;
        walk->cursor =
            weir_state_seek(parts->ctx, earlier, walk->backward, walk->bound != WEIR_TIME_MIN ? &walk->bound : NULL);
        walk->has_cursor = true;
    }
    return weir_state_next(parts->ctx, earlier, &walk->cursor, start, part);
}

bool weir_parts_next(const weir_key_parts *parts, weir_parts_walk *walk, weir_time *start, void *part) {
    if (!parts->has_any) return false;
    weir_time latest = parts->latest->start;
    if (!walk->backward && latest < walk->bound) return false;
    bool earlier_comes_first = walk->backward ? latest > walk->bound : !walk->is_past_earlier;
    if (!earlier_comes_first || !next_earlier(parts, walk, start, part)) {
        if (walk->backward && earlier_comes_first) return false;
        walk->is_past_earlier = true;
        *start = latest;
        if (part != NULL) memcpy(part, parts->latest->part, parts->states->earlier.type->size);
    }
    walk->bound = *start + (walk->backward ? -1 : 1);
    return true;
}
