"""A real Flink cluster on loopback, for tests and benchmarks: a JobManager and TaskManagers as separate processes."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

JAVA = ("java", "--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED")
ADDRESSES = (
    "jobmanager.rpc.address",
    "jobmanager.bind-host",
    "taskmanager.host",
    "taskmanager.bind-host",
    "rest.address",
    "rest.bind-address",
)
# With no start scripts to work them out, a TaskManager needs all of these.
MEMORY = {
    "task.heap.size": "256m",
    "task.off-heap.size": "0m",
    "framework.heap.size": "128m",
    "framework.off-heap.size": "128m",
    "managed.size": "512m",
    "network.min": "64m",
    "network.max": "64m",
    "jvm-metaspace.size": "256m",
    "jvm-overhead.min": "192m",
    "jvm-overhead.max": "192m",
}
LOGGING = """\
rootLogger.level = INFO
rootLogger.appenderRef.out.ref = out
appender.out.type = CONSOLE
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1} %m%n
"""


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Cluster:
    def __init__(
        self, jars: Path, directory: Path, settings: Mapping[str, object], java_options: Sequence[str]
    ) -> None:
        self.directory = directory
        self.address = f"127.0.0.1:{_free_port()}"
        self.task_managers: list[subprocess.Popen[bytes]] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        self._java = (*JAVA, "-cp", f"{jars}/*")
        self._java_options = java_options
        (directory / "tmp").mkdir(parents=True)
        (directory / "log4j2.properties").write_text(LOGGING)
        configuration = {
            **dict.fromkeys(ADDRESSES, "127.0.0.1"),
            **{f"taskmanager.memory.{name}": size for name, size in MEMORY.items()},
            "jobmanager.rpc.port": _free_port(),
            "rest.port": self.address.split(":")[1],
            "jobmanager.memory.process.size": "1024m",
            "taskmanager.cpu.cores": 1,
            "io.tmp.dirs": directory / "tmp",
            "web.tmpdir": directory / "tmp",
            **settings,
        }
        (directory / "config.yaml").write_text("".join(f"{key}: {value}\n" for key, value in configuration.items()))

    def start(self) -> None:
        self._launch("entrypoint.StandaloneSessionClusterEntrypoint")
        self.add_task_manager()
        self.add_task_manager()
        self.wait_until(lambda: self._overview().get("taskmanagers") == len(self.task_managers), "its TaskManagers")

    def add_task_manager(self) -> None:
        self.task_managers.append(self._launch("taskexecutor.TaskManagerRunner"))

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.address}/v1{path}", data, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return json.load(reply)

    def client(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        """Runs Flink's own `flink` command."""
        command = [
            *self._java,
            "-XX:TieredStopAtLevel=1",
            "org.apache.flink.client.cli.CliFrontend",
            *map(str, arguments),
        ]
        environment = os.environ | {"FLINK_CONF_DIR": str(self.directory)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)

    def logs(self) -> str:
        return "".join(log.read_text(errors="replace") for log in sorted(self.directory.glob("*.log")))

    def wait_until(self, condition: Callable[[], T], what: str, seconds: float = 120) -> T:
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster did not get to {what}; its logs are in {self.directory}")
            time.sleep(0.1)
        return result

    def _overview(self) -> Any:
        try:
            return self.call("/overview")
        except OSError:
            return {}

    def _launch(self, main: str) -> subprocess.Popen[bytes]:
        logging = f"-Dlog4j.configurationFile={self.directory}/log4j2.properties"
        command = [
            *self._java,
            *self._java_options,
            logging,
            f"org.apache.flink.runtime.{main}",
            "--configDir",
            str(self.directory),
        ]
        with (self.directory / f"{len(self._processes)}.log").open("wb") as log:
            self._processes.append(
                subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.directory)
            )
        return self._processes[-1]
