"""Totals from one topic to another, exactly once. The broker shares the machine, so the measure is the engine's CPU."""

import contextlib
import json
import subprocess
import sys
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import engines, table, tools
from harness.engines import Job, Run
from harness.process import BenchError, execute
from harness.scenarios import Scenario
from harness.session import FLINK_INTERVAL_MS, Session, agree, describe, fastest
from harness.table import Row

INPUT_TOPIC = "transactions"


@contextlib.contextmanager
def broker(directory: Path) -> Iterator[str]:
    """Gives the address of a broker, which ends when its standard input does."""
    command = [sys.executable, str(tools.ROOT / "tests/kafka_broker.py"), str(directory)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip() if process.stdout else ""
        if not address:
            raise BenchError("the Kafka broker did not start")
        yield address


def pipe(script: str, *arguments: str | Path | int) -> str:
    return execute("bash", "-o", "pipefail", "-c", script, "bash", *arguments).stdout


def fill(address: str, job: Job) -> None:
    """Keyed by user, so that each user's transactions keep their order."""
    script = """"$1" jsonl "$2" "$3" | awk -F'"' '{print $4 "|" $0}' | kcat -P -K'|' -b "$4" -t "$5" """
    pipe(script, tools.native("text_files"), job.records, job.keys, address, INPUT_TOPIC)


def flink_classpath() -> str:
    def build(out: Path) -> None:
        execute("mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={out}")
        execute("javac", "-proc:none", "-cp", f"{tools.flink_classpath()}:{out}/*", "-d", out, source)

    pom, source = tools.BENCH / "flink/kafka/pom.xml", tools.BENCH / "flink/kafka/KafkaTotals.java"
    directory = tools.cached("flink-kafka", [pom, source], build)
    return f"{tools.flink_classpath()}:{directory}:{directory}/*"


def with_results(run: Run, address: str, topic: str) -> Run:
    """As a read_committed consumer sees them."""
    script = """kcat -C -e -q -X queued.min.messages=1000000 -b "$1" -t "$2" | "$3" check /dev/stdin"""
    tally = json.loads(pipe(script, address, topic, tools.native("text_files")))
    return replace(run, results=int(tally["results"]), checksum=int(tally["checksum"]))


def totals(session: Session) -> Iterator[Row]:
    """`seconds` are CPU seconds here: Flink's from its first record on, and all of Weir's."""
    job = replace(session.job("totals", 10_000_000), files="jsonl")

    def on_flink(parallelism: int) -> Run:
        topic = uuid.uuid4().hex
        with session.scratch() as scratch:
            java = ("java", *engines.JVM_OPTIONS, "-cp", flink_classpath(), "peer.KafkaTotals")
            topics = (f"servers={address}", f"from={INPUT_TOPIC}", f"to={topic}")
            process = execute(*java, f"dir={scratch}", f"parallelism={parallelism}", "backend=heap", *topics)
        figures = json.loads(process.stdout.splitlines()[-1])
        measured = (figures["cpu_seconds"], process.wall_seconds, process.cpu_seconds, process.peak_bytes)
        return with_results(Run("Flink", parallelism, *measured, 0, 0, figures), address, topic)

    def on_weir(parallelism: int) -> Run:
        topic = uuid.uuid4().hex
        with session.scratch() as scratch:
            process = execute(
                *(session.weir_engine.program, "run", session.weir_engine.compile(job), "-p", parallelism),
                *("--input", f"kafka://{address}/{INPUT_TOPIC}?stop=end", "--output", f"kafka://{address}/{topic}"),
                *("--checkpoint-dir", scratch / "checkpoints", "--checkpoint-interval", f"{FLINK_INTERVAL_MS}ms"),
                *("--report", scratch / "report.json"),
            )
            figures = json.loads((scratch / "report.json").read_text())
        measured = (process.cpu_seconds, process.wall_seconds, process.cpu_seconds, process.peak_bytes)
        return with_results(Run("Weir", parallelism, *measured, 0, 0, figures), address, topic)

    with session.scratch() as directory, broker(directory) as address:
        fill(address, job)
        flink = session.peer(f"Flink on Kafka, CPU time, {describe(job)}", on_flink, session.flink_repeats)
        what = "Weir on Kafka, CPU time"
        runs = [session.median(what, on_weir, p, session.repeats) for p in session.parallelisms if session.runs_weir]
    weir = fastest(runs) if runs else None
    agree(weir, flink)
    yield table.throughput("totals, Kafka to Kafka exactly once, for each CPU second", job, weir, flink, 5)


SCENARIOS: dict[str, Scenario] = {"totals": totals}
