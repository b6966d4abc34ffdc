/* Totals by key, which a timer reports and clears after a silence; then windows over all those results. */
#include "ledger.h"

#include "base/error.h"
#include "graph/job.h"

enum {
    EVENTS = 1500,
    KEYS = 200,
    SILENCE = 150,
    WINDOW = 100,
    BANDS = 3,
    STREAMS = KEYS + BANDS + 1,
    REJECTS = STREAMS - 1
};

WEIR_RECORD(event, (int64, key), (int64, value), (time, time));
WEIR_RECORD(posting, (int64, stream), (int64, band), (int64, value));
WEIR_RECORD(staged, (int64, number), (int64, checkpoint));

typedef struct transaction {
    WEIR_VECTOR(posting) postings;
    uint64_t checkpoint;
    bool synced;
    bool published;
} transaction;

static struct {
    uint64_t seed;
    event events[EVENTS];
    WEIR_VECTOR(transaction) transactions;
    bool has_power;
} world;

static uint64_t draw(uint64_t bound) {
    return weir_mix(world.seed++) % bound;
}

void ledger_reset(uint64_t seed) {
    for (size_t i = 0; i < world.transactions.count; i++) free(world.transactions.items[i].postings.items);
    world.transactions.count = 0;
    world.seed = seed;
    weir_time time = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        time += (int64_t)draw(draw(100) == 0 ? 500 : 3);
        world.events[i] = (event){(int64_t)draw(draw(2) == 0 ? 4 : KEYS), (int64_t)draw(1000), time};
    }
}

void ledger_set_power(bool on) {
    world.has_power = on;
}

/* The source */

WEIR_SPLIT_LIST_STATE(saved_offset, "offset", int64);
WEIR_INSTANCE(offset, int64_t);

static void restore_offset(weir_context *ctx) {
    weir_list_each(ctx, saved_offset, saved) *weir_instance(ctx, offset) = saved;
}

static void save_offset(weir_context *ctx, WEIR_UNUSED uint64_t id) {
    weir_list_update(ctx, saved_offset, weir_instance(ctx, offset), 1);
}

WEIR_READER(read_events, event) {
    int64_t *next = weir_instance(ctx, offset);
    for (uint64_t count = draw(40); count > 0 && *next < EVENTS; count--) weir_emit(out, world.events[(*next)++]);
    return *next == EVENTS ? WEIR_END : draw(4) == 0 ? WEIR_IDLE : WEIR_MORE;
}

/* The operators */

WEIR_MAP_STATE(amounts, "amounts", int64, int64);
WEIR_VALUE_STATE(total, "total", int64);
WEIR_VALUE_STATE(due_at, "due", time);

static bool is_bad(const event *one) {
    return one->value % 31 == 0;
}

WEIR_PROCESS(book, event, posting) {
    weir_map_put(ctx, amounts, in->value, weir_map_get(ctx, amounts, in->value) + in->value);
    weir_set(ctx, total, weir_get(ctx, total) + in->value);
    weir_delete_event_timer(ctx, weir_get(ctx, due_at));
    weir_set(ctx, due_at, in->time + SILENCE);
    weir_set_event_timer(ctx, in->time + SILENCE);
    weir_emit(out, (posting){in->key, in->key % BANDS, weir_get(ctx, total)});
    if (is_bad(in)) weir_reject(ctx, "bad");
}

WEIR_ON_TIMER(close_account, posting) {
    int64_t key = weir_key(ctx, int64), sum = 0;
    weir_map_each(ctx, amounts, each) sum += each.value;
    weir_emit(out, (posting){key, key % BANDS, -sum});
    weir_clear_all(ctx);
}

WEIR_ON_WINDOW(report, weir_int64_summary, posting) {
    weir_emit(out, (posting){KEYS + weir_key(ctx, int64), 0, in->sum + window.start});
}

/* The sinks */

WEIR_SPLIT_LIST_STATE(pending, "pending", staged);
WEIR_INSTANCE(open_transaction, size_t); /* Its number plus 1. */

static void post(weir_context *ctx, posting one) {
    size_t *open = weir_instance(ctx, open_transaction);
    if (*open == 0 && weir_vector_push(&world.transactions, (transaction){0})) *open = world.transactions.count;
    if (*open == 0 || !weir_vector_push(&world.transactions.items[*open - 1].postings, one)) abort();
}

WEIR_WRITER(write_posting, posting) {
    post(ctx, *in);
}

WEIR_WRITER(write_rejected, weir_rejected) {
    post(ctx, (posting){REJECTS, 0, 0});
}

static weir_status sync_transaction(void *number, WEIR_UNUSED weir_error *err) {
    world.transactions.items[(size_t)number].synced |= world.has_power;
    return WEIR_OK;
}

static void prepare(weir_context *ctx, uint64_t id) {
    size_t *open = weir_instance(ctx, open_transaction);
    if (*open == 0) return;
    size_t number = *open - 1;
    *open = 0;
    world.transactions.items[number].checkpoint = id;
    weir_list_add(ctx, pending, (staged){(int64_t)number, (int64_t)id});
    weir_defer(ctx, sync_transaction, (void *)number);
}

static void commit(weir_context *ctx, uint64_t id) {
    size_t kept = 0;
    weir_list_each(ctx, pending, each) {
        transaction *prepared = &world.transactions.items[each.number];
        if ((uint64_t)each.checkpoint > id) {
            weir_list_add(ctx, pending, each);
            kept++;
        } else if (!prepared->synced) {
            weir_fail_job(ctx, WEIR_REFUSED, "checkpoint %d completed before its output was synced", (int)id);
        } else {
            prepared->published |= world.has_power;
        }
    }
    weir_list_keep_last(ctx, pending, kept);
}

#define TWO_PHASES .state = {pending}, .instance = open_transaction, .prepare = prepare, .commit = commit

void ledger_bind_rejects(weir_job *job) {
    weir_node_bind_sink(job->rejects, &(weir_sink){.writer = write_rejected, .single = true, TWO_PHASES});
}

static void declare(weir_job *job) {
    weir_stream *events = weir_from(job, read_events, .uid = "events", .state = {saved_offset}, .instance = offset,
                                    .open = restore_offset, .snapshot = save_offset, .event_time = {.field = "time"});
    weir_stream *postings = weir_process(weir_key_by(events, "key"), book, .uid = "book",
                                         .state = {amounts, total, due_at}, .on_event_time = close_account);
    weir_to(postings, write_posting, .uid = "postings", TWO_PHASES);
    weir_stream *reports = weir_window(weir_key_by(postings, "band"), .tumbling = WINDOW, .summarize = "value",
                                       .result = report, .uid = "report");
    weir_to(reports, write_posting, .uid = "reports", .single = true, TWO_PHASES);
}

const weir_job_definition ledger_job = {WEIR_ABI_VERSION, "ledger", declare, WEIR_SITE};

/* The model */

/* Of each stream's values, in order. */
typedef uint64_t digests[STREAMS];

static void digest(digests all, int64_t stream, int64_t value) {
    all[stream] = weir_mix(all[stream] ^ (uint64_t)value);
}

typedef struct books {
    digests expected;
    int64_t totals[KEYS];
    weir_time due[KEYS];
    struct window {
        int64_t count;
        int64_t sum;
    } (*windows)[BANDS];
} books;

static void expect(books *model, int64_t key, int64_t value, weir_time time) {
    digest(model->expected, key, value);
    model->windows[time / WINDOW][key % BANDS].count++;
    model->windows[time / WINDOW][key % BANDS].sum += value;
}

static void close_silent(books *model, weir_time watermark) {
    for (int64_t key = 0; key < KEYS; key++) {
        if (model->due[key] == 0 || model->due[key] > watermark) continue;
        expect(model, key, -model->totals[key], model->due[key]);
        model->totals[key] = model->due[key] = 0;
    }
}

static void run_model(books *model) {
    size_t window_count = (size_t)(world.events[EVENTS - 1].time + SILENCE) / WINDOW + 1;
    model->windows = calloc(window_count, sizeof *model->windows);
    if (model->windows == NULL) abort();
    for (const event *one = world.events; one < world.events + EVENTS; one++) {
        if (is_bad(one)) {
            digest(model->expected, REJECTS, 0);
        } else {
            model->due[one->key] = one->time + SILENCE;
            expect(model, one->key, model->totals[one->key] += one->value, one->time);
        }
        close_silent(model, one->time - 1);
    }
    close_silent(model, WEIR_TIME_MAX);
    for (size_t i = 0; i < window_count; i++)
        for (int64_t band = 0; band < BANDS; band++)
            if (model->windows[i][band].count != 0)
                digest(model->expected, KEYS + band, model->windows[i][band].sum + (int64_t)i * WINDOW);
    free(model->windows);
}

static int by_checkpoint(const void *a, const void *b) {
    uint64_t first = ((const transaction *)a)->checkpoint, second = ((const transaction *)b)->checkpoint;
    return (first > second) - (first < second);
}

const char *ledger_audit(void) {
    books model = {0};
    digests committed = {0};
    run_model(&model);
    qsort(world.transactions.items, world.transactions.count, sizeof(transaction), by_checkpoint);
    for (const transaction *one = world.transactions.items; one < world.transactions.items + world.transactions.count;
         one++)
        for (size_t i = 0; one->published && i < one->postings.count; i++)
            digest(committed, one->postings.items[i].stream, one->postings.items[i].value);
    for (size_t stream = 0; stream < STREAMS; stream++)
        if (committed[stream] != model.expected[stream])
            return stream < KEYS      ? "a key's totals differ from the model's"
                   : stream < REJECTS ? "windows differ from the model's"
                                      : "rejects differ from the model's";
    return NULL;
}
