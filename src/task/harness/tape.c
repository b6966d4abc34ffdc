#include "task/harness/tape.h"

#include "base/error.h"
#include "record/codec.h"

enum { RECORDS_PER_CUE = 4096 };

/* The configuration of an input or output. */
typedef struct head {
    weir_tape *tape;
    const weir_node *node;
    weir_function function;
    weir_recording *recording;
} head;

void weir_tape_destroy(weir_tape *tape) {
    for (weir_recording *recording = tape->recordings; recording != NULL; recording = recording->next)
        weir_buf_destroy(&recording->bytes);
    free(tape->cues.items);
    weir_arena_destroy(&tape->arena);
}

static weir_poll play(weir_context *ctx, const head *input, weir_collector *out) {
    weir_tape *tape = input->tape;
    if (tape->played == tape->cues.count) return tape->ends ? WEIR_END : WEIR_IDLE;
    const weir_cue *cue = &tape->cues.items[tape->played];
    if (strcmp(cue->input, input->node->endpoint) != 0) return WEIR_IDLE;
    tape->played++;
    if (cue->type == NULL) {
        weir_split_advance(ctx, 0, cue->watermark);
    } else if (!weir_type_equal(cue->type, input->node->type)) {
        weir_fail_job(ctx, WEIR_USAGE, "records were fed after the snapshot in a type that '%s' no longer has",
                      cue->input);
    } else {
        void *record = weir_scratch(ctx, cue->type->size);
        for (weir_reader reader = weir_reader_of(cue->records); record != NULL && reader.left > 0;
             out->emit(out, record))
            weir_value_decode(cue->type, &reader, record);
    }
    return WEIR_MORE;
}

static void open_input(weir_context *ctx) {
    weir_split_add(ctx, 0);
}

static void read_input(weir_context *ctx, const void *result, void *out) {
    **(weir_poll *const *)result = play(ctx, weir_config(ctx), out);
}

static void write_output(weir_context *ctx, const void *record, WEIR_UNUSED void *out) {
    const head *output = weir_config(ctx);
    weir_buf *bytes = &output->recording->bytes;
    weir_put_u64(bytes, (uint64_t)weir_timestamp(ctx));
    weir_value_encode(output->node->type, record, bytes);
    if (bytes->failed) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
}

static weir_recording *recording_of(weir_tape *tape, const char *output) {
    for (weir_recording *recording = tape->recordings; recording != NULL; recording = recording->next)
        if (strcmp(recording->output, output) == 0) return recording;
    weir_recording *recording =
        weir_arena_copy(&tape->arena, &(weir_recording){.output = output, .next = tape->recordings}, sizeof *recording);
    if (recording == NULL || !weir_arena_own(&tape->arena, &recording->output)) return NULL;
    return tape->recordings = recording;
}

weir_status weir_tape_bind(weir_tape *tape, weir_job *job, weir_error *err) {
    for (uint32_t i = 0; i < job->node_count; i++) {
        weir_node *node = job->nodes[i];
        if (node->endpoint == NULL) continue;
        head *end = weir_job_alloc(job, sizeof *end);
        if (end == NULL) return weir_out_of_memory(err);
        if (node->kind == WEIR_NODE_SOURCE) {
            *end =
                (head){tape, node, {WEIR_SHAPE_READER, node->endpoint, NULL, node->type, read_input, NULL, NULL}, NULL};
            weir_node_bind_source(
                node, &(weir_source){.reader = &end->function, .open = open_input, .endless = true, .config = end});
            continue;
        }
        *end = (head){tape,
                      node,
                      {WEIR_SHAPE_WRITER, node->endpoint, node->type, NULL, write_output, NULL, NULL},
                      recording_of(tape, node->endpoint)};
        if (end->recording == NULL) return weir_out_of_memory(err);
        weir_node_bind_sink(node, &(weir_sink){.writer = &end->function, .single = true, .config = end});
    }
    return WEIR_OK;
}

static bool add_cue(weir_tape *tape, weir_cue cue) {
    return weir_arena_own(&tape->arena, &cue.input) && weir_vector_push(&tape->cues, cue);
}

weir_status weir_tape_add_records(weir_tape *tape, const weir_node *input, const void *records, size_t count,
                                  weir_error *err) {
    weir_buf bytes = {0};
    bool added = true;
    for (size_t i = 0; added && i < count; i++) {
        weir_value_encode(input->type, (const uint8_t *)records + i * input->type->size, &bytes);
        if (i + 1 != count && (i + 1) % RECORDS_PER_CUE != 0) continue;
        weir_bytes kept = {bytes.failed ? NULL : weir_arena_copy(&tape->arena, bytes.data, bytes.size), bytes.size};
        added = kept.data != NULL && add_cue(tape, (weir_cue){input->endpoint, input->type, kept, 0});
        bytes.size = 0;
    }
    weir_buf_destroy(&bytes);
    return added ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_tape_add_watermark(weir_tape *tape, const weir_node *input, weir_time watermark, weir_error *err) {
    return add_cue(tape, (weir_cue){.input = input->endpoint, .watermark = watermark}) ? WEIR_OK
                                                                                       : weir_out_of_memory(err);
}

bool weir_tape_take(weir_tape *tape, const weir_node *output, void *record, weir_time *timestamp) {
    weir_recording *recording = recording_of(tape, output->endpoint);
    if (recording == NULL || recording->taken == recording->bytes.size) return false;
    weir_reader reader = weir_reader_of(
        (weir_bytes){recording->bytes.data + recording->taken, recording->bytes.size - recording->taken});
    *timestamp = (weir_time)weir_take_u64(&reader);
    weir_value_decode(output->type, &reader, record);
    recording->taken = recording->bytes.size - reader.left;
    return !reader.failed;
}

void weir_tape_mark(weir_tape *tape) {
    tape->saved = tape->played;
    for (weir_recording *recording = tape->recordings; recording != NULL; recording = recording->next)
        recording->saved_size = recording->bytes.size;
}

void weir_tape_rewind(weir_tape *tape) {
    tape->played = tape->saved;
    tape->ends = false;
    for (weir_recording *recording = tape->recordings; recording != NULL; recording = recording->next) {
        recording->bytes.size = recording->saved_size;
        recording->taken = WEIR_MIN(recording->taken, recording->saved_size);
    }
}
