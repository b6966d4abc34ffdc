"""Runs a program, and measures it from outside."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 1800


class BenchError(Exception):
    """A scenario has no figure: a program failed, or results differ."""


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def execute(*command: str | Path | int) -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        except FileNotFoundError:
            raise BenchError(f"{words[0]} is not installed; docs/performance.md lists what is needed") from None
        watchdog = threading.Timer(TIMEOUT_SECONDS, child.kill)
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        watchdog.cancel()
        stdout.seek(0)
        stderr.seek(0)
        finished = Finished(
            stdout.read(), stderr.read(), wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
        )
    if child.returncode != 0:
        raise BenchError(f"exit status {child.returncode} from {shlex.join(words)}\n{finished.stderr[:3000]}")
    return finished
