"""What metrics and the tracking of hot keys cost: the totals job, scraped as it runs, against a build without them."""

import contextlib
import socket
import statistics
import sys
import threading
import urllib.request
from collections.abc import Iterator

from harness import engines, table, tools
from harness.engines import Job, Run
from harness.process import BenchError, execute
from harness.scenarios import Scenario
from harness.session import Session, agree
from harness.table import Row

SCRAPE_SECONDS = 0.5
# The difference is smaller than that between two runs of one build, so it takes many pairs.
PAIRS_PER_REPEAT = 3


def build_without_metrics() -> engines.Weir:
    directory = tools.ROOT / "build-without-metrics"
    print("Building Weir without metrics", file=sys.stderr)
    execute("env", f"WEIR_BUILD_DIR={directory}", tools.ROOT / "scripts/build", "-DCMAKE_C_FLAGS=-DWEIR_NO_METRICS")
    for stale in directory.glob("totals*.so"):
        stale.unlink()
    return engines.Weir(directory / "weir", directory)


def run_scraped(session: Session, job: Job, parallelism: int) -> Run:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    is_over, scraped = threading.Event(), threading.Event()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape() -> None:
        pause = 0.05
        while not is_over.wait(pause):
            with contextlib.suppress(OSError), direct.open(f"http://{address}/metrics", timeout=5) as answer:
                if b"weir_state_keys" in answer.read():
                    scraped.set()
                    pause = SCRAPE_SECONDS

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        with session.scratch() as scratch:
            run = session.weir_engine.run(job, parallelism, scratch, "--listen", address)
    finally:
        is_over.set()
        scraper.join()
    if not scraped.is_set():
        raise BenchError("the run is too short to be scraped; raise --scale")
    return run


def cost(session: Session) -> Iterator[Row]:
    if not session.runs_weir:
        return
    job = session.job("totals", 60_000_000)
    bare = build_without_metrics()

    def run_bare(parallelism: int) -> Run:
        with session.scratch() as scratch:
            return bare.run(job, parallelism, scratch)

    for parallelism in session.parallelisms:
        extra = []
        for pair in range(PAIRS_PER_REPEAT * session.repeats):
            if pair % 2 == 0:
                measured, plain = run_scraped(session, job, parallelism), run_bare(parallelism)
            else:
                plain, measured = run_bare(parallelism), run_scraped(session, job, parallelism)
            agree(measured, plain)
            extra.append(100 * (measured.seconds / plain.seconds - 1))
        spread = f"{len(extra)} pairs, from {min(extra):.1f}% to {max(extra):.1f}%"
        yield table.at_most(f"time added by metrics at -p {parallelism}", statistics.median(extra), 3, "%", spread)


SCENARIOS: dict[str, Scenario] = {"cost": cost}
