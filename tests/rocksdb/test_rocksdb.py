"""The longer runs on RocksDB. They make thousands of small databases, so those go to memory."""

import os
import subprocess

import pytest

from driver import BUILD, ROOT


def run(program, *arguments, **env):
    done = subprocess.run(
        [BUILD / "tests" / program, *arguments],
        env=os.environ | {"TMPDIR": "/dev/shm"} | env,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module", autouse=True)
def programs():
    subprocess.run([ROOT / "scripts/build", "all"], check=True)


@pytest.mark.parametrize("memory", [(), ("--memory", "1")], ids=["cached", "evicting"])
def test_flinks_recorded_answers_hold(memory):
    run("conformance", "--state-backend", "rocksdb", *memory, ROOT / "tests/conformance/vectors")


@pytest.mark.parametrize("program", ["store_model_test", "state_model_test", "rocks_test"])
def test_the_models_agree_on_more_seeds(program):
    run(program, WEIR_TEST_SEEDS="4")
