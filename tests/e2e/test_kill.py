"""Promise 1: whenever the main job dies, the same command goes on, and each record counts once.

WEIR_KILL_SEEDS=100 tries more seeds, and WEIR_KILL_BACKEND=rocksdb puts all tests on that backend.
"""

import itertools
import os
import random
import time

import pytest

from driver import committed
from totals import HEADER, JOB, expected, lines, written

SEEDS = range(int(os.environ.get("WEIR_KILL_SEEDS", "1")))
BACKEND = ("--state-backend", os.environ.get("WEIR_KILL_BACKEND", "heap"))
ROCKSDB = ("--state-backend", "rocksdb")
EVICTING = (*ROCKSDB, "-D", "state.backend.rocksdb.row-cache=2K")
BACKENDS = {"rocksdb": [ROCKSDB], "evicting": [EVICTING], "changing": [("--state-backend", "heap"), ROCKSDB, EVICTING]}
OUTPUTS = {"parts": ("out",), "file": ("out.csv",), "rolled": ("out", "--roll-size", "40K")}
NO_RESTART = ("-D", "restart-strategy.type=none")
# Any call at all, then the steps of a checkpoint, of staging, and of a commit.
AIMS = [
    ("", 120),
    ("", 120),
    ("/state", 40),
    ("piece-", 20),
    ("receipt-", 6),
    ("rename /out", 5),
    ("write /out.csv", 3),
]


class Trial:
    """Small files with a bad record in some, and one that takes several chunks."""

    def __init__(self, weir, output, files=30):
        self.weir, self.directory = weir, weir.directory
        (self.directory / "in").mkdir()
        good, self.bad = "", []
        for number in range(files):
            text = lines(number * 100_000, 12_000 if number == 10 else 100, users=300)
            name = f"in/{number:03}.csv"
            has_bad_record = number % 4 == 1
            (self.directory / name).write_text(HEADER + "u1,ten,1700000000000\n" * has_bad_record + text)
            good += text
            self.bad += [f"{name}:2"] * has_bad_record
        self.expected = expected(good)
        self.output = self.directory / OUTPUTS[output][0]
        self.arguments = (
            *("--input", "in", "--output", *OUTPUTS[output], "--rejects", "rejects.jsonl"),
            *("--checkpoint-dir", "state", "--checkpoint-interval", "2ms", *NO_RESTART),
        )
        self.seen = {}
        weir.run(JOB, stdin=HEADER)  # Compiles it, so that faults meet only the job.

    def run(self, parallelism, env=None, status=None, backend=BACKEND):
        result = self.weir.run(JOB, *self.arguments, *backend, "-p", parallelism, env=env, status=status)
        assert result.status in (0, 1), result.stderr
        self.check_nothing_was_taken_back()
        return result

    def check_nothing_was_taken_back(self):
        files = self.output.glob("part-*") if self.output.is_dir() else [self.output] * self.output.exists()
        now = {path.name: path.read_bytes() for path in files}
        for name, before in self.seen.items():
            assert now[name].startswith(before) if self.output.is_file() else now[name] == before
        self.seen = now

    def check_result(self):
        assert written(self.output) == self.expected
        assert [reject["place"] for reject in committed(self.directory / "rejects.jsonl")] == self.bad
        assert not [*self.directory.rglob("piece-*"), *self.directory.rglob(".weir-*")]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("output", "backends"), [*((name, "") for name in OUTPUTS), *(("parts", b) for b in BACKENDS)])
def test_kills_and_rescaling_leave_the_output_of_an_undisturbed_run(weir, fault, output, backends, seed):
    trial, dice = Trial(weir, output), random.Random(f"{output}{backends}{seed}")
    choices = BACKENDS.get(backends, [BACKEND])
    kills = 0
    while kills < 15:
        match, calls = dice.choice([aim for aim in AIMS if output == "file" or "out.csv" not in aim[0]])
        env = fault("kill", dice.randint(1, calls), match, pace_us=1000)
        if dice.random() < 0.2:
            running = weir.start(JOB, *trial.arguments, *dice.choice(choices), "-p", dice.randint(1, 4), env=env)
            time.sleep(dice.uniform(0.01, 0.05))
            running.kill()
        elif trial.run(dice.randint(1, 4), env, backend=dice.choice(choices)).status == 0:
            break
        kills += 1
    assert kills > 0
    trial.run(dice.randint(1, 4), status=0, backend=dice.choice(choices))
    trial.check_result()


@pytest.mark.parametrize("output", ["parts", "file"])
def test_a_kill_at_every_step_of_a_commit_is_completed_by_the_next_run(weir, fault, tmp_path, output):
    (tmp_path / "in").mkdir()
    arguments = ("--input", "in", "--output", *OUTPUTS[output], "--checkpoint-dir", "state", *BACKEND, *NO_RESTART)
    records = lines(0, 20)
    (tmp_path / "in/000.csv").write_text(HEADER + records)
    weir.run(JOB, *arguments)
    for step in itertools.count(1):
        records += lines(step * 100, 20)
        (tmp_path / f"in/{step:03}.csv").write_text(HEADER + lines(step * 100, 20))
        first = weir.run(JOB, *arguments, "-p", 2, env=fault("kill", step, "out"), status=None)
        weir.run(JOB, *arguments, "-p", 1 + step % 3)
        assert written(tmp_path / OUTPUTS[output][0]) == expected(records), f"after a kill at step {step}"
        if first.status == 0:
            break
    assert step > 8


@pytest.mark.parametrize("kind", ["kill", "full"])
def test_a_fault_at_every_step_up_to_the_first_checkpoint_needs_only_the_same_command(weir, fault, tmp_path, kind):
    records = lines(0, 20)
    (tmp_path / "in.csv").write_text(HEADER + records)
    # A full disk gets three tries, with pauses.
    for step in itertools.count(1, 1 if kind == "kill" else 7):
        state, output = f"state-{step}", f"out-{step}"
        arguments = ("--input", "in.csv", "--output", output, "--checkpoint-dir", state, *BACKEND, *NO_RESTART)
        first = weir.run(JOB, *arguments, "-p", 2, env=fault(kind, step), status=None)
        weir.run(JOB, *arguments, "-p", 1 + step % 3)
        assert written(tmp_path / output) == expected(records), f"after a fault at step {step}"
        if first.status == 0:
            break
    assert step > 8


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("output", OUTPUTS)
def test_the_same_command_goes_on_after_the_disk_was_full(weir, fault, output, seed):
    trial, dice = Trial(weir, output, files=10), random.Random(f"{output}{seed}")
    for attempt in range(4):
        result = trial.run(dice.randint(1, 3), fault("full", dice.randint(1, 8 + 12 * attempt), "write", pace_us=1000))
        assert "No space left on device" in result.stderr or (attempt > 0 and result.status == 0)
        assert output != "file" or trial.seen.get("out.csv", b"")[-1:] in (b"", b"\n")
    trial.run(2, status=0)
    trial.check_result()
