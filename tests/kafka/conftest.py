import uuid

import pytest

pytest.register_assert_rewrite("kafka_ledger")

from kafka_broker import Broker  # noqa: E402
from kafka_ledger import Ledger  # noqa: E402


@pytest.fixture(scope="package")
def shared_broker(tmp_path_factory):
    server = Broker(tmp_path_factory.mktemp("kafka"))
    yield server
    server.kill()


@pytest.fixture
def broker(shared_broker):
    shared_broker.start()
    return shared_broker


@pytest.fixture
def topic(broker):
    """Makes a new topic."""
    return lambda: broker.create(uuid.uuid4().hex[:12])


@pytest.fixture
def ledger(weir, broker, topic):
    return Ledger(weir, broker, topic(), topic())
