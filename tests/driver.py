"""Drives the `weir` command as a user would. The `weir` fixture gives each test one `Weir`."""

import csv
import hashlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WEIR_BUILD_DIR", ROOT / "build")).resolve()
SANITIZERS = re.search(r"WEIR_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
TIMEOUT = 60


def example(name):
    return ROOT / "examples" / f"{name}.c"


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Returns the first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return result


def committed(output):
    """The committed records of an output directory or file, in order, as dicts."""
    output = Path(output)
    records = []
    for part in [output] if output.is_file() else sorted(output.glob("part-*")):
        with part.open(newline="", encoding="utf-8") as file:
            records += csv.DictReader(file) if part.suffix == ".csv" else map(json.loads, file)
    return records


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """Standard output, read as CSV."""
        return list(csv.DictReader(self.stdout.splitlines(keepends=True)))

    def expect(self, status):
        assert status is None or self.status == status, f"exit status {self.status}, not {status}:\n{self.stderr}"
        return self


class Running:
    """A command in the background. Its standard input is a pipe, and its output goes to files."""

    def __init__(self, command, prefix, **options):
        self._stdout, self._stderr = prefix.with_suffix(".out"), prefix.with_suffix(".err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, **options)

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def feed(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def wait_until(self, condition, what="the condition"):
        """Fails at once, with the job's messages, if the job ends first."""

        def holds():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"the job ended before {what}:\n{self.stderr}"
            return result

        return wait_until(holds, what)

    def wait_for_message(self, text):
        self.wait_until(lambda: text in self.stderr, f"the message {text!r}")

    def worker_pid(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        return int(self.wait_until(lambda: children.read_text().split(), "a worker")[0])

    def wait(self, status=0, timeout=TIMEOUT):
        self.process.wait(timeout)
        self.process.stdin.close()
        return Result(self.process.returncode, self.stdout, self.stderr).expect(status)

    def stop(self, status=0):
        """SIGTERM: a last checkpoint, and a commit."""
        self.process.send_signal(signal.SIGTERM)
        return self.wait(status)

    def kill(self):
        self.process.kill()
        return self.wait(None)


class Weir:
    """Commands run in `directory`. `status` is the exit status to insist on, or None for any."""

    def __init__(self, directory, shared):
        self.directory = directory
        self.program = BUILD / "weir"
        # No test may act with its user's AWS identity, or ask a cloud for one.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "*",
            "TMPDIR": str(shared),
            "WEIR_CACHE_DIR": str(shared / "cache"),
            "WEIR_RUNTIME_DIR": str(directory / ".runtime"),
        }
        self._shared = shared
        self._started = []

    def job(self, text, name="job.c"):
        """Writes a job. Equal texts share a path, so each is compiled once for all tests."""
        path = self._shared / hashlib.sha256(text.encode()).hexdigest()[:12] / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return path

    def command(self, *arguments, stdin="", status=0, env=None, timeout=TIMEOUT):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            cwd=self.directory,
            env=self.env | (env or {}),
            timeout=timeout,
        )
        stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        return Result(done.returncode, stdout, stderr).expect(status)

    def run(self, job, *arguments, **options):
        return self.command("run", job, *arguments, **options)

    def start(self, job, *arguments, env=None):
        running = Running(
            [self.program, "run", *map(str, (job, *arguments))],
            self.directory / f".started-{len(self._started)}",
            cwd=self.directory,
            env=self.env | (env or {}),
        )
        self._started.append(running)
        return running

    def close(self):
        for running in self._started:
            running.kill()
