import http.client
import json
import urllib.parse
import uuid
from pathlib import Path

import pytest

pytest.register_assert_rewrite("remote_checkpoints")

from servers import SMALL_JVM, Server, free_port, make_certificate, maven_class_path  # noqa: E402

USER = "weir"
LOGGING = """log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""


class MiniCluster(Server):
    """A NameNode and a DataNode in one process, on HTTP and HTTPS."""

    def __init__(self, directory):
        super().__init__(directory, {"HADOOP_USER_NAME": USER})
        self.class_path = maven_class_path(Path(__file__).with_name("pom.xml"))
        self.rpc_port, self.port, self.tls_port = free_port(), free_port(), free_port()
        self.details = directory / "details.json"
        self.certificate = make_certificate(directory)
        (directory / "log4j.properties").write_text(LOGGING)
        store = {"location": directory / "store.p12", "type": "pkcs12", "password": "changeit"}
        rows = (
            f"<property><name>ssl.server.keystore.{k}</name><value>{v}</value></property>" for k, v in store.items()
        )
        (directory / "ssl-server.xml").write_text(f"<configuration>{''.join(rows)}</configuration>")

    def command(self):
        self.details.unlink(missing_ok=True)
        settings = {
            "hdfs.minidfs.basedir": self.directory / "data",
            "dfs.http.policy": "HTTP_AND_HTTPS",
            "dfs.namenode.https-address": f"127.0.0.1:{self.tls_port}",
            "dfs.datanode.https.address": "127.0.0.1:0",
            "dfs.namenode.safemode.extension": 0,
            "dfs.client.retry.window.base": 10,
        }
        return [
            *SMALL_JVM,
            "--add-opens=java.base/java.lang=ALL-UNNAMED",  # For the JAXB that WebHDFS runs on.
            *("-cp", f"{self.directory}:{self.class_path}", "org.apache.hadoop.test.MiniDFSClusterManager"),
            *("-nnport", str(self.rpc_port), "-httpport", str(self.port), "-writeDetails", self.details),
            *([] if (self.directory / "data").exists() else ["-format"]),
            *(word for name, value in settings.items() for word in ("-D", f"{name}={value}")),
        ]

    def is_ready(self):
        return self.details.exists()

    def request(self, method, path, operation, body=b""):
        url = f"http://127.0.0.1:{self.port}/webhdfs/v1{path}?user.name={USER}&op={operation}"
        for data in (None, body):
            parts = urllib.parse.urlsplit(url)
            connection = http.client.HTTPConnection(parts.netloc)
            connection.request(method, f"{parts.path}?{parts.query}", data)
            response = connection.getresponse()
            answer, url = response.read(), response.getheader("Location")
            connection.close()
            if response.status != 307:
                break
        assert response.status < 300, answer
        return answer


class Directory:
    impatient = ("-D", "dfs.http.client.retry.max.attempts=1")

    def __init__(self, server, path):
        self.server, self.path = server, path
        self.location = f"webhdfs://127.0.0.1:{server.port}{path}"

    def names(self, below=""):
        listing = json.loads(self.server.request("GET", f"{self.path}/{below}", "LISTSTATUS"))
        names = []
        for entry in listing["FileStatuses"]["FileStatus"]:
            name = below + entry["pathSuffix"]
            names += (self.names(f"{name}/") or [f"{name}/"]) if entry["type"] == "DIRECTORY" else [name]
        return names

    def read(self, name):
        return self.server.request("GET", f"{self.path}/{name}", "OPEN")

    def write(self, name, data):
        self.server.request("PUT", f"{self.path}/{name}", "CREATE&overwrite=true", data)

    def delete(self, name):
        self.server.request("DELETE", f"{self.path}/{name}", "DELETE")


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    server = MiniCluster(tmp_path_factory.mktemp("hdfs"))
    yield server
    server.kill()


@pytest.fixture
def server(cluster):
    cluster.start()
    return cluster


@pytest.fixture
def remote(weir, server):
    """A fresh directory, which `weir` is allowed to write."""
    weir.env["HADOOP_USER_NAME"] = USER
    return Directory(server, f"/jobs/{uuid.uuid4().hex}")
