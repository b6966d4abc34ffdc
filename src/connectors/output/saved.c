#include "connectors/output/saved.h"

#include "base/error.h"
#include "connectors/output/publish.h"
#include "record/codec.h"
#include "record/type.h"
#include "state/items.h"

WEIR_UNION_LIST_STATE(saved_marks, "output-marks", weir_output_mark);
WEIR_UNION_LIST_STATE(saved_pieces, "staged-pieces", weir_piece);

void weir_saved_output_destroy(weir_saved_output *saved) {
    weir_arena_destroy(&saved->arena);
    free(saved->pieces.items);
}

void weir_declare_output_state(weir_sink *sink) {
    sink->state[0] = saved_marks;
    sink->state[1] = saved_pieces;
}

static bool add_mark(weir_saved_output *saved, const weir_output_mark *mark) {
    saved->location = weir_arena_text(&saved->arena, mark->location);
    saved->extension = weir_arena_text(&saved->arena, mark->extension);
    saved->lanes = WEIR_MAX(saved->lanes, mark->lane + 1);
    bool in_lane = mark->lane == saved->lane;
    saved->has_lane |= in_lane;
    if (in_lane) saved->total += (uint64_t)mark->total;
    if (in_lane && (uint64_t)mark->through > saved->through) {
        saved->through = (uint64_t)mark->through;
        saved->run = (uint64_t)mark->run;
    }
    return saved->location != NULL && saved->extension != NULL;
}

static bool add_piece(weir_saved_output *saved, const weir_piece *piece) {
    saved->owes = true;
    return piece->lane != saved->lane || weir_vector_push(&saved->pieces, *piece);
}

weir_status weir_saved_output_load(weir_saved_output *saved, weir_context *ctx, int64_t lane, weir_error *err) {
    saved->lane = lane;
    bool loaded = true;
    weir_list_each(ctx, saved_marks, mark) loaded = loaded && add_mark(saved, &mark);
    weir_list_each(ctx, saved_pieces, piece) loaded = loaded && add_piece(saved, &piece);
    weir_pieces_sort(&saved->pieces);
    return loaded && !weir_failed(ctx) ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status read_mark(void *saved, const weir_item *item, weir_error *err) {
    weir_output_mark mark;
    weir_reader reader = weir_reader_of(item->value);
    weir_value_decode(saved_marks->type, &reader, &mark);
    return add_mark(saved, &mark) ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status read_piece(void *context, const weir_item *item, weir_error *err) {
    weir_saved_output *saved = context;
    weir_piece piece;
    weir_reader reader = weir_reader_of(item->value);
    weir_value_decode(saved_pieces->type, &reader, &piece);
    return add_piece(saved, &piece) ? WEIR_OK : weir_out_of_memory(err);
}

static const weir_state_info *find_state(const weir_operator_info *sink, const weir_state *wanted) {
    for (const weir_state_info *state = sink->states; state != sink->states + sink->state_count; state++)
        if (strcmp(state->name, wanted->name) == 0 && weir_type_equal(state->type, wanted->type)) return state;
    return NULL;
}

weir_status weir_saved_output_read(weir_saved_output *saved, const weir_operator_info *sink, weir_error *err) {
    const weir_state_info *marks = find_state(sink, saved_marks);
    const weir_state_info *pieces = find_state(sink, saved_pieces);
    saved->lane = WEIR_COMMON_LANE;
    saved->is_ours = marks != NULL && pieces != NULL;
    if (!saved->is_ours) return WEIR_OK;
    weir_status status = weir_saved_items_each(sink, marks, read_mark, saved, err);
    if (status == WEIR_OK) status = weir_saved_items_each(sink, pieces, read_piece, saved, err);
    weir_pieces_sort(&saved->pieces);
    return status;
}

void weir_save_output(weir_context *ctx, const weir_output_mark *mark) {
    weir_clear(ctx, saved_marks);
    weir_clear(ctx, saved_pieces);
    if (mark != NULL) weir_list_add(ctx, saved_marks, *mark);
}

void weir_save_piece(weir_context *ctx, const weir_piece *piece) {
    weir_list_add(ctx, saved_pieces, *piece);
}
