import collections
import re
import ssl
import threading

from fake_http import FakeHttp, Reply, forward
from minio_server import SECRET, texts
from remote_checkpoints import (
    RemoteCheckpoints,
    assert_counted_once,
    assert_storage_contract,
    run_briefly,
    start,
    wait_for_commits,
)
from servers import free_port, make_certificate


class TestOnMinio(RemoteCheckpoints):
    pass


def test_the_contract_holds_when_the_first_try_of_each_kind_of_request_goes_wrong(weir, remote, server):
    tries = collections.Counter()
    faults = set()

    def answer(request):
        assert request.headers["x-amz-content-sha256"]  # AWS insists on it, though MinIO does not.
        kind = (request.command, re.sub(r"[0-9a-f]{32}|uploadId=.*", "", request.path))
        tries[kind] += 1
        if tries[kind] == 1 and request.command == "POST" and "uploadId" in request.path:
            faults.add("late error")
            return Reply(200, b"  \n<Error><Code>InternalError</Code></Error>")
        if tries[kind] == 1 and request.command == "DELETE":
            faults.add("throttled")
            return Reply(503, b"<Error><Code>SlowDown</Code></Error>")
        reply = forward(request, server.port)
        if tries[kind] == 1 and request.command == "GET" and reply.status == 206:
            faults.add("torn")
            return Reply(206, reply.body[: len(reply.body) // 2], {"Content-Length": len(reply.body)})
        if tries[kind] == (2 if request.command == "POST" else 1):
            faults.add(f"lost reply to {request.command}")
            return None
        return reply

    with FakeHttp(answer) as proxy:
        assert_storage_contract(remote.location, weir.env | {"AWS_ENDPOINT_URL": proxy.url})
    assert faults >= {"late error", "throttled", "torn", "lost reply to PUT", "lost reply to POST"}


def test_a_listing_goes_on_past_its_first_page(weir, remote, server):
    """Signing covers the query, so the proxy shortens each page in the answer."""
    pages = []

    def answer(request):
        reply = forward(request, server.port)
        objects = re.findall(rb"<Contents>.*?</Contents>", reply.body)
        if len(objects) > 1:
            pages.append(request.path)
            reply.body = b"<ListBucketResult><IsTruncated>true</IsTruncated>" + objects[0] + b"</ListBucketResult>"
        return reply

    with FakeHttp(answer) as proxy:
        assert_storage_contract(remote.location, weir.env | {"AWS_ENDPOINT_URL": proxy.url})
    assert any("start-after" in page for page in pages)


def test_a_stalled_request_times_out_and_is_tried_again(weir, remote, server):
    stalled, done = [], threading.Event()

    def answer(request):
        if request.command == "PUT" and "/data/" in request.path and not stalled:
            stalled.append(request.path)
            done.wait()
            return None
        return forward(request, server.port)

    with FakeHttp(answer) as proxy:
        try:
            options = ["-D", f"s3.endpoint={proxy.url}", "-D", "s3.connection.timeout=1s"]
            run_briefly(weir, remote.location, *options, timeout=25)
        finally:
            done.set()
    assert stalled
    assert_counted_once(weir)


def test_a_claim_aborts_uploads_that_a_crash_left(weir, remote, server):
    """MinIO lists unfinished uploads only by whole key, so the proxy answers by prefix as AWS does."""
    key = f"{remote.prefix}/data/left"
    by_key = f"weir?prefix={key.replace('/', '%2F')}&uploads="
    server.request("POST", f"weir/{key}?uploads=")
    assert texts(server.request("GET", by_key), "UploadId")

    def answer(request):
        if request.command == "GET" and request.path.endswith(f"prefix={remote.prefix}%2F&uploads="):
            return Reply(200, server.request("GET", by_key))
        return forward(request, server.port)

    with FakeHttp(answer) as proxy:
        run_briefly(weir, remote.location, "-D", f"s3.endpoint={proxy.url}")
    assert not texts(server.request("GET", by_key), "UploadId")


def test_the_bucket_can_be_named_in_the_host(weir, remote, server):
    hosts = set()

    def answer(request):
        hosts.add(request.headers["Host"].split(":")[0])
        return forward(request, server.port)

    with FakeHttp(answer) as proxy:
        endpoint = f"s3.endpoint=http://localhost:{proxy.server_port}"
        job = start(weir, remote.location, "-D", endpoint, "-D", "s3.path-style-access=false")
        wait_for_commits(weir, job, 1)
        job.stop()
    assert hosts == {"weir.localhost"}
    assert any(name.startswith("chk-") for name in remote.names())


def test_tls_needs_a_trusted_certificate(weir, remote, server, tmp_path):
    certificate = make_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, tmp_path / "key.pem")
    with FakeHttp(lambda request: forward(request, server.port), tls) as proxy:
        weir.env["AWS_ENDPOINT_URL"] = proxy.url
        assert "certificate" in run_briefly(weir, remote.location, status=3).stderr
        run_briefly(weir, remote.location, env={"AWS_CA_BUNDLE": str(certificate)})


def test_mistakes_are_named_and_secrets_are_not(weir, remote):
    assert "no bucket 'absent'" in run_briefly(weir, "s3://absent/x", status=2).stderr
    wrong = run_briefly(weir, remote.location, env={"AWS_SECRET_ACCESS_KEY": SECRET + "?"}, status=3).stderr
    assert "SignatureDoesNotMatch" in wrong and "AWS_SECRET_ACCESS_KEY" in wrong and SECRET not in wrong
    port = free_port()
    options = ["-D", f"s3.endpoint=http://127.0.0.1:{port}", "--restart", "none", *remote.impatient]
    assert f"port {port}" in run_briefly(weir, remote.location, *options, status=1).stderr
