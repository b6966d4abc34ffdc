"""Each module here is a group of scenarios. It lists them in SCENARIOS, by name, and needs no other registration."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable

from harness import table
from harness.engines import Job
from harness.session import Session

Scenario = Callable[[Session], Iterable[table.Row]]

HEADLINE_GROUP = "totals"


def load() -> dict[str, Scenario]:
    """All scenarios, as GROUP/NAME."""
    groups = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=lambda g: (g != HEADLINE_GROUP, g))
    return {
        f"{group}/{name}": scenario
        for group in groups
        for name, scenario in importlib.import_module(f"{__name__}.{group}").SCENARIOS.items()
    }


def against_flink(session: Session, title: str, job: Job, target: float) -> table.Row:
    flink = session.flink(job)
    return table.throughput(title, job, session.weir(job, like=flink), flink, target)
