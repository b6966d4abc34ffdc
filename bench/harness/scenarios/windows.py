"""Windowed sums and an interval join, on both backends."""

from dataclasses import replace

from harness import table
from harness.scenarios import Scenario, against_flink
from harness.session import Session
from harness.table import Row

# Job: title, keys, records on the heap, records on RocksDB, target.
JOBS = {
    "tumbling": ("tumbling window", 1_000_000, 10_000_000, 2_000_000, 10),
    "sliding": ("sliding window, overlap 60", 1000, 1_500_000, 100_000, 50),
    "session": ("session window", 1_000_000, 3_000_000, 600_000, 10),
    "interval_join": ("interval join", 100_000, 6_000_000, 1_000_000, 10),
}


def on_backend(name: str, backend: str) -> Scenario:
    title, keys, heap_records, rocksdb_records, target = JOBS[name]

    def scenario(session: Session) -> list[Row]:
        if backend == "heap":
            return [against_flink(session, title, session.job(name, heap_records, keys), target)]
        job = replace(session.job(name, rocksdb_records, keys), backend=backend, memory="512m")
        return [against_flink(session, f"{title}, on RocksDB", job, target)]

    return scenario


def hot_key(session: Session) -> list[Row]:
    job = session.job("tumbling", 30_000_000)
    uniform, hot = session.weir(job), session.weir(replace(job, spread="hot"))
    return [table.throughput("tumbling window, 90% of records on one key", job, hot, uniform, 0.8, "uniform")]


SCENARIOS: dict[str, Scenario] = {
    f"{name}-{backend}": on_backend(name, backend) for name in JOBS for backend in ("heap", "rocksdb")
} | {"hot-key": hot_key}
