/* windows.txt. */
#include <inttypes.h>

#include "vectors.h"

WEIR_RECORD(element, (string, key), (time, timestamp), (int64, value));
WEIR_RECORD(result, (string, key), (time, start), (time, end), (int64, count), (int64, sum));
WEIR_SIDE_OUTPUT(late, "late", element);

WEIR_ON_WINDOW(report, weir_int64_summary, result) {
    weir_emit(out, (result){weir_key(ctx, string), window.start, window.end, in->count, in->sum});
}

static weir_window_options windows;

static void declare(weir_job *job) {
    weir_keyed *keyed = weir_key_by(weir_input(job, element, .event_time = {.field = "timestamp"}), "key");
    weir_stream *results = weir_stream_window(keyed, &windows);
    weir_output(results);
    weir_output(weir_side_output(results, late), .name = "late");
}

static void start(trial *run) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "windows", declare, WEIR_SITE};
    bool slides = strcmp(option_text(run, "type"), "sliding") == 0;
    windows = (weir_window_options){
        .tumbling = slides ? 0 : option_number(run, "size"),
        .sliding = slides ? option_number(run, "size") : 0,
        .every = option_number(run, "slide"),
        .session_gap = option_number(run, "gap"),
        .offset = option_number(run, "offset"),
        .lateness = option_number(run, "lateness"),
        .late = late,
        .summarize = "value",
        .result = report,
        .uid = "windows",
    };
    run->test =
        weir_test_start(&job, .backend = run->backend, .memory_bytes = run->memory_bytes, .manual_watermarks = true);
}

static bool step(trial *run, const vector_line *line) {
    if (line_is(line, "watermark"))
        weir_test_watermark(run->test, NULL, line_number_at(line, 1));
    else if (line_is(line, "end"))
        weir_test_end(run->test);
    else if (line_is(line, "element") && line->words.count == 4)
        weir_test_feed(run->test, element, weir_text(line->words.items[1]), line_number_at(line, 2),
                       line_number_at(line, 3));
    else
        return false;
    for (result fired; weir_test_take(run->test, result, &fired);)
        add_word(run, "%.*s:%" PRId64 ":%" PRId64 ":%" PRId64 ":%" PRId64, WEIR_STRING_ARGS(fired.key), fired.start,
                 fired.end, fired.count, fired.sum);
    for (element dropped; weir_test_take_from(run->test, "late", element, &dropped);) add_word(run, "late");
    sort_words(run->result.items, run->result.count);
    return true;
}

const vector_format window_format = {"windows.txt", start, step, NULL, true};
