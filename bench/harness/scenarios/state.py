"""The kinds of state, timers and TTL, on the heap."""

from collections.abc import Iterator
from dataclasses import replace

from harness import table
from harness.scenarios import Scenario, against_flink
from harness.scenarios.totals import generated_job
from harness.session import Session
from harness.table import Row


def on_heap(title: str, name: str, records: int, target: float) -> Scenario:
    return lambda session: [against_flink(session, title, session.job(name, records), target)]


def ttl(session: Session) -> Iterator[Row]:
    job = generated_job(session)
    expiring, plain = session.weir_pair(replace(job, weir_arguments=("--ttl", "1h")), job)
    # 25% more time for each record.
    yield table.throughput("totals with a TTL on both states", job, expiring, plain, 1 / 1.25, "no TTL")


SCENARIOS: dict[str, Scenario] = {
    "dedup": on_heap("deduplication (map state with a TTL)", "dedup", 5_000_000, 15),
    "timers": on_heap("inactivity timers", "timers", 10_000_000, 15),
    "list": on_heap("last ten amounts (list state)", "list", 10_000_000, 10),
    "reducing": on_heap("running maximum (reducing state)", "reducing", 15_000_000, 10),
    "aggregating": on_heap("running mean (aggregating state)", "aggregating", 15_000_000, 10),
    "two-keys": on_heap("two key_bys", "two_keys", 10_000_000, 10),
    "ttl": ttl,
}
