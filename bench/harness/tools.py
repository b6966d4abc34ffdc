"""Fetches and builds the peers, helper programs and input files, each once, into the cache."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.process import execute

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("WEIR_CACHE_DIR") or _USER_CACHE / "weir") / "bench"


def cached(name: str, sources: list[Path], build: Callable[[Path], object]) -> Path:
    """A directory that `build` filled, made again whenever one of `sources` changes."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sorted(sources))).hexdigest()[:12]
    target = CACHE / f"{name}-{digest}"
    if not target.exists():
        print(f"Preparing {name}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch, name)
            unfinished.mkdir()
            build(unfinished)
            unfinished.rename(target)
    return target


def native(name: str) -> Path:
    """The program made from bench/native/NAME.c."""
    source = BENCH / "native" / f"{name}.c"
    flags = ("-O3", "-march=native", "-ffp-contract=off")
    sources = [source, BENCH / "native/workload.h"]
    return cached(name, sources, lambda out: execute("cc", *flags, source, "-o", out / name)) / name


@functools.cache
def flink_classpath() -> str:
    jars = execute(ROOT / "scripts/fetch-flink").stdout.strip() + "/*"
    sources = list((BENCH / "flink/peer").glob("*.java"))
    classes = cached(
        "flink-peer", sources, lambda out: execute("javac", "-proc:none", "-cp", jars, "-d", out, *sources)
    )
    return f"{classes}:{jars}"


def timely() -> Path:
    def build(out: Path) -> None:
        crate = shutil.copytree(BENCH / "timely", out / "crate")
        tuning = 'build.rustflags = ["-C", "target-cpu=native"]'
        execute("cargo", "build", "--release", "--config", tuning, "--manifest-path", crate / "Cargo.toml")
        (crate / "target/release/timely-peer").rename(out / "timely-peer")
        shutil.rmtree(crate)

    return cached("timely-peer", [BENCH / "timely/Cargo.toml", BENCH / "timely/src/main.rs"], build) / "timely-peer"


def input_file(text_format: str, records: int, keys: int) -> Path:
    name = f"transactions.{text_format}"

    def write(out: Path) -> None:
        with (out / name).open("wb") as file:
            subprocess.run([native("text_files"), text_format, str(records), str(keys)], stdout=file, check=True)
            os.fsync(file.fileno())  # Or the first run would pay for it.

    return cached(f"input-{text_format}-{records}-{keys}", list((BENCH / "native").iterdir()), write) / name
