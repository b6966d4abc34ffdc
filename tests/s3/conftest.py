import uuid

import pytest

pytest.register_assert_rewrite("remote_checkpoints")

from minio_server import KEY_ID, SECRET, Minio, Prefix  # noqa: E402


@pytest.fixture(scope="package")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    try:
        server.start()
        server.request("PUT", "weir")
        yield server
    finally:
        server.kill()


@pytest.fixture
def server(minio):
    minio.start()
    return minio


@pytest.fixture
def remote(weir, server):
    """A fresh prefix of the bucket, which `weir` is set up to reach."""
    weir.env |= {"AWS_ENDPOINT_URL": server.url, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    return Prefix(server, "weir", uuid.uuid4().hex)
