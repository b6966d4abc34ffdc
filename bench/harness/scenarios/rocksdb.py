"""State on RocksDB, against Flink's incremental RocksDB backend with the same memory."""

from dataclasses import replace

from harness.scenarios import Scenario, against_flink
from harness.session import Session
from harness.table import Row


def within_memory(name: str, records: int) -> Scenario:
    def scenario(session: Session) -> list[Row]:
        job = replace(session.job(name, records), backend="rocksdb", memory="512m")
        return [against_flink(session, f"{name} on RocksDB, 1M keys, 512 MB", job, 10)]

    return scenario


SCENARIOS: dict[str, Scenario] = {
    "totals": within_memory("totals", 3_000_000),
    "dedup": within_memory("dedup", 4_000_000),
    "timers": within_memory("timers", 2_000_000),
}
