/* Value, reducing and aggregating state. */
#include "state/cell.h"

#include "state/queue.h"

bool weir_cell_set(weir_part *part, weir_bytes value, weir_time stamp) {
    if (part->ttl != 0 && weir_part_present(part)) stamp = WEIR_MAX(stamp, weir_cell_get(part).stamp);
    if (part->form.value_size != 0) {
        weir_cell_fill(&part->form, *part->row + part->offset, value, stamp);
        weir_part_row(part)->present |= part->bit;
        *part->changed = true;
    } else {
        weir_page root = weir_root(part);
        if (!weir_page_resize(part, root, value.size + part->form.stamp_size)) return false;
        weir_cell_fill(&part->form, root.blob->data, value, stamp);
        weir_page_truncate(part, root, root.blob->size);
    }
    return weir_queue_stamp(part, stamp);
}

bool weir_cell_clear(weir_part *part) {
    if (part->form.value_size == 0) return weir_page_drop(part, weir_root(part));
    memset(*part->row + part->offset, 0, part->form.value_size + part->form.stamp_size);
    weir_part_row(part)->present &= ~part->bit;
    *part->changed = true;
    return true;
}

bool weir_cell_expire(weir_part *part, weir_time cutoff, weir_time *oldest) {
    weir_time stamp = weir_cell_get(part).stamp;
    part->expired += stamp <= cutoff;
    if (stamp <= cutoff) return weir_cell_clear(part);
    *oldest = stamp;
    return true;
}

static bool renew(weir_part *part, weir_time old) {
    weir_time stamp = weir_part_stamp(part);
    if (stamp <= old) return true;
    if (part->form.value_size == 0 && !weir_page_edit(part, weir_root(part))) return false;
    weir_bytes value = weir_cell_get(part).value;
    memcpy((uint8_t *)value.data + value.size, &stamp, sizeof stamp);
    *part->changed = true;
    return true;
}

static bool load(weir_part *part, void *value) {
    if (!weir_part_present(part)) return false;
    weir_item item = weir_cell_get(part);
    if (item.stamp <= weir_part_cutoff(part)) {
        bool visible = part->return_expired && weir_part_decode(part, item.value, value);
        part->expired++;
        return weir_cell_clear(part) && visible;
    }
    return weir_part_decode(part, item.value, value) && (!part->refresh_on_read || renew(part, item.stamp));
}

static void store(weir_part *part, const void *value) {
    weir_bytes bytes;
    if (weir_part_encode(part, value, &bytes)) weir_cell_set(part, bytes, weir_part_stamp(part));
}

/* Whether a job's function may work on the slot itself. */
static inline bool is_bare(const weir_part *part) {
    return part->plain && part->ttl == 0;
}

bool weir_state_get(weir_context *ctx, const weir_state *state, void *value) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_CELL);
    if (part == NULL || !weir_part_present(part)) return false;
    if (state->kind != WEIR_STATE_AGGREGATING) return load(part, value);
    void *accumulator = is_bare(part) ? ctx->row + part->offset : weir_scratch(ctx, state->type->size);
    if (accumulator == NULL || (!is_bare(part) && !load(part, accumulator))) return false;
    state->result->call(ctx, accumulator, value);
    return true;
}

void weir_state_set(weir_context *ctx, const weir_state *state, const void *value) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_CELL | WEIR_USE_WRITE);
    if (part != NULL) store(part, value);
}

void weir_state_accumulate(weir_context *ctx, const weir_state *state, const void *value) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_CELL | WEIR_USE_WRITE);
    if (part == NULL) return;
    if (WEIR_UNLIKELY(state->combine == NULL)) {
        weir_fail_job(ctx, WEIR_USAGE, "%s:%d: state '%s' is a value state; use weir_set", state->site.file,
                      state->site.line, state->name);
        return;
    }
    bool reducing = state->kind == WEIR_STATE_REDUCING;
    if (is_bare(part) && (!reducing || weir_part_present(part))) {
        weir_part_row(part)->present |= part->bit;
        ctx->changed = true;
        state->combine->call(ctx, value, ctx->row + part->offset);
        return;
    }
    void *so_far = weir_scratch(ctx, state->type->size);
    if (so_far == NULL) return;
    bool found = load(part, so_far);
    if (!found && reducing) {
        store(part, value);
        return;
    }
    if (!found) memset(so_far, 0, state->type->size);
    state->combine->call(ctx, value, so_far);
    store(part, so_far);
}
