"""Restarts after crashes, signals, and the life of the worker process."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driver import SANITIZERS, committed, wait_until

# A user's name can tell the job to misbehave. "once" does so while the file `armed` exists, and removes it.
TROUBLED = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weir/weir.h>

WEIR_RECORD(click, (string, user));
WEIR_RECORD(tally, (string, user), (int64, count));
WEIR_VALUE_STATE(clicks, "clicks", int64);

static int *volatile nowhere;

static int descend(volatile char *above) {
    volatile char frame[1024] = {above[0]};
    return frame[0] == 1 ? 0 : descend(frame) + frame[1];
}

static void free_twice(void) {
    void *volatile block = malloc(50000), *volatile fence = malloc(50000);
    free(block);
    free(block);
    free(fence);
}

WEIR_PROCESS(count, click, tally) {
    if (weir_string_is(in->user, "once") && remove("armed") == 0) raise(SIGSEGV);
    if (weir_string_is(in->user, "segfault")) *nowhere = 1;
    if (weir_string_is(in->user, "abort")) abort();
    if (weir_string_is(in->user, "overflow")) descend((char[1]){0});
    if (weir_string_is(in->user, "double-free")) free_twice();
    if (weir_string_is(in->user, "exit")) exit(0);
    if (weir_string_is(in->user, "outage")) weir_fail_job(ctx, WEIR_IO, "the database is down");
    if (weir_string_is(in->user, "refusal")) weir_reject(ctx, "no such user");
    if (weir_string_is(in->user, "hang") && fputs("hanging\\n", stderr))
        for (;;) pause();
    weir_set(ctx, clicks, weir_get(ctx, clicks) + 1);
    weir_emit(out, (tally){in->user, weir_get(ctx, clicks)});
}

WEIR_JOB(job, "troubled") {
    weir_output(weir_process(weir_key_by(weir_input(job, click), "user"), count, .uid = "count", .state = {clicks}));
}
"""
FILES = ["--input", "in", "--output", "out", "--checkpoint-dir", "state"]
PROMPTLY = ["-D", "restart-strategy.exponential-delay.initial-backoff=1ms"]
FOLLOWING = [*FILES, "--follow", "--checkpoint-interval", "10ms"]


@pytest.fixture
def troubled(weir):
    return weir.job(TROUBLED)


@pytest.fixture
def arrive(tmp_path):
    """Adds a file of users to the input."""
    (tmp_path / "in").mkdir()

    def add(*users):
        (tmp_path / "draft").write_text("\n".join(["user", *users, ""]))
        (tmp_path / "draft").rename(tmp_path / "in" / f"{len(os.listdir(tmp_path / 'in')) + 1}.csv")

    return add


def counts(tmp_path):
    return [f"{row['user']}={row['count']}" for row in committed(tmp_path / "out")]


def test_a_job_that_crashes_once_is_restarted_and_counts_each_record_once(weir, troubled, arrive, tmp_path):
    (tmp_path / "armed").touch()
    arrive("ada", "once", "ada")
    result = weir.run(troubled, *FILES, *PROMPTLY)
    assert counts(tmp_path) == ["ada=1", "once=1", "ada=2"]
    assert "the job crashed (Segmentation fault)" in result.stderr
    assert "finished after 1 restart" in result.stderr


# A sanitizer would report the double free itself, and end the process.
@pytest.mark.parametrize("trouble", ["segfault", "abort", "overflow", "exit", *([] if SANITIZERS else ["double-free"])])
def test_a_crash_that_repeats_at_one_record_stops_the_job_and_names_it(weir, troubled, arrive, trouble):
    arrive("ada", "bob", trouble, "ada")
    messages = weir.run(troubled, *FILES, *PROMPTLY, "-p", 2, status=3).stderr.splitlines()
    assert sum("restarting" in message for message in messages) == 1
    assert "crashed again" in messages[-1]
    assert "'count'" in messages[-1]
    assert "in/1.csv:4" in messages[-1]


def test_a_bad_record_is_not_retried(weir, troubled, arrive):
    arrive("refusal")
    assert "restarting" not in weir.run(troubled, *FILES, *PROMPTLY, status=3).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "--checkpoint-dir"), (["--checkpoint-dir", "state"], "input that can be read again")],
)
def test_a_job_that_cannot_go_back_is_not_restarted(weir, troubled, options, message):
    result = weir.run(troubled, *options, stdin="user\nsegfault\n", status=1)
    assert f"it is not restarted, as that needs {message}" in result.stderr


@pytest.mark.parametrize(
    ("keys", "restarts"),
    [
        (["type=none"], 0),
        (["type=fixed-delay", "fixed-delay.attempts=3", "fixed-delay.delay=0"], 3),
        (["type=failurerate", "failure-rate.max-failures-per-interval=2", "failure-rate.delay=1ms"], 2),
        (["exponential-delay.attempts-before-reset-backoff=2", "exponential-delay.initial-backoff=1ms"], 2),
    ],
)
def test_a_restart_strategy_gives_up_when_flinks_would(weir, troubled, arrive, keys, restarts):
    arrive("outage")
    result = weir.run(troubled, *FILES, *(f"-Drestart-strategy.{key}" for key in keys), status=1)
    assert result.stderr.count("restarting in") == restarts
    assert "the database is down" in result.stderr.splitlines()[-1]


def test_a_restart_does_not_apply_fresh_again(weir, troubled, arrive, tmp_path):
    arrive("ada")
    job = weir.start(troubled, *FOLLOWING, *PROMPTLY, "--fresh")
    job.wait_until(lambda: counts(tmp_path) == ["ada=1"])
    os.kill(job.worker_pid(), signal.SIGKILL)
    job.wait_for_message("restarting")
    arrive("bob", "ada")
    job.wait_until(lambda: counts(tmp_path) == ["ada=1", "bob=1", "ada=2"])
    assert "read 2 records," in job.stop().stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_takes_a_last_checkpoint_and_commits(weir, troubled, arrive, tmp_path, number):
    arrive("ada", "ada")
    job = weir.start(troubled, *FILES, "--follow", "--checkpoint-interval", "1h")
    job.wait_until(lambda: '"records_written":2' in weir.command("list", "--json").stdout)
    assert counts(tmp_path) == []
    os.kill(job.worker_pid(), number)  # As from a terminal or systemd, it goes to both processes.
    job.process.send_signal(number)
    assert "troubled stopped: read 2 records" in job.wait().stderr
    assert counts(tmp_path) == ["ada=1", "ada=2"]


def test_a_second_signal_cancels_a_job_that_cannot_stop(weir, troubled, arrive, tmp_path):
    arrive("ada", "hang")
    job = weir.start(troubled, *FILES)
    job.wait_for_message("hanging")
    job.process.terminate()
    job.wait_for_message("a second Ctrl-C")
    time.sleep(0.3)  # Sooner, it would count as an echo of the first.
    assert "was cancelled" in job.stop().stderr
    assert counts(tmp_path) == []


def test_cancel_ends_a_job_that_hangs(weir, troubled, arrive):
    arrive("hang")
    job = weir.start(troubled, *FILES)
    job.wait_for_message("hanging")
    weir.command("cancel", "troubled")
    assert "was cancelled" in job.wait().stderr


def test_a_job_that_waits_to_restart_is_listed_and_can_be_cancelled(weir, troubled, arrive):
    arrive("outage")
    job = weir.start(troubled, *FILES, "--restart", "fixed-delay", "-Drestart-strategy.fixed-delay.delay=1h")
    job.wait_for_message("restarting in")
    assert "RESTARTING" in weir.command("list").stdout
    assert "RESTARTING" in weir.command("savepoint", "troubled", "saved", status=1).stderr
    weir.command("cancel", "troubled")
    job.wait()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_no_worker_outlives_a_killed_supervisor(weir, troubled, arrive):
    arrive("hang")
    job = weir.start(troubled, *FILES)
    job.wait_for_message("hanging")
    worker = job.worker_pid()
    job.kill()
    wait_until(lambda: not is_alive(worker), "the worker to end", timeout=10)


def test_a_closed_pipe_ends_the_job_instead_of_restarting_it(weir, troubled, arrive, tmp_path):
    arrive("ada")
    reader, writer = os.pipe()
    os.close(reader)
    command = [weir.program, "run", troubled, "--input", "in", "--checkpoint-dir", "state"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path, env=weir.env, timeout=30)
    os.close(writer)
    assert result.returncode != 0
    assert b"restarting" not in result.stderr
