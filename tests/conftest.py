import pytest

pytest.register_assert_rewrite("driver")

from driver import Weir  # noqa: E402


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture
def weir(tmp_path, shared_directory):
    """The `weir` command, working in `tmp_path`, with a private job cache and runtime directory."""
    command = Weir(tmp_path, shared_directory)
    yield command
    command.close()
