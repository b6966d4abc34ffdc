#include "runtime/crew.h"

#include <sched.h>
#include <signal.h>

#include "base/error.h"

enum {
    SPIN_NS = 30000, /* About what a sleep and a wake cost. Rounds follow one another faster than that. */
    SIGNAL_STACK_SIZE = 256 << 10,
};

typedef struct hand {
    weir_bell bell;
    weir_crew *crew;
    uint32_t index;
    pthread_t thread;
    bool has_thread;
    weir_background snapshots;
    weir_background connectors;
    weir_errand_slot errands;
    weir_error error;
} hand;

struct weir_crew {
    weir_pipeline *pipeline;
    weir_bell *coordinator;
    weir_store_options store;
    int64_t spin_ns;
    atomic_bool halted;
    uint32_t size;
    hand hands[];
};

static _Thread_local const weir_task *current_task;

const weir_task *weir_crew_current_task(void) {
    return current_task;
}

weir_status weir_crew_new(uint32_t size, weir_bell *coordinator, weir_crew **out, weir_error *err) {
    size_t bytes = sizeof(weir_crew) + size * sizeof(hand);
    weir_crew *crew = *out = aligned_alloc(_Alignof(weir_crew), bytes);
    if (crew == NULL) return weir_out_of_memory(err);
    memset(crew, 0, bytes);
    crew->coordinator = coordinator;
    crew->size = size;
    cpu_set_t cores;
    bool has_own_cores = sched_getaffinity(0, sizeof cores, &cores) == 0 && (uint32_t)CPU_COUNT(&cores) >= size;
    crew->spin_ns = has_own_cores && size > 1 ? SPIN_NS : 0;
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < size; i++) {
        crew->hands[i].crew = crew;
        crew->hands[i].index = i;
        status = weir_bell_init(&crew->hands[i].bell, err);
    }
    if (status != WEIR_OK) {
        weir_crew_free(crew);
        *out = NULL;
    }
    return status;
}

void weir_crew_free(weir_crew *crew) {
    for (uint32_t i = 0; crew != NULL && i < crew->size; i++) {
        weir_background_destroy(&crew->hands[i].snapshots);
        weir_background_destroy(&crew->hands[i].connectors);
        weir_bell_destroy(&crew->hands[i].bell);
    }
    free(crew);
}

static void wake(void *context, uint32_t worker) {
    weir_crew *crew = context;
    weir_bell_ring(worker == WEIR_COORDINATOR ? crew->coordinator : &crew->hands[worker].bell);
}

weir_waker weir_crew_waker(weir_crew *crew) {
    return (weir_waker){crew, wake};
}

static weir_status start_all(weir_crew *crew, void *(*run)(void *), weir_error *err) {
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < crew->size; i++) {
        status = weir_thread_start(&crew->hands[i].thread, "weir-worker", run, &crew->hands[i], err);
        crew->hands[i].has_thread = status == WEIR_OK;
    }
    return status;
}

static void join_all(weir_crew *crew) {
    for (uint32_t i = 0; i < crew->size; i++) {
        if (crew->hands[i].has_thread) pthread_join(crew->hands[i].thread, NULL);
        crew->hands[i].has_thread = false;
    }
}

static void *restore(void *argument) {
    hand *self = argument;
    weir_store_options store = self->crew->store;
    store.executor = weir_background_init(&self->snapshots, "weir-snapshot", &self->bell);
    self->snapshots.gives_way = true;
    weir_executor connectors = weir_background_init(&self->connectors, "weir-deferred", &self->bell);
    self->error.status = weir_pipeline_restore(self->crew->pipeline, self->index, store, connectors, &self->error);
    return NULL;
}

weir_status weir_crew_restore(weir_crew *crew, weir_pipeline *pipeline, weir_store_options store, weir_error *err) {
    crew->pipeline = pipeline;
    crew->store = store;
    weir_status status = start_all(crew, restore, err);
    join_all(crew);
    for (uint32_t i = 0; status == WEIR_OK && i < crew->size; i++) {
        *err = crew->hands[i].error;
        status = err->status;
    }
    return status;
}

static void *work(void *argument) {
    hand *self = argument;
    weir_crew *crew = self->crew;
    /* So that a crash handler can run even when the job's code has used up the stack. */
    stack_t spare = {.ss_sp = malloc(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE}, former;
    bool has_spare = spare.ss_sp != NULL && sigaltstack(&spare, &former) == 0;
    weir_task *task = weir_pipeline_task(crew->pipeline, self->index);
    current_task = task;
    for (bool was_busy = false;;) {
        weir_bell_listen(&self->bell);
        if (atomic_load(&crew->halted)) break;
        weir_errand_serve(&self->errands, task);
        weir_rest rest;
        bool worked = weir_pipeline_step(crew->pipeline, self->index, &rest);
        if (!worked && weir_bell_wait(&self->bell, &rest, was_busy ? crew->spin_ns : 0))
            weir_pipeline_nudge(crew->pipeline);
        was_busy = worked || (was_busy && rest.until_us == INT64_MAX);
    }
    if (has_spare) sigaltstack(&former, NULL);
    free(spare.ss_sp);
    return NULL;
}

weir_status weir_crew_start(weir_crew *crew, weir_error *err) {
    return start_all(crew, work, err);
}

weir_status weir_crew_send(weir_crew *crew, uint32_t worker, weir_errand *errand, weir_error *err) {
    return weir_errand_send(&crew->hands[worker].errands, &crew->hands[worker].bell, errand, err);
}

void weir_crew_halt(weir_crew *crew) {
    atomic_store(&crew->halted, true);
    for (uint32_t i = 0; i < crew->size; i++) weir_bell_ring(&crew->hands[i].bell);
    join_all(crew);
}
