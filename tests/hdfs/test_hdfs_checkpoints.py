import collections
import re

from fake_http import FakeHttp, forward
from remote_checkpoints import RemoteCheckpoints, assert_counted_once, assert_storage_contract, run_briefly
from servers import free_port


class TestOnHdfs(RemoteCheckpoints):
    pass


def test_the_contract_holds_when_replies_are_lost(weir, remote, server):
    tries = collections.Counter()

    def answer(request):
        reply = forward(request, server.port)
        operation = re.search(r"op=(\w+)", request.path)[1]
        tries[operation] += 1
        return None if tries[operation] % (2 if operation == "RENAME" else 10) == 1 else reply

    with FakeHttp(answer) as proxy:
        assert_storage_contract(f"webhdfs://127.0.0.1:{proxy.server_port}{remote.path}", weir.env)
    assert tries["RENAME"] > 10


def test_tls_needs_a_trusted_certificate(weir, remote, server):
    location = f"swebhdfs://127.0.0.1:{server.tls_port}{remote.path}"
    assert "certificate" in run_briefly(weir, location, status=3).stderr
    run_briefly(weir, location, env={"SSL_CERT_FILE": str(server.certificate)})
    assert any(name.startswith("chk-") for name in remote.names())


def test_the_next_namenode_is_tried_when_one_is_down(weir, remote, server):
    run_briefly(weir, f"webhdfs://127.0.0.1:{free_port()},127.0.0.1:{server.port}{remote.path}")
    assert_counted_once(weir)


def test_a_claim_removes_uploads_that_a_crash_left(weir, remote):
    remote.write("chk-7/.weir-upload-0123", b"half")
    run_briefly(weir, remote.location)
    assert not [name for name in remote.names() if name.startswith("chk-7")]


def test_a_block_that_the_cluster_lost_is_named(weir, remote, server):
    run_briefly(weir, remote.location)
    name = next(name for name in remote.names() if name.startswith("data/"))
    data = remote.read(name)
    blocks = [path for path in server.directory.glob("data/**/finalized/**/blk_*") if path.read_bytes() == data]
    assert blocks
    for block in blocks:
        block.write_bytes(bytes(len(data)))
    result = run_briefly(weir, remote.location, "--restart", "none", *remote.impatient, status=1)
    assert name in result.stderr


def test_mistakes_are_named(weir, remote, server):
    rpc = f"127.0.0.1:{server.rpc_port}{remote.path}"
    assert f"webhdfs://127.0.0.1:9870{remote.path}" in run_briefly(weir, f"hdfs://{rpc}", status=2).stderr
    assert "HTTP port" in run_briefly(weir, f"webhdfs://{rpc}", "--restart", "none", *remote.impatient, status=1).stderr
    assert "HADOOP_USER_NAME" in run_briefly(weir, remote.location, env={"HADOOP_USER_NAME": "guest"}, status=3).stderr
