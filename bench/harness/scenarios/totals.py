"""The main job: a running total and the latest time for each of a million users."""

from collections.abc import Iterator
from dataclasses import replace

from harness import engines, table
from harness.engines import Job, Run
from harness.scenarios import Scenario, against_flink
from harness.session import Session, agree, describe, fastest
from harness.table import Row


def generated_job(session: Session) -> Job:
    return session.job("totals", 30_000_000)


def file_job(session: Session, text_format: str) -> Job:
    return replace(session.job("totals", 10_000_000), files=text_format)


def csv(session: Session) -> Iterator[Row]:
    yield against_flink(session, "totals, CSV file to CSV files", file_job(session, "csv"), 15)


def decimals(session: Session) -> Iterator[Row]:
    job = file_job(session, "csv")
    exact, doubles = session.weir_pair(replace(job, weir_source="examples/user_totals.c"), job)
    yield table.throughput("totals from CSV in exact decimals (user_totals.c)", job, exact, doubles, 1, "doubles")


def jsonl(session: Session) -> Iterator[Row]:
    yield against_flink(session, "totals, JSON Lines to JSON Lines", file_job(session, "jsonl"), 10)


def generated(session: Session) -> Iterator[Row]:
    job = generated_job(session)
    yield against_flink(session, "totals, generated and discarded", job, 20)


def timely(session: Session) -> Iterator[Row]:
    job = generated_job(session)
    peer = session.peer(f"Timely {describe(job)}", lambda p: engines.timely(job, p), session.repeats)
    yield table.throughput("totals against a native engine", job, session.weir(job, like=peer), peer, 2)


def bare_loop(session: Session) -> Iterator[Row]:
    job = generated_job(session)
    loop = session.peer(f"bare loop {describe(job)}", lambda _: engines.bare_loop(job), session.repeats, [1])
    yield table.throughput("totals with one worker", job, session.weir(job, loop, [1]), loop, 1 / 3)


def start(session: Session) -> Iterator[Row]:
    job = Job("totals", records=1000, keys=100, files="csv")

    def on_flink(parallelism: int) -> Run:
        with session.scratch() as scratch:
            run = engines.flink(job, parallelism, scratch)
        return replace(run, seconds=run.wall_seconds)

    def on_weir(parallelism: int) -> Run:
        with session.scratch() as scratch:
            run = session.weir_engine.run(job, parallelism, scratch)
        return replace(run, seconds=run.wall_seconds)

    flink = session.peer("Flink start to exit", on_flink, session.flink_repeats)
    weir = None
    if session.runs_weir:
        weir = fastest(
            [session.median("Weir start to exit", on_weir, p, session.repeats) for p in session.parallelisms]
        )
    agree(weir, flink)
    yield table.duration("1,000 records, from start to exit", weir, flink, 50)


SCENARIOS: dict[str, Scenario] = {
    "csv": csv,
    "decimals": decimals,
    "jsonl": jsonl,
    "generated": generated,
    "timely": timely,
    "bare-loop": bare_loop,
    "start": start,
}
