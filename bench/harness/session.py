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
# Even Flink's shortest runs here take one checkpoint on the way and one at the end.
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
    _measured: dict[str, Run] = field(default_factory=dict)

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
        checkpoints = max(USUAL_CHECKPOINTS, like.checkpoints if like else 0)
        intervals_ms: dict[int, int] = {}

        def once(parallelism: int) -> Run:
            while True:
                interval_ms = intervals_ms.get(parallelism, FLINK_INTERVAL_MS)
                with self.scratch() as scratch:
                    run = self.weir_engine.run(job, parallelism, scratch, "--checkpoint-interval", f"{interval_ms}ms")
                if run.checkpoints >= checkpoints:
                    return run
                if interval_ms == 1:
                    raise BenchError(f"the run is too short for {checkpoints} checkpoints; raise --scale")
                intervals_ms[parallelism] = max(1, int(min(interval_ms * 0.8, run.seconds * 1000 / checkpoints)))

        what = " ".join(("Weir", describe(job), job.weir_source, *job.weir_arguments, f"checkpoints>={checkpoints}"))
        best = fastest([self.median(what, once, p, self.repeats) for p in parallelisms or self.parallelisms])
        agree(best, like)
        return best

    def median(self, what: str, once: Callable[[int], Run], parallelism: int, repeats: int) -> Run:
        """Scenarios that ask for the same `what` share its runs."""
        what = f"{' '.join(what.split())} -p {parallelism}"
        if what not in self._measured:
            runs = sorted((once(parallelism) for _ in range(repeats)), key=lambda run: run.seconds)
            agree(*runs)
            times = ", ".join(f"{run.seconds:.3f} s ({run.checkpoints} checkpoints)" for run in runs)
            print(f"  {what}: {times}", file=sys.stderr)
            self._measured[what] = runs[len(runs) // 2]
        return self._measured[what]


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
