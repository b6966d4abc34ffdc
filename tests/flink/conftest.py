import shutil
import subprocess
from pathlib import Path

import pytest

from driver import ROOT, Weir
from local_cluster import Cluster


@pytest.fixture(scope="session")
def flink_jars():
    """The directory of Flink's own jars."""
    if shutil.which("java") is None:
        subprocess.run([ROOT / "scripts/install-packages", "default-jdk-headless"], check=True)
    return Path(subprocess.check_output([ROOT / "scripts/fetch-flink"], text=True).strip())


class Hosting:
    """A cluster, and Weir's jobs on it."""

    def __init__(self, cluster, weir):
        self.cluster = cluster
        self._weir = weir
        self._jars = {}

    def jar(self, job):
        if job not in self._jars:
            self._jars[job] = self._weir.directory / f"{len(self._jars)}.jar"
            self._weir.command("package", job, "-o", self._jars[job])
        return self._jars[job]

    @property
    def target(self):
        return f"--target=flink://{self.cluster.address}"

    def submit(self, job, *arguments):
        return self._weir.run(job, self.target, "-d", *arguments).stdout.strip()

    def state(self, job_id):
        state = self.cluster.call(f"/jobs/{job_id}/status")["status"]
        assert state != "FAILED", self.cluster.call(f"/jobs/{job_id}/exceptions")["exceptionHistory"]["entries"][0][
            "stacktrace"
        ]
        return state

    def wait_until(self, job_id, condition, what):
        return self.cluster.wait_until(lambda: self.state(job_id) and condition(), what)

    def wait_for_end(self, job_id):
        self.wait_until(job_id, lambda: self.state(job_id) == "FINISHED", "the job's end")

    def replace_task_manager(self):
        """kill -9, of the oldest."""
        self.cluster.task_managers.pop(0).kill()
        self.cluster.add_task_manager()

    def checkpoints(self, job_id):
        return self.cluster.call(f"/jobs/{job_id}/checkpoints")

    def stop(self, job_id, directory):
        request = self.cluster.call(f"/jobs/{job_id}/stop", {"targetDirectory": f"file://{directory}"})["request-id"]
        poll = f"/jobs/{job_id}/savepoints/{request}"
        operation = self.cluster.wait_until(lambda: self.cluster.call(poll)["operation"], "a savepoint")
        assert "location" in operation, operation["failure-cause"]["stack-trace"]
        self.wait_for_end(job_id)
        return Path(operation["location"].removeprefix("file:"))


@pytest.fixture(scope="session")
def hosting(flink_jars, tmp_path_factory, shared_directory):
    """A JobManager and two TaskManagers, which have nothing of Weir's but the jars that they are sent."""
    subprocess.run([ROOT / "scripts/build", "flink"], check=True)
    settings = {
        "taskmanager.numberOfTaskSlots": 12,
        "taskmanager.memory.managed.size": "2400m",
        "taskmanager.load-balance.mode": "SLOTS",
        "heartbeat.interval": 500,
        "heartbeat.timeout": 30000,
    }
    directory = tmp_path_factory.mktemp("cluster")
    cluster = Cluster(flink_jars, directory, settings, ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
    try:
        cluster.start()
        yield Hosting(cluster, Weir(directory, shared_directory))
    finally:
        cluster.stop()
