"""Flink's own command-line client, unmodified, controls a Weir job."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from clicks import Clicks
from driver import Result


@pytest.fixture
def flink(flink_jars, tmp_path):
    """Runs what bin/flink runs."""
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/config.yaml").write_text("client.timeout: 20 s\nrest.retry.max-attempts: 1\n")

    def run(job, action, *arguments, status=0, env=None):
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", flink_jars / "*"]
        command += ["org.apache.flink.client.cli.CliFrontend", action, "-m", job.address, *arguments]
        env = os.environ | {"FLINK_CONF_DIR": str(tmp_path / "conf")} | (env or {})
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=90)
        return Result(done.returncode, done.stdout, done.stderr).expect(status)

    return run


@pytest.fixture
def job(weir):
    job = Clicks(weir).start("--listen", "127.0.0.1:0")
    job.click("ada", "ada", "bob")
    return job


def savepoint_in(result):
    return Path(re.search(r"/\S*savepoint-[0-9a-f]+", result.stdout)[0])


def test_list_checkpoint_savepoint_dispose_and_cancel(flink, job, tmp_path):
    assert f"{job.id} : clicks (RUNNING)" in flink(job, "list").stdout

    assert re.search(r"Checkpoint\(FULL\) \d+ for job \w+ completed", flink(job, "checkpoint", job.id, "--full").stdout)
    assert job.committed() == ["ada=1", "ada=2", "bob=1"]

    savepoint = savepoint_in(flink(job, "savepoint", job.id, f"file://{tmp_path}/saved"))
    assert job.count_from(savepoint, "ada") == 3
    flink(job, "savepoint", "-d", savepoint)
    assert [path for path in savepoint.rglob("*") if path.is_file()] == []

    assert f"Cancelled job {job.id}" in flink(job, "cancel", job.id).stdout
    assert "was cancelled" in job.running.wait().stderr


@pytest.mark.parametrize("command", [["stop", "-p"], ["cancel", "-s"]])
def test_stopping_with_a_savepoint(flink, job, tmp_path, command):
    savepoint = savepoint_in(flink(job, *command, tmp_path / "saved", job.id))
    job.running.wait()
    assert job.committed() == ["ada=1", "ada=2", "bob=1"]
    assert job.count_from(savepoint, "bob") == 2


def test_draining(flink, job, tmp_path):
    flink(job, "stop", "--drain", "-p", tmp_path / "saved", job.id)
    job.running.wait()
    assert sorted(job.committed()[3:]) == ["day=1", "day=2"]


def test_the_client_shows_why_a_savepoint_failed(flink, job, tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in flink(job, "savepoint", job.id, tmp_path / "file/saved", status=1).stderr
    assert "--savepoint-dir" in flink(job, "savepoint", job.id, status=1).stderr


def test_the_client_can_send_a_token(flink, weir):
    token = "0123456789abcdef"
    job = Clicks(weir).start("--listen", "127.0.0.1:0", env={"WEIR_TOKEN": token})
    assert "token" in flink(job, "list", status=1).stderr
    headers = {"FLINK_REST_CLIENT_HEADERS": f"Authorization:Bearer {token}"}
    assert job.id in flink(job, "list", env=headers).stdout
