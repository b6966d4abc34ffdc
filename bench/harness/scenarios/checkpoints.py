"""Ten million keys on the heap: their memory, their checkpoints, and resuming from one."""

from collections.abc import Iterator
from dataclasses import replace

from harness import engines, table
from harness.engines import Job, Run
from harness.scenarios import Scenario
from harness.session import Session, agree, describe, fastest
from harness.table import Row

# Read after a restore. Their totals show that the state came back.
PROBE_RECORDS = 1000
ONLY_AT_THE_END = ("--checkpoint-interval", "1h")


def every_key_once(session: Session) -> Job:
    return replace(session.job("totals", 10_000_000, keys=10_000_000), spread="sequential")


def flink_restore(session: Session, fill: Job, snapshot: str = "checkpoint") -> Run | None:
    """Times a new cluster, already up, from submitting the job until the probe's results are out.

    With `snapshot="savepoint"`, the figure `savepoint_seconds` says how long that took to write.
    """
    probe = replace(fill, records=PROBE_RECORDS, spread="uniform")

    def once(parallelism: int) -> Run:
        with session.scratch() as scratch:
            filled = engines.flink(fill, parallelism, scratch, f"snapshot={snapshot}").figures
            run = engines.flink(probe, parallelism, scratch, f"first={fill.records}", f"restore={filled['snapshot']}")
        return replace(run, seconds=run.figures["restore_seconds"], figures=filled | run.figures)

    return session.peer(f"Flink restore from a {snapshot} of {describe(fill)}", once, session.flink_repeats)


def weir_resume(session: Session, fill: Job) -> Run | None:
    """Times the whole process, so also its start, a last checkpoint and its exit, which Flink's figure leaves out."""
    probe = replace(fill, records=fill.records + PROBE_RECORDS, spread="uniform")

    def once(parallelism: int) -> Run:
        with session.scratch() as scratch:
            session.weir_engine.run(fill, parallelism, scratch, *ONLY_AT_THE_END)
            run = session.weir_engine.run(probe, parallelism, scratch)
        return replace(run, seconds=run.wall_seconds)

    if not session.runs_weir:
        return None
    what = f"Weir resume of {describe(fill)}"
    return fastest([session.median(what, once, p, session.repeats) for p in session.parallelisms])


def resume(session: Session) -> Iterator[Row]:
    fill = every_key_once(session)
    flink, weir = flink_restore(session, fill), weir_resume(session, fill)
    agree(weir, flink)
    yield table.duration("resume 10M keys", weir, flink, 10)


def busy(session: Session) -> Iterator[Row]:
    """All keys are created and then changed twice more, at full speed, under frequent checkpoints."""
    if not session.runs_weir:
        return
    fill = every_key_once(session)
    job = replace(fill, records=3 * fill.records)
    runs = []
    for _ in range(session.repeats):
        with session.scratch() as scratch:
            runs.append(
                session.weir_engine.run(job, session.parallelisms[0], scratch, "--checkpoint-interval", "200ms")
            )
    agree(*runs)
    checkpoints = f"worst of {sum(run.checkpoints for run in runs)} checkpoints"
    peak_bytes = max(run.peak_bytes for run in runs)
    yield table.at_most("peak memory for each of 10M keys", peak_bytes / job.keys, 100, " bytes")
    pause_ns = max(run.figures["longest_pause_ns"] for run in runs)
    yield table.at_most("a worker's longest pause for a checkpoint, 10M keys", pause_ns / 1e6, 10, " ms", checkpoints)


def incremental(session: Session) -> Iterator[Row]:
    """A paced source changes a hundredth of the keys between checkpoints, until it has changed as many as exist."""
    if not session.runs_weir:
        return
    interval_ms, rounds = 100, 100
    fill = every_key_once(session)
    pace = ("--per-second", str(fill.keys // 100 * 1000 // interval_ms))
    changes = replace(fill, records=fill.records + fill.keys // 100 * rounds, spread="uniform", weir_arguments=pace)
    parallelism = session.parallelisms[0]
    with session.scratch() as scratch:
        full = session.weir_engine.run(fill, parallelism, scratch, *ONLY_AT_THE_END)
        run = session.weir_engine.run(changes, parallelism, scratch, "--checkpoint-interval", f"{interval_ms}ms")
    full_bytes = full.figures["checkpoint_bytes"]
    share = run.figures["checkpoint_bytes"] / run.checkpoints / full_bytes
    changed = run.results / run.checkpoints / fill.keys
    context = f"a full one: {full_bytes / 1e6:.0f} MB; mean of {run.checkpoints}, each after {changed:.2%}"
    yield table.at_most("checkpoint after 1% of 10M keys changed", 100 * share, 3, "%", context)


SCENARIOS: dict[str, Scenario] = {"busy": busy, "incremental": incremental, "resume": resume}
