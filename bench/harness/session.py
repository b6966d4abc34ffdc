"""The rules of a fair comparison: best parallelism, medians, equal checkpoints and equal results."""

import contextlib
import dataclasses
import hashlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import engines, tools
from harness.engines import Job, Run
from harness.process import BenchError

FLINK_INTERVAL_MS = 10_000
# Where no peer sets the number: one on the way, and one at the end.
USUAL_CHECKPOINTS = 2
# After the first, a peer's parallelism is not tried again if it was this much slower than the best when last measured.
CLEARLY_SLOWER = 1.2


@dataclass
class Session:
    """What scenarios work with. A side that is switched off, and not remembered, gives None."""

    weir_engine: engines.Weir
    scratch_root: Path
    scale: float
    repeats: int
    flink_repeats: int
    parallelisms: Sequence[int]
    runs_weir: bool
    runs_peers: bool
    _measured: dict[tuple[str, int], Run] = field(default_factory=dict)

    def scaled(self, count: int) -> int:
        """An even number, as the generator needs for keys."""
        return max(2, round(count * self.scale / 2) * 2)

    def job(self, name: str, records: int, keys: int = 1_000_000) -> Job:
        return Job(name, self.scaled(records), self.scaled(keys))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch_root) as directory:
            yield Path(directory)

    def flink(self, job: Job) -> Run | None:
        def once(parallelism: int) -> Run:
            with self.scratch() as scratch:
                return engines.flink(job, parallelism, scratch)

        return self.peer(f"Flink {describe(job)}", once, self.flink_repeats)

    def peer(self, what: str, once: Callable[[int], Run], repeats: int, parallelisms: Sequence[int] = ()) -> Run | None:
        """The peer's median run at its best parallelism. `what` names the runs, for remembering them."""
        earlier = {p: run for p in parallelisms or self.parallelisms if (run := _recall(f"{what} -p {p}"))}
        if not self.runs_peers:
            return fastest(list(earlier.values())) if earlier else None
        runs: list[Run] = []
        for parallelism in parallelisms or self.parallelisms:
            known = earlier.get(parallelism)
            if runs and known and known.seconds > CLEARLY_SLOWER * fastest(list(earlier.values())).seconds:
                continue
            runs.append(self.median(what, once, parallelism, repeats))
            _remember(f"{what} -p {parallelism}", runs[-1])
        return fastest(runs)

    def weir(self, job: Job, like: Run | None = None, parallelisms: Sequence[int] = ()) -> Run | None:
        """Weir's median run at its best parallelism, with the results of `like` and no fewer checkpoints."""
        if not self.runs_weir:
            return None
        checkpoints = like.checkpoints if like and like.checkpoints else USUAL_CHECKPOINTS
        once, what = self._checkpointed(job, checkpoints), f"{_describe_weir(job)} checkpoints>={checkpoints}"
        best = fastest([self.median(what, once, p, self.repeats) for p in parallelisms or self.parallelisms])
        agree(best, like)
        return best

    def weir_pair(self, first: Job, second: Job) -> tuple[Run, Run] | tuple[None, None]:
        """Two variants with the same results. Small gaps drown in a machine's drift, so they take turns, more often."""
        if not self.runs_weir:
            return None, None
        jobs, parallelism = (first, second), self.parallelisms[0]
        runners = [self._checkpointed(job, USUAL_CHECKPOINTS) for job in jobs]
        turns = [[once(parallelism) for once in runners] for _ in range(2 * self.repeats + 1)]
        one, other = (_median(_describe_weir(job), [turn[i] for turn in turns]) for i, job in enumerate(jobs))
        agree(one, other)
        return one, other

    def median(self, what: str, once: Callable[[int], Run], parallelism: int, repeats: int) -> Run:
        """Scenarios that ask for the same `what` share its runs."""
        if (what, parallelism) not in self._measured:
            self._measured[what, parallelism] = _median(what, [once(parallelism) for _ in range(repeats)])
        return self._measured[what, parallelism]

    def _checkpointed(self, job: Job, checkpoints: int) -> Callable[[int], Run]:
        """A run with too few checkpoints does not count, and is made again with a shorter interval."""
        intervals_ms: dict[int, float] = {}

        def once(parallelism: int) -> Run:
            interval_ms = intervals_ms.get(parallelism, FLINK_INTERVAL_MS)
            while interval_ms >= 1:
                with self.scratch() as scratch:
                    options = ("--checkpoint-interval", f"{interval_ms:.0f}ms")
                    run = self.weir_engine.run(job, parallelism, scratch, *options)
                # The last one comes at the end, half an interval after the one before.
                fitting_ms = run.seconds * 1000 / (checkpoints - 0.5)
                if run.checkpoints >= checkpoints:
                    intervals_ms[parallelism] = fitting_ms if run.checkpoints > checkpoints else interval_ms
                    return run
                interval_ms = min(interval_ms * 0.8, fitting_ms)
            raise BenchError(f"the run is too short for {checkpoints} checkpoints; raise --scale")

        return once


def _median(what: str, runs: list[Run]) -> Run:
    agree(*runs)
    runs = sorted(runs, key=lambda run: run.seconds)
    times = ", ".join(f"{run.seconds:.3f} s ({run.checkpoints})" for run in runs)
    print(f"  {' '.join(what.split())} -p {runs[0].parallelism}, time (checkpoints): {times}", file=sys.stderr)
    return runs[len(runs) // 2]


def _describe_weir(job: Job) -> str:
    return " ".join(("Weir", describe(job), job.weir_source, *job.weir_arguments))


def describe(job: Job) -> str:
    source = job.files or job.spread
    return " ".join((job.name, f"{job.records}/{job.keys}", source, job.backend, job.memory, *job.flink_arguments))


def agree(*runs: Run | None) -> None:
    present = [run for run in runs if run]
    if len({(run.results, run.checksum) for run in present}) > 1:
        sides = (f"{run.engine} at -p {run.parallelism}: {run.results}, checksum {run.checksum}" for run in present)
        raise BenchError("results differ. " + "; ".join(sides))


def fastest(runs: Sequence[Run]) -> Run:
    agree(*runs)
    return min(runs, key=lambda run: run.seconds)


def _memory_file(what: str) -> Path:
    return tools.CACHE / "remembered" / f"{hashlib.sha256(what.encode()).hexdigest()[:16]}.json"


def _remember(what: str, run: Run) -> None:
    _memory_file(what).parent.mkdir(parents=True, exist_ok=True)
    _memory_file(what).write_text(json.dumps(dataclasses.asdict(run) | {"remembered": True}))


def _recall(what: str) -> Run | None:
    return Run(**json.loads(_memory_file(what).read_text())) if _memory_file(what).exists() else None
