"""A real Kafka broker in KRaft mode, from Maven Central. Tests reach it with kcat and with Kafka's own tools.

As a program, it runs a broker in the directory given, prints its address, and ends with its standard input.
"""

import json
import subprocess
import sys
from pathlib import Path

from driver import ROOT
from servers import SMALL_JVM, Server, free_port, install_packages, make_certificate, maven_class_path

PARTITIONS = 3
USER, PASSWORD = "weir", "a-password-that-no-message-shows"


class Broker(Server):
    """Clients of the listener `behind_proxy` are sent on to the port `proxy`, where a test may put itself."""

    def __init__(self, directory, jvm=SMALL_JVM):
        super().__init__(directory)
        install_packages("kcat")
        self.class_path = maven_class_path(ROOT / "tests/kafka/pom.xml")
        self.jvm = jvm
        self.ports = {name: free_port() for name in ("plain", "secure", "controller", "behind_proxy", "proxy")}
        self.address = self.address_of("plain")
        self.certificate = make_certificate(directory)
        (directory / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in self._settings().items()))
        self.java("kafka.tools.StorageTool", "format", "-c", "server.properties", "-t", "weir0tests0cluster00AA")

    def address_of(self, name):
        return f"127.0.0.1:{self.ports[name]}"

    def _settings(self):
        plain, secure, controller, behind_proxy, proxy = map(self.address_of, self.ports)
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": "data",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAIN",
            "listeners": f"PLAIN://{plain},SECURE://{secure},CONTROLLER://{controller},PROXIED://{behind_proxy}",
            "advertised.listeners": f"PLAIN://{plain},SECURE://{secure},PROXIED://{proxy}",
            "listener.security.protocol.map": "PLAIN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.secure.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule "
            f'required user_{USER}="{PASSWORD}";',
            "ssl.keystore.location": "store.p12",
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.password": "changeit",
            "num.partitions": PARTITIONS,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "broker.heartbeat.interval.ms": 300,
            "broker.session.timeout.ms": 3000,
        }

    def command(self):
        return [*self.jvm, "-cp", self.class_path, "kafka.Kafka", "server.properties"]

    def is_ready(self):
        return "Kafka Server started" in self.log.read_text()

    def _run(self, command, stdin):
        done = subprocess.run(
            list(map(str, command)), input=stdin, cwd=self.directory, capture_output=True, timeout=120
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
        return done.stdout.decode()

    def java(self, main, *arguments, stdin=b""):
        return self._run([*SMALL_JVM, "-cp", self.class_path, main, *arguments], stdin)

    def tool(self, name, *arguments, **keywords):
        return self.java(f"org.apache.kafka.tools.{name}", "--bootstrap-server", self.address, *arguments, **keywords)

    def kcat(self, *arguments, stdin=b""):
        return self._run(["kcat", "-q", "-b", self.address, "-X", "retry.backoff.ms=10", *arguments], stdin)

    def create(self, topic):
        """The broker creates a topic that a producer asks about."""
        while f"with {PARTITIONS} partitions" not in self.kcat("-L", "-t", topic):
            pass
        return topic

    def produce(self, topic, lines, *options):
        """Each line is KEY|VALUE. An empty key or value is null."""
        text = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        self.kcat("-P", "-t", topic, "-K|", "-Z", *options, stdin=text)

    def messages(self, topic):
        """What a read_committed consumer sees now, in order within each partition."""
        options = ["-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10"]
        return [json.loads(line) for line in self.kcat("-C", "-t", topic, "-e", "-J", *options).splitlines()]

    def values(self, topic):
        return [json.loads(message["payload"]) for message in self.messages(topic)]


if __name__ == "__main__":
    broker = Broker(Path(sys.argv[1]), jvm=["java", "-Xmx1g", "-XX:+UseParallelGC"])
    try:
        broker.start()
        print(broker.address, flush=True)
        sys.stdin.read()
    finally:
        broker.kill()
