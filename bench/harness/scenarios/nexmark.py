"""Five queries of the Nexmark suite. bench/flink/peer/Nexmark.java says what each one gives."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from harness import table
from harness.scenarios import Scenario
from harness.session import Session
from harness.table import Row

MEAN_TARGET = 10
# Query: what it does, and how many events keep Flink busy for about ten seconds.
QUERIES = {
    3: ("local sellers", 150_000_000),
    5: ("hot items", 25_000_000),
    7: ("highest bid", 60_000_000),
    8: ("new sellers", 120_000_000),
    11: ("bid sessions", 20_000_000),
}


def queries(session: Session) -> Iterator[Row]:
    ratios = []
    for number, (title, events) in QUERIES.items():
        job = session.job(f"nexmark{number}", events)
        flink = session.flink(job)
        weir = session.weir(job, like=flink)
        # Only the mean has a target.
        yield replace(table.throughput(f"Nexmark {number}, {title}", job, weir, flink, 1), target="", met=None)
        if weir and flink:
            ratios.append(flink.seconds / weir.seconds)
    if len(ratios) == len(QUERIES):
        mean = statistics.geometric_mean(ratios)
        yield Row("Nexmark, geometric mean", ratio=f"{mean:.3g}x", target=f"{MEAN_TARGET}x", met=mean >= MEAN_TARGET)


SCENARIOS: dict[str, Scenario] = {"queries": queries}
