#include "machine.h"

#include "base/error.h"
#include "ledger.h"
#include "runtime/coordinator.h"

enum { WORKERS_MAX = 4, TURNS_MAX = 2000000 };

/* A thread, which gets a turn only if it was woken or its rest is over. So a lost wake-up shows. */
typedef struct sleeper {
    int64_t until_us;
} sleeper;

typedef struct queue {
    weir_work *first;
    sleeper *owner;
} queue;

typedef struct machine {
    uint64_t *seed;
    int64_t now_us;
    faulty_storage storage;
    weir_job *job;
    weir_manifest *declared;
    weir_archive *archive;
    weir_environment environment;
    weir_pipeline *pipeline;
    weir_requests requests;
    weir_coordinator *coordinator;
    uint32_t parallelism;
    sleeper workers[WORKERS_MAX];
    sleeper coordination;
    queue queues[2 * WORKERS_MAX];
    bool was_stopped;
} machine;

static uint64_t draw(machine *self, uint64_t bound) {
    return weir_mix((*self->seed)++) % bound;
}

/* What the job is lent */

static int64_t steady_us(void *context) {
    return ((machine *)context)->now_us;
}

static weir_time now(void *context) {
    return steady_us(context) / 1000;
}

static void wake(void *context, uint32_t worker) {
    machine *self = context;
    (worker == WEIR_COORDINATOR ? &self->coordination : &self->workers[worker])->until_us = 0;
}

static void submit(void *context, weir_work *work) {
    weir_work **last = &((queue *)context)->first;
    while (*last != NULL) last = &(*last)->next;
    work->next = NULL;
    *last = work;
}

static void run_first(queue *waiting) {
    weir_work *work = waiting->first;
    waiting->first = work->next;
    work->run(work);
    waiting->owner->until_us = 0;
}

static void drain(void *context) {
    while (((queue *)context)->first != NULL) run_first(context);
}

static weir_executor executor_of(machine *self, uint32_t worker, uint32_t which) {
    queue *waiting = &self->queues[2 * worker + which];
    waiting->owner = &self->workers[worker];
    return (weir_executor){waiting, submit, drain};
}

/* Starting */

static weir_status plan(machine *self, weir_error *err) {
    weir_status status = weir_job_new(&ledger_job, NULL, &self->job, err);
    if (status != WEIR_OK) return status;
    weir_job_add_rejects(self->job);
    ledger_bind_rejects(self->job);
    status = weir_plan_new(self->job, self->parallelism, (weir_settings){0}, &self->environment.plan, err);
    return status == WEIR_OK ? weir_plan_declare(self->environment.plan, &self->declared, err) : status;
}

static weir_status boot(machine *self, weir_error *err) {
    weir_start start;
    weir_status status = plan(self, err);
    weir_start_request request = {.storage = &self->storage.base, .declared = self->declared, .retained = 1};
    if (status == WEIR_OK) status = weir_archive_open(&request, &self->archive, &start, err);
    if (status != WEIR_OK) return status;
    const weir_manifest *saved = start.snapshot != NULL ? start.snapshot->manifest : NULL;
    self->environment = (weir_environment){
        .plan = self->environment.plan,
        .key_groups = saved != NULL && draw(self, 4) != 0 ? saved->key_groups : WORKERS_MAX + (uint32_t)draw(self, 20),
        .clock = {self, now, steady_us},
        .snapshot = start.snapshot,
        .resumed = start.resumed,
        .restored_checkpoint = saved != NULL ? saved->id : 0,
        .lineage = start.lineage,
        .slice_timers = 1 + (uint32_t)draw(self, 60),
        .reject_limit = 100,
    };
    status = weir_pipeline_new(&self->environment, (weir_waker){self, wake}, &self->pipeline, err);
    for (uint32_t i = 0; status == WEIR_OK && i < self->parallelism; i++)
        status = weir_pipeline_restore(
            self->pipeline, i, (weir_store_options){.tracks_changes = true, .executor = executor_of(self, i, 0)},
            executor_of(self, i, 1), err);
    if (status == WEIR_OK) status = weir_pipeline_open_sources(self->pipeline, err);
    if (status == WEIR_OK) status = weir_archive_begin(self->archive, err);
    if (status == WEIR_OK) status = weir_pipeline_open_tasks(self->pipeline, err);
    weir_coordinator_options options = {.pipeline = self->pipeline,
                                        .archive = self->archive,
                                        .storage = &self->storage.base,
                                        .requests = &self->requests,
                                        .first_id = start.next_id,
                                        .has_commits = true,
                                        .is_durable = true,
                                        .interval = 1 + (int64_t)draw(self, 20),
                                        .longest_outage = 2000};
    return status == WEIR_OK ? weir_coordinator_new(&options, now(self), &self->coordinator, err) : status;
}

/* Turns */

static weir_status coordinate(machine *self, weir_error *err) {
    weir_time again_at = 0;
    self->coordination.until_us = INT64_MAX;
    weir_status status = weir_coordinator_step(self->coordinator, now(self), &again_at, err);
    if (again_at != WEIR_TIME_MAX) self->coordination.until_us = weir_min(self->coordination.until_us, again_at * 1000);
    return status;
}

static void work(machine *self, uint32_t index) {
    sleeper *worker = &self->workers[index];
    weir_rest rest;
    worker->until_us = INT64_MAX;
    bool worked = weir_pipeline_step(self->pipeline, index, &rest);
    worker->until_us = worked ? 0 : weir_min(worker->until_us, rest.until_us);
}

/* Moves the clock to when a thread can go on. False if none ever can. */
static bool pass_time(machine *self) {
    int64_t next_us = self->coordination.until_us;
    for (uint32_t i = 0; i < self->parallelism; i++) next_us = weir_min(next_us, self->workers[i].until_us);
    for (uint32_t i = 0; i < 2 * self->parallelism; i++)
        if (self->queues[i].first != NULL) next_us = 0;
    if (next_us != INT64_MAX) self->now_us = weir_max(self->now_us + (int64_t)draw(self, 20), next_us);
    return next_us != INT64_MAX;
}

/* `slow` rarely gets the turn that it draws, as a thread that the system starves. */
static weir_status take_turn(machine *self, uint64_t slow, weir_error *err) {
    if (!pass_time(self)) return weir_fail(err, WEIR_REFUSED, "all threads sleep for ever");
    uint64_t thread = draw(self, 3 * self->parallelism + 1);
    if (thread == slow && draw(self, 20) != 0) return WEIR_OK;
    if (thread == 0) return self->coordination.until_us <= self->now_us ? coordinate(self, err) : WEIR_OK;
    if (--thread < self->parallelism) {
        if (self->workers[thread].until_us <= self->now_us) work(self, (uint32_t)thread);
    } else if (self->queues[thread - self->parallelism].first != NULL) {
        run_first(&self->queues[thread - self->parallelism]);
    }
    return WEIR_OK;
}

static void ask_something(machine *self) {
    weir_trigger trigger = {.full = draw(self, 2) == 0, .then = draw(self, 4) == 0 ? WEIR_THEN_STOP : WEIR_THEN_GO_ON};
    uint64_t ticket;
    weir_error full;
    if (weir_requests_add(&self->requests, &trigger, &ticket, &full) == WEIR_OK)
        self->was_stopped |= trigger.then == WEIR_THEN_STOP;
    self->coordination.until_us = 0;
}

static bool has_lost_power(const machine *self) {
    return self->storage.crash_at != 0 && self->storage.calls >= self->storage.crash_at;
}

static weir_status run(machine *self, bool calm, weir_error *err) {
    uint64_t slow = draw(self, (uint64_t)6 * WORKERS_MAX),
             last_turn = calm || draw(self, 2) == 0 ? UINT64_MAX : draw(self, 6000);
    weir_status status = boot(self, err);
    for (uint64_t turn = 0; status == WEIR_OK && turn != last_turn && !has_lost_power(self) &&
                            !weir_coordinator_is_done(self->coordinator);
         turn++) {
        if (turn == TURNS_MAX) return weir_fail(err, WEIR_REFUSED, "the job does not end");
        if (!calm && draw(self, 3000) == 0) ask_something(self);
        status = take_turn(self, slow, err);
    }
    return status;
}

static void shut_down(machine *self) {
    weir_error ignored;
    self->storage.crash_at = 1; /* Long past, so no call has any effect from here on. */
    ledger_set_power(false);
    if (self->pipeline != NULL) weir_pipeline_close(self->pipeline, &ignored);
    weir_pipeline_free(self->pipeline);
    weir_coordinator_free(self->coordinator);
    weir_requests_destroy(&self->requests);
    weir_archive_free(self->archive);
    weir_manifest_free(self->declared);
    weir_job_free(self->job);
}

weir_status live(weir_storage *disk, uint64_t *seed, bool calm, life *outcome, weir_error *err) {
    machine self = {.seed = seed, .now_us = 1000000, .requests.lock = PTHREAD_MUTEX_INITIALIZER};
    self.parallelism = 1 + (uint32_t)draw(&self, WORKERS_MAX);
    faulty_storage_init(&self.storage, disk, draw(&self, UINT32_MAX));
    if (!calm && draw(&self, 2) == 0) self.storage.one_in = 10 + (uint32_t)draw(&self, 100);
    if (!calm && draw(&self, 2) == 0) self.storage.crash_at = 1 + draw(&self, 200);
    ledger_set_power(true);
    weir_status status = run(&self, calm, err);
    *outcome = (life){0};
    if (status == WEIR_OK && self.coordinator != NULL) {
        outcome->finished = weir_coordinator_is_done(self.coordinator) && !self.was_stopped && self.storage.faults == 0;
        outcome->keys = weir_pipeline_observe(self.pipeline).totals.keys;
        outcome->checkpoints = weir_coordinator_measure(self.coordinator).completed;
    }
    bool is_injected = status == WEIR_IO && self.storage.faults != 0;
    shut_down(&self);
    return is_injected ? WEIR_OK : status;
}
