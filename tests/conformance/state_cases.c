/* state.txt and state_return_expired.txt: each operation is a record, and its result is what the job emits. */
#include <inttypes.h>

#include "vectors.h"

enum { OPERANDS_MAX = 512 };

WEIR_RECORD(command, (string, key), (string, line));
WEIR_RECORD(answer, (string, word));
WEIR_RECORD(mean, (int64, sum), (int64, count));

WEIR_REDUCE(sum, int64) {
    return weir_add(ctx, *so_far, *in);
}

WEIR_FOLD(add_to_mean, int64, mean) {
    *so_far = (mean){weir_add(ctx, so_far->sum, *in), so_far->count + 1};
}

WEIR_MAP(finish_mean, mean, int64) {
    return in->sum / in->count;
}

WEIR_VALUE_STATE(value, "value", int64);
WEIR_LIST_STATE(list, "list", int64);
WEIR_MAP_STATE(map, "map", string, int64);
WEIR_REDUCING_STATE(reducing, "reducing", int64, sum);
WEIR_AGGREGATING_STATE(aggregating, "aggregating", mean, add_to_mean, finish_mean);

static weir_state *tested;
static const char *current_key;

typedef struct operation {
    weir_string name;
    weir_string words[OPERANDS_MAX];
    int64_t numbers[OPERANDS_MAX];
    size_t count;
} operation;

static void say_number(weir_context *ctx, WEIR_OUT(answer) *out, bool present, int64_t number) {
    weir_emit(out, (answer){present ? weir_format(ctx, "%" PRId64, number) : weir_text("null")});
}

static void say_truth(WEIR_OUT(answer) *out, bool truth) {
    weir_emit(out, (answer){weir_text(truth ? "true" : "false")});
}

static bool on_single(weir_context *ctx, const operation *op, WEIR_OUT(answer) *out) {
    int64_t found = 0;
    if (weir_string_is(op->name, "get")) {
        bool present = tested == value      ? weir_try_get(ctx, value, &found)
                       : tested == reducing ? weir_try_get(ctx, reducing, &found)
                                            : weir_try_get(ctx, aggregating, &found);
        say_number(ctx, out, present, found);
    } else if (weir_string_is(op->name, "update") && weir_string_is(op->words[0], "null")) {
        weir_clear(ctx, value);
    } else if (weir_string_is(op->name, "update")) {
        weir_set(ctx, value, op->numbers[0]);
    } else if (weir_string_is(op->name, "add") && tested == reducing) {
        weir_accumulate(ctx, reducing, op->numbers[0]);
    } else if (weir_string_is(op->name, "add")) {
        weir_accumulate(ctx, aggregating, op->numbers[0]);
    } else {
        return false;
    }
    return true;
}

static bool on_list(weir_context *ctx, const operation *op, WEIR_OUT(answer) *out) {
    if (weir_string_is(op->name, "get")) {
        weir_list_each(ctx, list, element) say_number(ctx, out, true, element);
    } else if (weir_string_is(op->name, "add")) {
        weir_list_add(ctx, list, op->numbers[0]);
    } else if (weir_string_is(op->name, "add_all")) {
        weir_list_add_all(ctx, list, op->numbers, op->count);
    } else if (weir_string_is(op->name, "update")) {
        weir_list_update(ctx, list, op->numbers, op->count);
    } else {
        return false;
    }
    return true;
}

static bool on_whole_map(weir_context *ctx, const operation *op, WEIR_OUT(answer) *out) {
    if (weir_string_is(op->name, "keys")) {
        weir_map_each(ctx, map, entry) weir_emit(out, (answer){entry.key});
    } else if (weir_string_is(op->name, "values")) {
        weir_map_each(ctx, map, entry) say_number(ctx, out, true, entry.value);
    } else if (weir_string_is(op->name, "entries")) {
        weir_map_each(ctx, map, entry) {
            weir_emit(out, (answer){weir_format(ctx, "%.*s:%" PRId64, WEIR_STRING_ARGS(entry.key), entry.value)});
        }
    } else if (weir_string_is(op->name, "iter_remove")) {
        weir_map_each(ctx, map, entry) {
            if (weir_string_equal(entry.key, op->words[0])) weir_map_remove(ctx, map, entry.key);
        }
    } else {
        return false;
    }
    return true;
}

static bool on_map(weir_context *ctx, const operation *op, WEIR_OUT(answer) *out) {
    int64_t found = 0;
    if (weir_string_is(op->name, "get")) {
        bool present = weir_map_try_get(ctx, map, op->words[0], &found);
        say_number(ctx, out, present, found);
    } else if (weir_string_is(op->name, "put") || weir_string_is(op->name, "put_all")) {
        for (size_t i = 0; i + 1 < op->count; i += 2) weir_map_put(ctx, map, op->words[i], op->numbers[i + 1]);
    } else if (weir_string_is(op->name, "remove")) {
        weir_map_remove(ctx, map, op->words[0]);
    } else if (weir_string_is(op->name, "contains")) {
        say_truth(out, weir_map_contains(ctx, map, op->words[0]));
    } else if (weir_string_is(op->name, "is_empty")) {
        say_truth(out, weir_is_empty(ctx, map));
    } else {
        return on_whole_map(ctx, op, out);
    }
    return true;
}

WEIR_PROCESS(perform, command, answer) {
    operation op = {0};
    weir_string rest = in->line;
    weir_string_split(&rest, ' ', &op.name);
    for (; op.count < OPERANDS_MAX && weir_string_split(&rest, ' ', &op.words[op.count]); op.count++)
        op.numbers[op.count] = strtoll(weir_format(ctx, "%.*s", WEIR_STRING_ARGS(op.words[op.count])).data, NULL, 10);
    if (weir_string_is(op.name, "clear"))
        weir_clear(ctx, tested);
    else if (!(tested == list ? on_list : tested == map ? on_map : on_single)(ctx, &op, out))
        weir_reject(ctx, "no such operation");
}

static void declare(weir_job *job) {
    weir_keyed *keyed = weir_key_by(weir_input(job, command), "key");
    weir_output(weir_process(keyed, perform, .uid = "tested", .state = {tested}));
}

static void start(trial *run) {
    static const weir_job_definition job = {WEIR_ABI_VERSION, "state", declare, WEIR_SITE};
    weir_state *const kinds[] = {value, list, map, reducing, aggregating};
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++)
        if (i == 0 || strcmp(kinds[i]->name, option_text(run, "kind")) == 0) tested = kinds[i];
    tested->ttl = option_number(run, "ttl");
    tested->refresh_on_read = tested->ttl != 0 && strcmp(option_text(run, "refresh"), "read_write") == 0;
    tested->return_expired = tested->ttl != 0 && strcmp(option_text(run, "visibility"), "return_expired") == 0;
    run->reads_expired = tested->keep_expired = tested->return_expired;
    current_key = "none";
    run->test = weir_test_start(&job, .backend = run->backend, .memory_bytes = run->memory_bytes);
}

static bool step(trial *run, const vector_line *line) {
    if (line_is(line, "clock")) {
        weir_test_clock(run->test, line_number_at(line, 1));
    } else if (line_is(line, "key")) {
        current_key = line->words.items[line->words.count - 1];
    } else {
        weir_test_feed(run->test, command, weir_text(current_key), weir_text(line->text));
    }
    for (answer said; weir_test_take(run->test, answer, &said);) add_word(run, "%.*s", WEIR_STRING_ARGS(said.word));
    if (tested == map) sort_words(run->result.items, run->result.count);
    return true;
}

const vector_format state_format = {"state.txt", start, step, NULL, true};
const vector_format return_expired_format = {"state_return_expired.txt", start, step, NULL, true};
