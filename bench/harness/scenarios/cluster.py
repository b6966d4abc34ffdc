"""Weir's jobs and the same jobs in Java, on one Flink cluster: a JobManager and two TaskManagers with a slot each."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from harness import engines, table, tools
from harness.engines import Job, Run
from harness.process import execute
from harness.scenarios import Scenario
from harness.session import Session, agree
from harness.table import Row

sys.path.append(str(tools.ROOT / "flink"))
from local_cluster import Cluster  # noqa: E402

PARALLELISM = 2
# Job: records on the heap, and on RocksDB.
JOBS = {"totals": (20_000_000, 4_000_000), "dedup": (5_000_000, 4_000_000), "tumbling": (10_000_000, 3_000_000)}


@contextlib.contextmanager
def started(scratch: Path) -> Iterator[Cluster]:
    settings = {
        "taskmanager.numberOfTaskSlots": 1,
        "taskmanager.memory.task.heap.size": "4g",
        "heartbeat.timeout": 300_000,
    }
    jars = Path(execute(tools.ROOT / "scripts/fetch-flink").stdout.strip())
    cluster = Cluster(jars, scratch / "cluster", settings, ["-Xms2g", "-Xmx5g", "-XX:+UseParallelGC"])
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


def measure(cluster: Cluster, engine: str, submit: Callable[[], str]) -> Run:
    """From when the job's first task runs until the job is over, its last checkpoint included."""
    tally = re.compile(r"results=(\d+) checksum=(\d+)")
    earlier = tally.findall(cluster.logs())
    job = submit()
    cluster.wait_until(lambda: cluster.call(f"/jobs/{job}/status")["status"] in ("FINISHED", "FAILED"), "the end", 900)
    details = cluster.call(f"/jobs/{job}")
    times = [cluster.call(f"/jobs/{job}/vertices/{vertex['id']}/subtasktimes") for vertex in details["vertices"]]
    began = min(subtask["timestamps"]["RUNNING"] for vertex in times for subtask in vertex["subtasks"])
    tallies = tally.findall(cluster.logs())
    results, checksum = (sum(int(t[i]) for t in tallies) - sum(int(t[i]) for t in earlier) for i in (0, 1))
    figures = {"checkpoints": cluster.call(f"/jobs/{job}/checkpoints")["counts"]["completed"]}
    seconds = (details["end-time"] - began) / 1000
    print(f"  {engine}: {details['state']}, {seconds:.2f} s ({figures['checkpoints']})", file=sys.stderr)
    return Run(engine, PARALLELISM, seconds, seconds, 0, 0, results, checksum % 2**64, figures)


def in_java(session: Session, cluster: Cluster, job: Job) -> Run:
    with session.scratch() as scratch:
        execute("jar", "--create", "--file", scratch / "peer.jar", "-C", tools.flink_classpath().split(":")[0], ".")
        arguments = (
            f"job={job.name}",
            f"dir={scratch}",
            f"parallelism={PARALLELISM}",
            f"backend={job.backend}",
            f"records={job.records}",
            f"keys={job.keys}",
        )
        command = ("run", "-d", "-c", "peer.OnCluster", scratch / "peer.jar", *arguments)
        return measure(cluster, "Flink", lambda: cluster.client(*command).stdout.split()[-1])


def in_weir(session: Session, cluster: Cluster, job: Job, checkpoints: int) -> Run:
    """A run with fewer checkpoints than that does not count."""
    weir: engines.Weir = session.weir_engine
    interval_ms = 1000
    while True:
        with session.scratch() as scratch:
            options = ("-d", f"--target=flink://{cluster.address}", f"--checkpoint-interval={interval_ms}ms")
            command = weir.command(job, PARALLELISM, scratch, *options)
            run = measure(cluster, "Weir", lambda: execute(*command).stdout.strip())  # noqa: B023
        if run.checkpoints >= checkpoints or interval_ms < 20:
            return run
        interval_ms //= 2


def on_backend(backend: str) -> Scenario:
    def scenario(session: Session) -> Iterator[Row]:
        execute(tools.ROOT / "scripts/build", "flink")
        with session.scratch() as scratch, started(scratch) as cluster:
            for name, records in JOBS.items():
                job = replace(session.job(name, records[backend == "rocksdb"]), backend=backend)
                java = in_java(session, cluster, job) if session.runs_peers else None
                least = java.checkpoints if java else 0
                runs = [in_weir(session, cluster, job, least) for _ in range(session.repeats * session.runs_weir)]
                weir = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2] if runs else None
                agree(java, *runs)
                yield table.throughput(f"{name} on a Flink cluster, {backend}", job, weir, java, 5)

    return scenario


SCENARIOS: dict[str, Scenario] = {backend: on_backend(backend) for backend in ("heap", "rocksdb")}
