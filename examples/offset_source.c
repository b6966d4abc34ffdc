/* A source of your own. It reads --count (1000) offsets from each of four partitions, and keeps its place in each in
 * operator state, so it goes on after a crash, and the partitions are dealt out again at another parallelism.
 * Writes partition,offset. */
#include <weir/weir.h>

enum { PARTITIONS = 4, RECORDS_PER_READ = 100 };

WEIR_RECORD(position, (int32, partition), (int64, offset));

WEIR_SPLIT_LIST_STATE(saved_positions, "positions", position);
WEIR_INSTANCE(
    reading, struct {
        position next[PARTITIONS];
        size_t count;
    });

static int64_t end_offset;

static void claim_partitions(weir_context *ctx) {
    reading_instance *mine = weir_instance(ctx, reading);
    if (weir_restored(ctx)) {
        weir_list_each(ctx, saved_positions, saved) mine->next[mine->count++] = saved;
        return;
    }
    for (uint32_t partition = weir_subtask(ctx); partition < PARTITIONS; partition += weir_parallelism(ctx))
        mine->next[mine->count++] = (position){.partition = (int32_t)partition};
}

WEIR_READER(read_partitions, position) {
    reading_instance *mine = weir_instance(ctx, reading);
    weir_poll poll = WEIR_END;
    for (position *next = mine->next; next < mine->next + mine->count; next++) {
        for (int i = 0; i < RECORDS_PER_READ && next->offset < end_offset; i++, next->offset++) weir_emit(out, *next);
        if (next->offset < end_offset) poll = WEIR_MORE;
    }
    return poll;
}

static void save_positions(weir_context *ctx, WEIR_UNUSED uint64_t checkpoint_id) {
    reading_instance *mine = weir_instance(ctx, reading);
    weir_list_update(ctx, saved_positions, mine->next, mine->count);
}

WEIR_JOB(job, "offset-source") {
    end_offset = weir_param(job, "count", int64, "1000");
    weir_output(weir_from(job, read_partitions, .uid = "partitions", .state = {saved_positions}, .parallel = true,
                          .instance = reading, .open = claim_partitions, .snapshot = save_positions));
}
