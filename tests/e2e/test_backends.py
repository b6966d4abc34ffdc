"""The memory budget, and what RocksDB does with its disk."""

import json
import os
import time
from pathlib import Path

from driver import SANITIZERS, wait_until

JOB = Path(__file__).with_name("jobs") / "notes.c"
ROCKSDB = ("--state-backend", "rocksdb", "--local-dir", "local")
CHECKPOINTS = ("--checkpoint-dir", "state", "--output", "out", "--restart", "none", "--report", "report.json")


def visits(keys, rounds=2):
    return ("--", "--keys", keys, "--records", keys * rounds)


def size_of(directory):
    """Counts a file with several links once."""
    sizes = {}
    for path in directory.rglob("*"):
        try:
            info = path.stat()
        except FileNotFoundError:
            continue
        sizes[info.st_ino] = info.st_size
    return sum(sizes.values())


def finished_with_sound_state(directory, keys):
    report = json.loads((directory / "report.json").read_text())
    assert report["keys"] == keys
    assert not list((directory / "out").glob("part-*"))
    return report


def test_a_job_that_outgrows_its_budget_stops_and_goes_on_with_rocksdb_inside_it(weir, tmp_path):
    keys, budget = 350_000, ("--memory", "64M", "--checkpoint-interval", "100ms")
    stopped = weir.run(JOB, *CHECKPOINTS, *budget, *visits(keys), status=3)
    assert "outgrown the memory budget of 64 MiB" in stopped.stderr
    assert "--state-backend rocksdb" in stopped.stderr

    weir.run(JOB, *CHECKPOINTS, *budget[:2], *ROCKSDB, *visits(keys))
    report = finished_with_sound_state(tmp_path, keys)
    # A sanitizer's own memory is most of the process.
    assert SANITIZERS or report["peak_memory_bytes"] < 1.1 * 64 * 2**20
    assert size_of(tmp_path / "state") > 64 * 2**20
    assert not list((tmp_path / "local").iterdir())


def test_a_budget_too_small_for_rocksdb_is_refused(weir):
    result = weir.run(JOB, *CHECKPOINTS, *ROCKSDB, "--memory", "10M", "-p", 2, *visits(10), status=2)
    assert "RocksDB needs --memory 64M or more at a parallelism of 2" in result.stderr


def test_expired_state_leaves_the_disk_and_the_checkpoints_of_an_idle_job(weir, tmp_path):
    arguments = ("--keys", 20_000, "--idle-from", 20_000, "--records", 10**9, "--per-second", 40_000, "--ttl", "1500ms")
    job = weir.start(JOB, *CHECKPOINTS, *ROCKSDB, "--checkpoint-interval", "100ms", "--", *arguments)
    for place in ("local", "state"):
        job.wait_until(lambda place=place: size_of(tmp_path / place) > 2_000_000, f"{place} holds the state")
    for place in ("local", "state"):
        job.wait_until(lambda place=place: size_of(tmp_path / place) < 200_000, f"{place} is empty")
    job.stop()


def test_a_full_local_disk_loses_nothing(weir, fault, tmp_path):
    keys = 30_000
    options = (*CHECKPOINTS, *ROCKSDB, "-D", "state.backend.rocksdb.row-cache=1M", "--checkpoint-interval", "20ms")
    for at in (1, 25, 60):
        failed = weir.run(JOB, *options, *visits(keys), env=fault("full", at, "write /local"), status=1)
        assert "No space left on device" in failed.stderr
    weir.run(JOB, *options, *visits(keys))
    finished_with_sound_state(tmp_path, keys)


def test_what_a_killed_job_left_is_cleared_by_the_next(weir, tmp_path):
    options = (*ROCKSDB, "-D", "state.backend.rocksdb.row-cache=1M")
    job = weir.start(JOB, *options, *visits(50_000, rounds=10_000))
    job.wait_until(lambda: size_of(tmp_path / "local") > 2_000_000, "rows are on disk")
    worker = job.worker_pid()
    job.kill()
    wait_until(lambda: not Path(f"/proc/{worker}/fd").exists() or not os.listdir(f"/proc/{worker}/fd"), "its end")
    weir.run(JOB, *options, *visits(10))
    assert not list((tmp_path / "local").iterdir())


def test_the_rate_limit_holds_writes_back(weir):
    started = time.monotonic()
    weir.run(JOB, *CHECKPOINTS, *ROCKSDB, "-D", "state.backend.rocksdb.rate-limit=1M", *visits(8000, rounds=1))
    assert time.monotonic() - started > 1  # 1.6 MB of notes.
