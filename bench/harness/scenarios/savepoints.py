"""A savepoint of ten million keys: taking it, restoring it, and looking into it."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import table
from harness.engines import Job, Run
from harness.process import BenchError, execute
from harness.scenarios import Scenario
from harness.scenarios.checkpoints import ONLY_AT_THE_END, PROBE_RECORDS, every_key_once, flink_restore
from harness.session import Session, agree, describe, fastest
from harness.table import Row

JOB_NAME = "bench-totals"
LOOKUPS = 9


def take_savepoints(session: Session, probe: Job, parallelism: int, scratch: Path) -> tuple[float, str, str]:
    """Resumes the job at a trickle, times one savepoint, and stops it with another.

    Gives the seconds, the path of the second savepoint, and what the job printed.
    """
    own_jobs = {"WEIR_RUNTIME_DIR": str(scratch / "runtime")}
    weir = ("env", *(f"{name}={value}" for name, value in own_jobs.items()), str(session.weir_engine.program))
    trickle = replace(probe, weir_arguments=("--per-second", "10"))
    command = session.weir_engine.command(trickle, parallelism, scratch, *ONLY_AT_THE_END)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | own_jobs) as job:
        try:
            while "RUNNING" not in execute(*weir, "list").stdout:
                if job.poll() is not None:
                    raise BenchError(f"the job ended early\n{job.communicate()[1]}")
                time.sleep(0.05)
            seconds = execute(*weir, "savepoint", JOB_NAME, scratch / "savepoints").wall_seconds
            path = execute(*weir, "stop", "-p", scratch / "savepoints", JOB_NAME).stdout.splitlines()[-1]
            return seconds, path, job.communicate()[1]
        finally:
            job.kill()


def time_the_tool(session: Session, savepoint: str) -> dict[str, float]:
    weir = session.weir_engine.program
    dump = execute("sh", "-c", '"$0" state dump "$1" >/dev/null', weir, savepoint)
    lookups = [execute(weir, "state", "get", savepoint, f"u{i}").wall_seconds for i in range(LOOKUPS)]
    return {"dump_seconds": dump.wall_seconds, "dump_bytes": dump.peak_bytes, "get_seconds": statistics.median(lookups)}


def weir_restore(session: Session, fill: Job) -> Run | None:
    """Times whole commands. The restore thus includes a full checkpoint at its end, which Flink's figure leaves out."""
    probe = replace(fill, records=fill.records + PROBE_RECORDS, spread="uniform")

    def once(parallelism: int) -> Run:
        with session.scratch() as scratch, session.scratch() as elsewhere:
            session.weir_engine.run(fill, parallelism, scratch, *ONLY_AT_THE_END)
            seconds, savepoint, printed = take_savepoints(session, probe, parallelism, scratch)
            run = session.weir_engine.run(probe, parallelism, elsewhere, "-s", savepoint)
            figures = run.figures | {"savepoint_seconds": seconds} | time_the_tool(session, savepoint)
        # The trickle was the start of the probe.
        tallies = [(run.results, run.checksum), *re.findall(r"results=(\d+) checksum=(\d+)", printed)]
        results, checksum = (sum(map(int, column)) for column in zip(*tallies, strict=True))
        return replace(run, seconds=run.wall_seconds, figures=figures, results=results, checksum=checksum % 2**64)

    if not session.runs_weir:
        return None
    what = f"Weir restore from a savepoint of {describe(fill)}"
    return fastest([session.median(what, once, p, session.repeats) for p in session.parallelisms])


def part(run: Run | None, figure: str) -> Run | None:
    return replace(run, seconds=run.figures[figure]) if run else None


def ten_million(session: Session) -> Iterator[Row]:
    fill = every_key_once(session)
    flink, weir = flink_restore(session, fill, "savepoint"), weir_restore(session, fill)
    agree(weir, flink)
    yield table.duration("savepoint of 10M keys", part(weir, "savepoint_seconds"), part(flink, "savepoint_seconds"), 5)
    yield table.duration("restore a savepoint of 10M keys", weir, flink, 5)
    if weir:
        dump = f"state dump, in {weir.figures['dump_bytes'] / 1e6:.0f} MB"
        yield table.duration(
            "state get among 10M keys", part(weir, "get_seconds"), part(weir, "dump_seconds"), 100, dump
        )


SCENARIOS: dict[str, Scenario] = {"10m": ten_million}
