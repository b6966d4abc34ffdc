"""The command line of bench/run."""

import argparse
import fnmatch
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import engines, scenarios, table, tools
from harness.process import BenchError
from harness.session import Session


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Runs Weir and its peers side by side, checks that their results agree, and prints the ratios. "
        "Exits with 1 if a run fails or results differ; a missed target only shows in the table.",
        epilog=f"scenarios: {' '.join(names)}",
    )
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help="a name, a group or a pattern like '*/dedup' (default: all)")
    add("--scale", type=float, default=1, help="multiplies records and keys (default: 1)")
    add("--repeats", type=int, default=3, help="runs of each native engine; the median counts (default: 3)")
    add("--flink-repeats", type=int, default=1, metavar="REPEATS", help="likewise for Flink (default: 1)")
    add("-p", "--parallelism", type=int, action="append", help="one to try; may be repeated (default: 2 and 1)")
    add("--weir", type=Path, metavar="PROGRAM", help="the weir to measure (default: builds build/weir)")
    add("--markdown", action="store_true", help="print the table as Markdown")
    sides = parser.add_mutually_exclusive_group().add_argument
    sides("--weir-only", action="store_true", help="compare with the peers' last runs on this machine")
    sides("--peers-only", action="store_true", help="run only the peers, and remember their figures")
    arguments = parser.parse_args()

    chosen: list[str] = []
    for pattern in arguments.scenarios or ["*"]:
        matches = fnmatch.filter(names, pattern) or fnmatch.filter(names, f"{pattern}/*")
        if not matches:
            parser.error(f"no scenario matches '{pattern}'; there are: {' '.join(names)}")
        chosen += [name for name in matches if name not in chosen]
    arguments.scenarios = chosen
    return arguments


def main() -> int:
    known = scenarios.load()
    arguments = parse_arguments(list(known))
    needs_build = not arguments.weir and not arguments.peers_only
    if needs_build and subprocess.run([tools.ROOT / "scripts/build"], stdout=sys.stderr, check=False).returncode:
        return 1

    rows: list[table.Row] = []
    tools.CACHE.mkdir(parents=True, exist_ok=True)
    # Not in /tmp, which may be memory: checkpoints must reach a disk.
    with tempfile.TemporaryDirectory(prefix="run-", dir=tools.CACHE) as scratch:
        session = Session(
            weir_engine=engines.Weir((arguments.weir or tools.ROOT / "build/weir").resolve(), Path(scratch)),
            scratch_root=Path(scratch),
            scale=arguments.scale,
            repeats=arguments.repeats,
            flink_repeats=arguments.flink_repeats,
            parallelisms=arguments.parallelism or (2, 1),
            runs_weir=not arguments.peers_only,
            runs_peers=not arguments.weir_only,
        )
        for name in arguments.scenarios:
            print(name, file=sys.stderr)
            try:
                rows.extend(known[name](session))
            except BenchError as error:
                print(f"  {name} failed: {error}", file=sys.stderr)
                rows.append(table.Row(name, failed=True))
    print(table.render(rows, arguments.markdown))
    return int(any(row.failed for row in rows))
