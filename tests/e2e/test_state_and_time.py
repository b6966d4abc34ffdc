"""Timers, TTL and watermarks in a real process, with real threads and the wall clock."""

import os
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from driver import SANITIZERS, committed, example

DAY = 86_400_000
START = 1_700_000_000_000

STORM = """
#include <unistd.h>
#include <weir/weir.h>
WEIR_RECORD(account, (int64, id), (time, timestamp));
static bool slow;
WEIR_GENERATOR(open_account, account) { return (account){(int64_t)index, 0}; }
WEIR_PROCESS(wait_for_midnight, account, account) { weir_set_event_timer(ctx, WEIR_DAYS(1)); }
WEIR_ON_TIMER(at_midnight, account) {
    if (slow && weir_key(ctx, int64) % 1000 == 0) usleep(1000);
    weir_emit(out, (account){weir_key(ctx, int64), due});
}
WEIR_JOB(job, "storm") {
    slow = weir_param(job, "slow", bool, "false");
    weir_stream *accounts = weir_generate(job, open_account, .count = 2000000, .event_time = {.field = "timestamp"});
    weir_output(weir_process(weir_key_by(accounts, "id"), wait_for_midnight, .uid = "s", .on_event_time = at_midnight));
}
"""

ALWAYS_DUE = """
#include <weir/weir.h>
WEIR_RECORD(beat, (int64, count));
WEIR_VALUE_STATE(beats, "beats", int64);
static bool started;
WEIR_READER(start_once, beat) {
    if (!started) weir_emit(out, (beat){0});
    started = true;
    return WEIR_IDLE;
}
WEIR_PROCESS(start, beat, beat) { weir_set_processing_timer(ctx, 0); }
WEIR_ON_TIMER(again, beat) {
    weir_set(ctx, beats, due + 1);
    if (weir_get(ctx, beats) % 1000 == 0) weir_emit(out, (beat){due + 1});
    weir_set_processing_timer(ctx, due + 1);
}
WEIR_JOB(job, "always-due") {
    weir_keyed *one = weir_key_by(weir_from(job, start_once, .uid = "start", .endless = true), "count");
    weir_output(weir_process(one, start, .uid = "beats", .state = {beats}, .on_processing_time = again));
}
"""

FALLS_SILENT = """
#include <weir/weir.h>
WEIR_RECORD(visit, (int64, id));
WEIR_VALUE_STATE(seen, "seen", int64, .ttl = WEIR_SECONDS(2));
static int64_t next;
WEIR_READER(read_visits, visit) {
    if (next == 5000000) return WEIR_IDLE;
    for (int i = 0; i < 4000; i++) weir_emit(out, (visit){next++});
    if (next == 5000000) weir_log(ctx, "silence");
    return WEIR_MORE;
}
WEIR_PROCESS(remember, visit, visit) { weir_set(ctx, seen, (int64_t)weir_mix((uint64_t)in->id)); }
WEIR_JOB(job, "falls-silent") {
    weir_stream *visits = weir_from(job, read_visits, .uid = "visits", .endless = true);
    weir_discard(weir_process(weir_key_by(visits, "id"), remember, .uid = "seen", .state = {seen}));
}
"""

HELD_UP = """
#include <unistd.h>
#include <weir/weir.h>
WEIR_RECORD(tick, (int64, id), (time, timestamp));
WEIR_GENERATOR(fast, tick) { return (tick){0, (weir_time)index * 10}; }
WEIR_GENERATOR(slow, tick) { return (tick){1, (weir_time)index}; }
WEIR_PROCESS(stall, tick, tick) {
    if (in->id == 1 && in->timestamp % 40000 == 0) usleep(60000);
    if (in->id == 1 && in->timestamp == 199999) weir_emit(out, *in);
}
WEIR_ON_TIMER(never, tick) {}
WEIR_JOB(job, "held-up") {
    weir_event_time touchy = {.field = "timestamp", .idle_after = 5};
    weir_stream *both = weir_union(weir_generate(job, fast, .uid = "fast", .count = 200000, .event_time = touchy),
                                   weir_generate(job, slow, .uid = "slow", .count = 200000, .event_time = touchy));
    weir_output(weir_process(weir_key_by(both, "id"), stall, .uid = "stall", .on_event_time = never));
}
"""


def ids_in(out):
    return [line.partition(",")[0] for part in sorted(out.glob("part-*")) for line in part.read_text().splitlines()[1:]]


def test_checkpoints_complete_during_a_storm_of_timers_and_it_goes_on_after_a_kill(weir):
    out = weir.directory / "out"
    command = (weir.job(STORM), "--output", out, "--checkpoint-dir", "state", "--checkpoint-interval", "10ms")
    running = weir.start(*command, "--", "--slow", "true")
    running.wait_until(lambda: list(out.glob("part-*")), "a commit")
    running.kill()
    assert 0 < len(ids_in(out)) < 2_000_000

    weir.run(*command, "-p", 2)
    fired = ids_in(out)
    assert len(fired) == len(set(fired)) == 2_000_000


def memory_kib(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def size_of(directory):
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def test_an_idle_job_gives_back_the_memory_and_storage_of_expired_keys(weir):
    state = weir.directory / "state"
    running = weir.start(weir.job(FALLS_SILENT), "-p", 2, "--checkpoint-dir", state, "--checkpoint-interval", "200ms")
    running.wait_for_message("silence")
    worker, sizes = running.worker_pid(), []

    def is_given_back():
        sizes.append(size_of(state))
        # A sanitizer keeps freed memory for itself.
        has_shrunk = SANITIZERS or memory_kib(worker, "VmRSS") < memory_kib(worker, "VmHWM") / 10
        return has_shrunk and sizes[-1] < max(sizes) / 10

    running.wait_until(is_given_back, "a tenth of the peak")
    running.stop()
    assert max(sizes) > 5_000_000


def test_a_source_that_is_held_up_by_backpressure_is_not_taken_for_idle(weir):
    for parallelism in (1, 2):
        assert len(weir.run(weir.job(HELD_UP), "-p", parallelism).rows) == 1


def test_an_unsorted_file_is_refused_with_a_remedy_that_gives_the_batch_result(weir):
    rng = random.Random(7)
    rows = [
        (f"a{rng.randrange(50)}", Decimal(rng.randrange(9999)) / 4, START + rng.randrange(9 * DAY)) for _ in range(5000)
    ]
    ledger = weir.directory / "ledger.csv"
    ledger.write_text("account,amount,timestamp\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))

    refusal = weir.run(example("daily_snapshot"), "--input", ledger, status=3).stderr
    assert re.search(r"ledger\.csv:\d+", refusal) and "--hold-watermark" in refusal and "behind" in refusal

    balances, expected = defaultdict(Decimal), {}
    for account, amount, time in sorted(rows, key=lambda row: row[2]):
        balances[account] += amount
        expected[account, time // DAY] = balances[account]
    weir.run(example("daily_snapshot"), "--input", ledger, "--hold-watermark", "-p", 3, "--output", "out")
    found = Counter((row["account"], Decimal(row["balance"])) for row in committed(weir.directory / "out"))
    assert found == Counter((account, balance) for (account, _), balance in expected.items())


def test_a_timer_that_is_always_due_does_not_hold_up_checkpoints(weir):
    out = weir.directory / "out"
    running = weir.start(
        weir.job(ALWAYS_DUE), "--output", out, "--checkpoint-dir", "state", "--checkpoint-interval", "10ms"
    )
    running.wait_until(lambda: len(list(out.glob("part-*"))) >= 3, "three commits")
    running.kill()
    counts = [int(count) for count in ids_in(out)]
    assert counts == list(range(1000, 1000 * len(counts) + 1, 1000))
