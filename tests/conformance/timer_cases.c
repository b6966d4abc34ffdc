/* timers.txt. The actions that wait for a timer's callback are state too, so that they survive restores. */
#include <inttypes.h>

#include "vectors.h"

WEIR_RECORD(action, (time, target), (bool, registers));
WEIR_RECORD(queued, (time, trigger), (action, action));
WEIR_RECORD(command, (string, key), (optional(time), trigger), (action, action), (time, timestamp));
WEIR_RECORD(firing, (string, key), (time, due));

WEIR_LIST_STATE(waiting, "waiting", queued);

static void perform(weir_context *ctx, action asked) {
    (asked.registers ? weir_set_event_timer : weir_delete_event_timer)(ctx, asked.target);
}

WEIR_PROCESS(on_command, command, firing) {
    if (in->trigger.present)
        weir_list_add(ctx, waiting, (queued){in->trigger.value, in->action});
    else
        perform(ctx, in->action);
}

WEIR_ON_TIMER(on_timer, firing) {
    weir_emit(out, (firing){weir_key(ctx, string), due});
    size_t kept = 0;
    weir_list_each(ctx, waiting, each) {
        if (each.trigger == due) {
            perform(ctx, each.action);
        } else {
            weir_list_add(ctx, waiting, each);
            kept++;
        }
    }
    weir_list_keep_last(ctx, waiting, kept);
}

static void declare(weir_job *job) {
    weir_keyed *keyed = weir_key_by(weir_input(job, command, .event_time = {.field = "timestamp"}), "key");
    weir_output(weir_process(keyed, on_command, .uid = "timers", .state = {waiting}, .on_event_time = on_timer,
                             .accept_late = true));
}

static void start(trial *run) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "timers", declare, WEIR_SITE};
    run->test =
        weir_test_start(&job, .backend = run->backend, .memory_bytes = run->memory_bytes, .manual_watermarks = true);
}

static void take_firings(trial *run) {
    size_t tied_from = 0;
    weir_time last = 0;
    for (firing fired; weir_test_take(run->test, firing, &fired); last = fired.due) {
        if (fired.due != last) tied_from = run->result.count;
        add_word(run, "%.*s:%" PRId64, WEIR_STRING_ARGS(fired.key), fired.due);
        sort_words(run->result.items + tied_from, run->result.count - tied_from);
    }
}

static bool step(trial *run, const vector_line *line) {
    const char *const *words = line->words.items;
    if (line_is(line, "watermark")) {
        weir_test_watermark(run->test, NULL, line_number_at(line, 1));
    } else if (line_is(line, "end")) {
        weir_test_end(run->test);
    } else if (line_is(line, "on_timer") && line->words.count == 5) {
        weir_test_feed(run->test, command, .key = weir_text(words[1]), .trigger = {line_number_at(line, 2), true},
                       .action = {line_number_at(line, 4), strcmp(words[3], "register") == 0});
    } else if ((line_is(line, "register") || line_is(line, "delete")) && line->words.count == 3) {
        weir_test_feed(run->test, command, .key = weir_text(words[1]),
                       .action = {line_number_at(line, 2), line_is(line, "register")});
    } else {
        return false;
    }
    take_firings(run);
    return true;
}

const vector_format timer_format = {"timers.txt", start, step, NULL, true};
