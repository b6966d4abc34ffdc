/* Findings over hours of made-up figures. */
#include <math.h>
#include <weir/weir.h>

#include "control/monitor/findings.h"
#include "support/check.h"

WEIR_RECORD(visit, (string, user));
WEIR_VALUE_STATE(seen, "seen", bool);
WEIR_PROCESS(note, visit, visit) {
}

WEIR_GENERATOR(visits, visit) {
    return (visit){weir_text("ada")};
}

WEIR_WRITER(drop, visit) {
}

static void declare(weir_job *job) {
    weir_to(weir_process(weir_key_by(weir_generate(job, visits), "user"), note, .uid = "note", .state = {seen}), drop);
}

enum { NOTE = 1, MEGABYTE = 1 << 20, HOUR_S = 3600 };

typedef struct watched {
    weir_job *job;
    weir_reading operators[3];
    weir_run_report report;
    weir_history history;
    weir_findings findings;
    bool ever[WEIR_FINDING_KINDS];
} watched;

static watched *watch(weir_duration ttl) {
    static const weir_job_definition definition = {
        .abi_version = WEIR_ABI_VERSION, .name = "visits", .declare = declare};
    watched *self = calloc(1, sizeof *self);
    assert_non_null(self);
    weir_error err;
    seen->ttl = ttl;
    assert_int_equal(weir_job_new(&definition, NULL, &self->job, &err), WEIR_OK);
    assert_int_equal(weir_plan_new(self->job, 4, (weir_settings){0}, &self->report.plan, &err), WEIR_OK);
    self->report.pipeline.operators = self->operators;
    self->report.memory_limit = UINT64_C(100000) * MEGABYTE;
    return self;
}

static void end(watched *self) {
    free(self->findings.current.items);
    weir_job_free(self->job);
    free(self);
}

static void pass_second(watched *self, uint64_t records, double bytes) {
    self->report.time = self->report.running_ms += 1000;
    self->operators[NOTE].records_in += records;
    self->report.resident_bytes = self->operators[NOTE].state.bytes = (uint64_t)bytes;
    self->operators[NOTE].state.states[0].bytes = (uint64_t)bytes;
    weir_history_add(&self->history, &self->report, 0);
    weir_findings_update(&self->findings, &self->report, &self->history);
    for (size_t i = 0; i < self->findings.current.count; i++) self->ever[self->findings.current.items[i].kind] = true;
}

static void assert_only_finding(const watched *self, const char *words) {
    assert_int_equal(self->findings.current.count, 1);
    const char *text = self->findings.current.items[0].text;
    if (strstr(text, words) == NULL) fail_msg("'%s' is not in: %s", words, text);
}

static void a_leak_comes_with_the_time_until_memory_or_disk_is_full(WEIR_UNUSED void **state) {
    watched *job = watch(0);
    for (int second = 1; second <= 10000; second++) pass_second(job, 100, (double)second * MEGABYTE);
    assert_only_finding(job, "gains 3.5 GB an hour. At this rate memory is full in about 25 hours");
    job->report.on_disk = true;
    job->report.state_volume.free_bytes = UINT64_C(600) * MEGABYTE;
    pass_second(job, 100, 10001.0 * MEGABYTE);
    assert_only_finding(job, "the disk is full in about 10 minutes");
    end(job);
}

static void a_slow_leak_in_large_state_shows_after_hours(WEIR_UNUSED void **state) {
    watched *job = watch(0);
    for (int second = 1; second <= 6 * HOUR_S; second++) {
        pass_second(job, 100, (1000 + second / 360.0) * MEGABYTE);
        if (second == HOUR_S) assert_false(job->ever[WEIR_FOUND_GROWING_STATE]);
    }
    assert_only_finding(job, "has grown for 6 hours");
    end(job);
}

static void state_that_levels_off_or_follows_its_input_is_no_leak(WEIR_UNUSED void **state) {
    watched *filling = watch(0), *busier = watch(0);
    for (int second = 1; second <= 300; second++) {
        pass_second(filling, 100, (1 - exp(-second / 20.0)) * 100 * MEGABYTE);
        pass_second(busier, (uint64_t)(100 * exp(second / 30.0)), exp(second / 30.0) * MEGABYTE);
    }
    assert_false(filling->ever[WEIR_FOUND_GROWING_STATE]);
    assert_false(busier->ever[WEIR_FOUND_GROWING_STATE]);
    end(filling);
    end(busier);
}

static void state_may_grow_until_its_ttl_unless_memory_would_not_last(WEIR_UNUSED void **state) {
    watched *job = watch(WEIR_HOURS(1));
    for (int second = 1; second <= 600; second++) pass_second(job, 100, (double)second * MEGABYTE);
    assert_false(job->ever[WEIR_FOUND_GROWING_STATE]);
    job->report.memory_limit = UINT64_C(1801) * MEGABYTE;
    pass_second(job, 100, 601.0 * MEGABYTE);
    assert_only_finding(job, "memory is full in about 20 minutes");
    end(job);
}

static void new_keys_are_no_fault_if_old_ones_leave_as_fast(WEIR_UNUSED void **state) {
    watched *job = watch(0);
    job->operators[NOTE].state.keys = 5000;
    for (int second = 1; second <= 100; second++) {
        job->operators[NOTE].state.keys_created += 100;
        pass_second(job, 100, MEGABYTE);
    }
    assert_false(job->ever[WEIR_FOUND_NEW_KEYS]);
    for (int second = 1; second <= 100; second++) {
        job->operators[NOTE].state.keys_created += 100;
        job->operators[NOTE].state.keys += 100;
        pass_second(job, 100, MEGABYTE);
    }
    assert_only_finding(job, "has a new key: 6,000 of the last 6,000");
    end(job);
}

static void skew_names_the_worker(WEIR_UNUSED void **state) {
    watched *job = watch(0);
    job->operators[NOTE] = (weir_reading){.recent_records = 1000, .busiest_records = 300, .busiest_subtask = 2};
    for (int second = 1; second <= 10; second++) pass_second(job, 100, 0);
    assert_false(job->ever[WEIR_FOUND_SKEW]);
    job->operators[NOTE].busiest_records = 600;
    pass_second(job, 100, 0);
    assert_only_finding(job, "worker 2 gets 60% of its records, not 25%");
    end(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_comes_with_the_time_until_memory_or_disk_is_full),
        cmocka_unit_test(a_slow_leak_in_large_state_shows_after_hours),
        cmocka_unit_test(state_that_levels_off_or_follows_its_input_is_no_leak),
        cmocka_unit_test(state_may_grow_until_its_ttl_unless_memory_would_not_last),
        cmocka_unit_test(new_keys_are_no_fault_if_old_ones_leave_as_fast),
        cmocka_unit_test(skew_names_the_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
