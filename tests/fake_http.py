"""An HTTP server on loopback whose answers a test decides: a stand-in for a provider, or a proxy that adds faults."""

import http.client
import http.server
import threading
from dataclasses import dataclass, field


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def forward(request, port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        headers = {name: value for name, value in request.headers.items() if name != "Expect"}
        connection.request(request.command, request.path, request.body, headers)
        response = connection.getresponse()
        headers = {k: v for k, v in response.getheaders() if k not in ("Content-Length", "Transfer-Encoding")}
        return Reply(response.status, response.read(), headers)
    finally:
        connection.close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        reply = self.server.answer(self)
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = handle_any


class FakeHttp(http.server.ThreadingHTTPServer):
    """`answer(request)` gives a Reply, or None to drop the connection. `tls` is an SSLContext."""

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
