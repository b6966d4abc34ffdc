"""The main job from one topic to another, and a proxy that stops it at any step of a commit."""

import collections
import contextlib
import json
import re
import socket
import struct
import threading

from driver import example

USERS = 7


def accepting(message, kind):
    """The option that a refusal names for going on."""
    return ("-D", re.search(rf"run once with -D (kafka\.accept=\w+:{kind}:\d+)", message)[1])


class Ledger:
    """Every transaction is of 1, so a user's totals must count up from 1 with no gap and no repeat."""

    def __init__(self, weir, broker, source, sink):
        self.weir, self.broker, self.source, self.sink = weir, broker, source, sink
        self.sent = collections.Counter()

    def send(self, count, *options):
        users = [f"u{i % USERS}" for i in range(count)]
        self.sent.update(users)
        lines = [f"{user}|{json.dumps({'user_id': user, 'amount': 1, 'timestamp': 1714564800000})}" for user in users]
        self.broker.produce(self.source, lines, *options)

    def _arguments(self, options, reading="", writing="", via=None, directory="checkpoints"):
        return [
            *(example("user_totals"), "--checkpoint-dir", directory, *options),
            *("--input", f"kafka://{self.broker.address}/{self.source}?{reading}"),
            *("--output", f"kafka://{via or self.broker.address}/{self.sink}?{writing}"),
        ]

    def run(self, *options, status=0, reading="", **keywords):
        """Up to the end of the input."""
        return self.weir.run(*self._arguments(options, f"stop=end&{reading}", **keywords), status=status)

    def start(self, *options, **keywords):
        return self.weir.start(*self._arguments(["--checkpoint-interval", "100ms", *options], **keywords))

    def totals(self):
        totals = collections.defaultdict(list)
        for value in self.broker.values(self.sink):
            totals[value["user_id"]].append(int(value["total"]))
        return totals

    def seen(self):
        return len(self.broker.messages(self.sink))

    def wait_for_all(self, job):
        job.wait_until(lambda: self.seen() >= self.sent.total(), "all results")

    def assert_each_once(self):
        assert self.totals() == {user: list(range(1, count + 1)) for user, count in self.sent.items()}


# The requests of a transaction, in order, by their numbers in Kafka's protocol.
STEPS = {"add partitions": 24, "produce": 0, "add marker group": 25, "commit marker": 28, "end transaction": 26}


class Tripwire:
    """Passes Kafka's protocol on, until the first request of kind `step` from when a transaction gets records. It
    passes that one on only if `delivered`, sets `tripped`, and from then on passes nothing more in either direction."""

    def __init__(self, broker, step, delivered):
        self.address = broker.address_of("proxy")
        self.tripped = threading.Event()
        self._step, self._delivered, self._armed = STEPS[step], delivered, False
        self._target = ("127.0.0.1", broker.ports["behind_proxy"])
        self._sockets = [socket.create_server(("127.0.0.1", broker.ports["proxy"]))]
        self._spawn(self._accept)

    @staticmethod
    def _spawn(work, *arguments):
        def until_closed():
            with contextlib.suppress(OSError, struct.error):
                work(*arguments)

        threading.Thread(target=until_closed, daemon=True).start()

    def _accept(self):
        while True:
            client, server = self._sockets[0].accept()[0], socket.create_connection(self._target)
            self._sockets += [client, server]
            self._spawn(self._pass_requests, client, server)
            self._spawn(self._pass_replies, server, client)

    def _pass_requests(self, client, server):
        while not self.tripped.is_set():
            size = client.recv(4, socket.MSG_WAITALL)
            request = client.recv(struct.unpack(">i", size)[0], socket.MSG_WAITALL)
            kind = struct.unpack_from(">h", request)[0]
            self._armed |= kind == STEPS["add partitions"]
            if self._armed and kind == self._step:
                self.tripped.set()
            if self._delivered or not self.tripped.is_set():
                server.sendall(size + request)

    def _pass_replies(self, server, client):
        while (data := server.recv(65536)) and not self.tripped.is_set():
            client.sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def kill_at(ledger, step, delivered, *options):
    with Tripwire(ledger.broker, step, delivered) as wire:
        job = ledger.start(*options, via=wire.address)
        job.wait_until(wire.tripped.is_set, step)
        job.kill()
