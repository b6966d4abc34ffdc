"""Installs and runs the real servers that the named suites test against. They listen on loopback only."""

import hashlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from driver import ROOT, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir-tests"
SMALL_JVM = ["java", "-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def install_packages(*names):
    subprocess.run([ROOT / "scripts/install-packages", *names], check=True)


def cached(name, install):
    """The directory that `install(directory)` fills, which is called only if that has not succeeded before."""
    directory = CACHE / name
    done = directory / ".installed"
    if not done.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        install(directory)
        done.touch()
    return directory


def maven_class_path(pom):
    """The jars that a pom.xml depends on."""

    def install(directory):
        install_packages("maven")
        command = ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={directory}"]
        subprocess.run(command, stdout=sys.stderr, check=True)

    return f"{cached(f'{pom.parent.name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}', install)}/*"


def make_certificate(directory):
    """A self-signed certificate for this machine: cert.pem, key.pem, and both in store.p12 (password: changeit)."""
    install_packages("openssl")
    for arguments in (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=localhost "
        "-addext subjectAltName=DNS:localhost,IP:127.0.0.1",
        "pkcs12 -export -in cert.pem -inkey key.pem -out store.p12 -passout pass:changeit",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True)
    return directory / "cert.pem"


class Server:
    """A process that keeps its data in `directory`. Subclasses give `command()` and `is_ready()`."""

    def __init__(self, directory, env=None):
        self.directory = directory
        self.log = directory / "server.log"
        self.process = None
        self._env = os.environ | (env or {})

    def start(self):
        if self.process is not None:
            return
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.directory, env=self._env, stdout=log, stderr=log)

        def ready():
            assert self.process.poll() is None, f"the server ended:\n{self.log.read_text()[-4000:]}"
            return self.is_ready()

        wait_until(ready, "the server to start", timeout=120)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None
