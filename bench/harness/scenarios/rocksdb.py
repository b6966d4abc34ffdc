"""State on RocksDB, against Flink's incremental RocksDB backend with the same memory."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import engines, table, tools
from harness.engines import Job, Run
from harness.scenarios import Scenario
from harness.scenarios.checkpoints import ONLY_AT_THE_END, PROBE_RECORDS
from harness.session import Session, agree, describe
from harness.table import Row

# Flink serializes a key's two states in 40 bytes, so this is 2 GB before compression.
LARGE_KEYS, LARGE_MEMORY_MB = 50_000_000, 200
LEAST_MEMORY_MB = 80  # Weir's least at a parallelism of 3.
FILL_STEP = 5_000_000
PARALLELISM = 2
# Unless its indexes and filters are partitioned, Flink's cache cannot hold them, and nearly every record reads one.
PARTITIONED = "partitioned=true"


def megabytes(job: Job) -> int:
    return int(job.memory.removesuffix("m"))


def resident(title: str, job: Job, weir: Run | None) -> Iterator[Row]:
    if weir:
        budget = megabytes(job) * 2**20
        yield table.at_most(f"{title}: resident memory", 100 * weir.peak_bytes / budget, 110, "%", f"of {job.memory}")


def within_memory(name: str, records: int) -> Scenario:
    def scenario(session: Session) -> Iterator[Row]:
        job = replace(session.job(name, records), backend="rocksdb", memory="512m")
        flink = session.flink(job)
        weir = session.weir(job, like=flink)
        yield table.throughput(f"{name} on RocksDB, 1M keys, 512 MB", job, weir, flink, 10)
        yield from resident(f"{name} on RocksDB", job, weir)

    return scenario


def every_key_once(session: Session) -> Job:
    job = replace(session.job("totals", LARGE_KEYS, LARGE_KEYS), spread="sequential", backend="rocksdb")
    memory = max(LEAST_MEMORY_MB, session.scaled(LARGE_MEMORY_MB))
    return replace(job, memory=f"{memory}m", flink_arguments=(PARTITIONED,))


def size_of(fill: Job) -> str:
    return f"{fill.keys / 1e6:g}M keys, {megabytes(fill)} MB"


def _home(engine: str, fill: Job) -> Path:
    return tools.CACHE / "filled" / f"{engine}-{hashlib.sha256(describe(fill).encode()).hexdigest()[:16]}"


def flink_fill_steps(fill: Job) -> Iterator[str]:
    """Filling takes Flink many minutes, so each step's checkpoint is kept for later runs. Yields each one's path."""
    home = _home("flink", fill)
    home.mkdir(parents=True, exist_ok=True)
    note = home / "latest"
    done, snapshot = note.read_text().split("\n") if note.exists() else ("0", "")
    if snapshot:
        yield snapshot
    for first in range(int(done), fill.records, FILL_STEP):
        step = replace(fill, records=min(FILL_STEP, fill.records - first), memory="2g")
        start = (f"first={first}", f"restore={snapshot}") if snapshot else ()
        (home / str(first)).mkdir(exist_ok=True)
        snapshot = engines.flink(step, PARALLELISM, home / str(first), "snapshot=checkpoint", *start).figures[
            "snapshot"
        ]
        note.write_text(f"{first + step.records}\n{snapshot}")
        for leftover in [home / str(first - FILL_STEP), *(home / str(first)).glob("minicluster*")]:
            shutil.rmtree(leftover, ignore_errors=True)
        yield snapshot


def flink_after(fill: Job, job: Job, parallelism: int, scratch: Path, *extra: str) -> Run:
    *_, snapshot = flink_fill_steps(fill)
    return engines.flink(job, parallelism, scratch, f"first={fill.records}", f"restore={snapshot}", *extra)


def weir_filled(session: Session, fill: Job) -> Path:
    """The checkpoint directory of a finished fill, which is kept until Weir is built again."""
    home = _home("weir", fill)
    built = home / f"built-{session.weir_engine.program.stat().st_mtime_ns}"
    if not built.exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        session.weir_engine.run(replace(fill, memory=f"{5 * megabytes(fill)}m"), PARALLELISM, home, *ONLY_AT_THE_END)
        built.touch()
    return home / "checkpoints"


def beyond_memory(spread: str, records: int, target: float) -> Scenario:
    """Both engines start from a checkpoint that they do not own, so each one's first checkpoint is a full one."""

    def scenario(session: Session) -> Iterator[Row]:
        fill = every_key_once(session)
        job = replace(fill, records=session.scaled(records), spread=spread)

        def flink_once(parallelism: int) -> Run:
            with session.scratch() as scratch:
                return flink_after(fill, job, parallelism, scratch)

        def weir_once(parallelism: int) -> Run:
            start = ("-s", str(weir_filled(session, fill)))
            with session.scratch() as scratch:
                more = replace(job, records=fill.records + job.records)
                return session.weir_engine.run(more, parallelism, scratch, *start)

        what = f"{describe(job)} after a fill"
        flink = session.peer(f"Flink {what}", flink_once, session.flink_repeats, [PARALLELISM])
        weir = session.median(f"Weir {what}", weir_once, PARALLELISM, session.repeats) if session.runs_weir else None
        agree(weir, flink)
        title = f"{spread} totals on RocksDB, {size_of(fill)}"
        yield table.throughput(title, job, weir, flink, target)
        yield from resident(title, job, weir)

    return scenario


def flink_restores(session: Session, fill: Job, parallelisms: tuple[int, ...]) -> Run | None:
    """The time from submitting the job until the probe's results are out, summed over a series of restores."""
    probe = replace(fill, records=PROBE_RECORDS, spread="uniform")

    def once(_: int) -> Run:
        *_earlier, snapshot = flink_fill_steps(fill)
        seconds = 0.0
        with session.scratch() as scratch:
            for step, parallelism in enumerate(parallelisms):
                start = (f"first={fill.records + step * PROBE_RECORDS}", f"restore={snapshot}")
                keeps = ("snapshot=checkpoint",) if step + 1 < len(parallelisms) else ()
                run = engines.flink(probe, parallelism, scratch, *start, *keeps)
                seconds += run.figures["restore_seconds"]
                snapshot = run.figures.get("snapshot", "")
        return replace(run, seconds=seconds)

    what = f"Flink restores at {parallelisms} of {describe(fill)}"
    return session.peer(what, once, session.flink_repeats, parallelisms[-1:])


def weir_restores(session: Session, fill: Job, parallelisms: tuple[int, ...]) -> Run | None:
    """Times whole processes, so also their start, last checkpoint and exit. No local file is there to reuse."""

    def once(_: int) -> Run:
        seconds = 0.0
        with session.scratch() as scratch:
            shutil.copytree(weir_filled(session, fill), scratch / "checkpoints", copy_function=os.link)
            for step, parallelism in enumerate(parallelisms, start=1):
                probe = replace(fill, records=fill.records + step * PROBE_RECORDS, spread="uniform")
                run = session.weir_engine.run(probe, parallelism, scratch)
                seconds += run.wall_seconds
        return replace(run, seconds=seconds)

    what = f"Weir restores at {parallelisms} of {describe(fill)}"
    return session.median(what, once, parallelisms[-1], session.repeats) if session.runs_weir else None


def restores(title: str, *parallelisms: int) -> Scenario:
    def scenario(session: Session) -> Iterator[Row]:
        fill = every_key_once(session)
        flink, weir = flink_restores(session, fill, parallelisms), weir_restores(session, fill, parallelisms)
        agree(weir, flink)
        yield table.duration(f"{title} on RocksDB, {size_of(fill)}", weir, flink, 2)

    return scenario


SCENARIOS: dict[str, Scenario] = {
    "totals": within_memory("totals", 3_000_000),
    "dedup": within_memory("dedup", 4_000_000),
    "timers": within_memory("timers", 2_000_000),
    "uniform": beyond_memory("uniform", 3_000_000, 3),
    "zipf": beyond_memory("zipf", 6_000_000, 6),
    "restore": restores("restore", 2),
    "rescale": restores("rescale from 2 to 3 and back", 3, 2),
}
