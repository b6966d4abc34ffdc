"""The Java jobs of flink/importer/test-jobs, on a cluster."""

import json
import subprocess
import urllib.request
import zipfile
from pathlib import Path

from driver import ROOT
from servers import maven_class_path

SOURCES = ROOT / "flink/importer/test-jobs"


class JavaJobs:
    def __init__(self, hosting, flink_jars, directory):
        self.hosting, self.directory = hosting, directory
        self.jar = directory / "jobs.jar"
        connector = maven_class_path(SOURCES / "pom.xml")
        classes = directory / "classes"
        options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", f"{flink_jars}/*:{connector}", "-d", classes]
        subprocess.run(["javac", *options, *SOURCES.glob("*.java")], check=True)
        with zipfile.ZipFile(self.jar, "w") as jar:
            for path in classes.rglob("*.class"):
                jar.write(path, path.relative_to(classes))
            for path in Path(connector).parent.glob("*kafka*.jar"):
                jar.write(path, f"lib/{path.name}")
        self._uploaded = self._upload()

    def _upload(self):
        boundary = "a-line-that-no-jar-holds"
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="jarfile"; filename="jobs.jar"\r\n\r\n'
        request = urllib.request.Request(
            f"http://{self.hosting.cluster.address}/v1/jars/upload",
            head.encode() + self.jar.read_bytes() + f"\r\n--{boundary}--\r\n".encode(),
            {"Content-Type": f"multipart/form-data; boundary={boundary}"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return Path(json.load(reply)["filename"]).name

    def start(self, name, *arguments):
        body = {"entryClass": f"jobs.{name}", "programArgsList": list(map(str, arguments))}
        return self.hosting.cluster.call(f"/jars/{self._uploaded}/run", body)["jobid"]

    def savepoints(self, name, *arguments, formats=("CANONICAL",)):
        """Runs a job that reads Numbers.java, and gives a savepoint in each format once it has read them all."""
        cluster = self.hosting.cluster
        done = self.directory / "-".join(map(str, (name, *arguments)))
        job = self.start(name, done, *arguments)

        def is_running():
            return all(vertex["status"] == "RUNNING" for vertex in cluster.call(f"/jobs/{job}")["vertices"])

        def take(kind):
            if kind == "CHECKPOINT":
                cluster.call(f"/jobs/{job}/checkpoints", {})
                latest = cluster.wait_until(
                    lambda: self.hosting.checkpoints(job)["latest"]["completed"], "a checkpoint"
                )
                return Path(latest["external_path"].removeprefix("file:"))
            body = {"target-directory": f"file://{self.directory}", "formatType": kind}
            poll = f"/jobs/{job}/savepoints/{cluster.call(f'/jobs/{job}/savepoints', body)['request-id']}"
            operation = cluster.wait_until(lambda: cluster.call(poll)["operation"], "a savepoint")
            assert "location" in operation, operation["failure-cause"]["stack-trace"]
            return Path(operation["location"].removeprefix("file:"))

        try:
            self.hosting.wait_until(job, lambda: done.exists() and is_running(), "the end of the numbers")
            return {kind: take(kind) for kind in formats}
        finally:
            cluster.call(f"/jobs/{job}?mode=cancel", method="PATCH")
