"""One run of one job on one engine."""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import tools
from harness.process import Finished, execute

JVM_OPTIONS = (
    "-Xms4g",
    "-Xmx8g",
    "-XX:+UseParallelGC",
    "--add-opens=java.base/java.util=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
)


@dataclass(frozen=True)
class Job:
    """What every engine is asked to do."""

    name: str  # A job of bench/flink/peer/Jobs.java, and bench/jobs/NAME.c.
    records: int
    keys: int = 1_000_000
    spread: str = "uniform"
    backend: str = "heap"
    memory: str = ""  # Such as "512m". RocksDB needs it.
    files: str = ""  # "csv" or "jsonl": read a file and write files, rather than generate and discard.
    weir_source: str = ""  # From the project's root, if not bench/jobs/NAME.c.
    weir_arguments: tuple[str, ...] = ()
    flink_arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Run:
    engine: str
    parallelism: int
    seconds: float  # From the first record until the job is over, its last checkpoint and commit included.
    wall_seconds: float  # Of the whole process.
    cpu_seconds: float
    peak_bytes: int
    results: int
    checksum: int
    figures: dict[str, Any] = field(default_factory=dict)  # All that the engine reported.
    remembered: bool = False

    @property
    def checkpoints(self) -> int:
        return int(self.figures.get("checkpoints", 0))


def _run(engine: str, parallelism: int, process: Finished, figures: dict[str, Any]) -> Run:
    measured = (process.wall_seconds, process.cpu_seconds, process.peak_bytes)
    results, checksum = int(figures["results"]), int(figures["checksum"])
    return Run(engine, parallelism, figures.get("seconds", 0.0), *measured, results, checksum, figures)


def _check_and_remove(output: Path) -> dict[str, Any]:
    tally: dict[str, Any] = json.loads(execute(tools.native("text_files"), "check", *output.rglob("part-*")).stdout)
    shutil.rmtree(output)
    return tally


def flink(job: Job, parallelism: int, scratch: Path, *extra: str) -> Run:
    """`extra` holds more NAME=VALUE arguments of bench/flink/peer/Main.java."""
    arguments = [f"job={job.name}", f"dir={scratch}", f"parallelism={parallelism}", f"backend={job.backend}"]
    if job.memory:
        arguments.append(f"memory={job.memory}")
    if job.files:
        arguments += [f"input={tools.input_file(job.files, job.records, job.keys)}", f"output={scratch}/out"]
    else:
        arguments += [f"records={job.records}", f"keys={job.keys}", f"spread={job.spread}"]
    java = ("java", *JVM_OPTIONS, "-cp", tools.flink_classpath(), "peer.Main")
    process = execute(*java, *arguments, *job.flink_arguments, *extra)
    figures = json.loads(process.stdout.splitlines()[-1])
    if job.files:
        figures |= _check_and_remove(scratch / "out")
    return _run("Flink", parallelism, process, figures)


def timely(job: Job, parallelism: int) -> Run:
    process = execute(tools.timely(), job.records, job.keys, parallelism)
    return _run("Timely", parallelism, process, json.loads(process.stdout))


def bare_loop(job: Job) -> Run:
    process = execute(tools.native("bare_loop"), job.records, job.keys)
    return _run("bare loop", 1, process, json.loads(process.stdout))


class Weir:
    def __init__(self, program: Path, compiled_jobs: Path) -> None:
        self.program = program
        self._compiled_jobs = compiled_jobs

    def compile(self, job: Job) -> Path:
        source = tools.ROOT / (job.weir_source or f"bench/jobs/{job.name}{'_files' if job.files else ''}.c")
        library = self._compiled_jobs / f"{source.stem}.so"
        if not library.exists():
            execute(self.program, "build", source, "-o", library)
        return library

    def command(self, job: Job, parallelism: int, scratch: Path, *options: str) -> list[str]:
        """Checkpoints go to SCRATCH/checkpoints, so a second run in one `scratch` resumes."""
        words = [self.program, "run", self.compile(job), "-p", parallelism, "--state-backend", job.backend]
        words += ["--checkpoint-dir", scratch / "checkpoints", "--report", scratch / "report.json", *options]
        if job.memory:
            words += ["--memory", job.memory.upper()]
        if job.files:
            words += ["--input", tools.input_file(job.files, job.records, job.keys), "--output", scratch / "out", "--"]
        else:
            words += ["--", "--records", job.records, "--keys", job.keys, "--spread", job.spread]
        return [str(word) for word in (*words, *job.weir_arguments)]

    def run(self, job: Job, parallelism: int, scratch: Path, *options: str) -> Run:
        process = execute(*self.command(job, parallelism, scratch, *options))
        figures = json.loads((scratch / "report.json").read_text())
        figures["seconds"] = figures["running_ns"] / 1e9
        if job.files:
            figures |= _check_and_remove(scratch / "out")
            figures["checkpoints"] -= 1  # The very last holds no state: it only notes that the output was committed.
        else:
            tallies = re.findall(r"results=(\d+) checksum=(\d+)", process.stderr)
            figures["results"] = sum(int(results) for results, _ in tallies)
            figures["checksum"] = sum(int(checksum) for _, checksum in tallies) % 2**64
        return _run("Weir", parallelism, process, figures)
