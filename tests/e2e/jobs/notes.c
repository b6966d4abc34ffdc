/* Keeps a note of 200 random letters for each key, and emits the visits that find a wrong one, or none after the first.
 * Arguments: --records N --keys N [--ttl DURATION] [--per-second N] [--idle-from N] */
#include <weir/weir.h>

WEIR_RECORD(visit, (int64, key), (int64, number));
WEIR_VALUE_STATE(note, "note", string);

static int64_t key_count, idle_from;

WEIR_GENERATOR(make_visit, visit) {
    return (visit){(int64_t)index % key_count, (int64_t)index};
}

WEIR_PROCESS(remember, visit, visit) {
    if (in->number >= idle_from) return;
    char letters[200];
    uint64_t random = (uint64_t)in->key + 1;
    for (size_t i = 0; i < sizeof letters; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        letters[i] = (char)('a' + (random >> 33) % 26);
    }
    weir_string wanted = {letters, sizeof letters};
    if (weir_string_equal(weir_get(ctx, note), wanted) != (in->number >= key_count)) weir_emit(out, *in);
    weir_set(ctx, note, wanted);
}

WEIR_JOB(job, "notes") {
    key_count = weir_param(job, "keys", int64, NULL);
    idle_from = weir_param(job, "idle-from", int64, "1000000000");
    note->ttl = weir_param_duration(job, "ttl", "0s");
    weir_stream *visits = weir_generate(job, make_visit, .count = (uint64_t)weir_param(job, "records", int64, NULL),
                                        .per_second = (uint64_t)weir_param(job, "per-second", int64, "0"));
    weir_output(weir_process(weir_key_by(visits, "key"), remember, .uid = "notes", .state = {note}));
}
