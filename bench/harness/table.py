"""The rows that scenarios give, and the printed table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.engines import Job, Run

HEADER = ("Scenario", "Weir", "Compared with", "Ratio", "Target", "Result")


@dataclass(frozen=True)
class Row:
    title: str
    weir: str = ""
    other: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None  # None if a side did not run.
    failed: bool = False

    def cells(self) -> tuple[str, ...]:
        verdict = "FAILED" if self.failed else {True: "met", False: "missed", None: ""}[self.met]
        return (self.title, self.weir, self.other, self.ratio, self.target, verdict)


def throughput(title: str, job: Job, weir: Run | None, other: Run | None, target: float, name: str = "") -> Row:
    """Weir must be `target` times as fast as `other`, which is called `name` if not after its engine."""
    return _comparison(title, weir, other, target, name, lambda seconds: f"{job.records / seconds / 1e6:.3g} M/s")


def duration(title: str, weir: Run | None, other: Run | None, target: float, name: str = "") -> Row:
    return _comparison(title, weir, other, target, name, lambda s: f"{s:.3g} s" if s >= 1 else f"{s * 1000:.3g} ms")


def at_most(title: str, value: float, limit: float, unit: str, context: str = "") -> Row:
    return Row(title, f"{value:.3g}{unit}", context, target=f"at most {limit:g}{unit}", met=value <= limit)


def _comparison(
    title: str, weir: Run | None, other: Run | None, target: float, name: str, show: Callable[[float], str]
) -> Row:
    def cell(run: Run) -> str:
        return f"{show(run.seconds)} (-p {run.parallelism}{', remembered' if run.remembered else ''})"

    weir_cell = cell(weir) if weir else ""
    other_cell = f"{name or other.engine}: {cell(other)}" if other else ""
    if not weir or not other:
        return Row(title, weir_cell, other_cell, target=f"{target:.3g}x")
    ratio = other.seconds / weir.seconds
    return Row(title, weir_cell, other_cell, f"{ratio:.3g}x", f"{target:.3g}x", ratio >= target)


def render(rows: Sequence[Row], markdown: bool) -> str:
    lines = [HEADER, *(row.cells() for row in rows)]
    if markdown:
        lines.insert(1, ("---",) * len(HEADER))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
