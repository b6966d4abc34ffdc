"""list, savepoint, checkpoint, stop, cancel and run -d."""

import os
import re
import signal
import stat
from pathlib import Path

import pytest

from clicks import Clicks
from driver import wait_until


@pytest.fixture
def job(weir):
    job = Clicks(weir).start()
    job.click("ada", "ada", "bob")
    return job


def last_line(result):
    return Path(result.stdout.splitlines()[-1])


def test_list_shows_a_running_job_and_forgets_a_killed_one(weir, job, tmp_path):
    header, row = weir.command("list").stdout.splitlines()
    assert header.split()[:2] == ["ID", "STATUS"]
    assert re.fullmatch(rf"{job.id} +RUNNING .* 2 .* none +clicks", row)
    assert weir.command("list", "-s").stdout == ""
    job.running.kill()
    wait_until(lambda: weir.command("list").stderr == "weir: no jobs\n")
    assert list((tmp_path / ".runtime").glob("*.sock")) == []


def test_only_the_owner_can_open_the_socket(weir, job, tmp_path):
    assert stat.S_IMODE((tmp_path / ".runtime").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / f".runtime/{job.id}.sock").stat().st_mode) == 0o600
    (tmp_path / ".runtime").chmod(0o755)
    assert "closed to others" in weir.command("list", status=3).stderr
    assert "closed to others" in weir.run(*job.command, status=3).stderr


def test_a_job_is_named_by_its_id_a_prefix_or_a_name_that_is_unique(weir, job):
    for name in job.id, job.id[:6], "clicks":
        weir.command("checkpoint", name)
    assert job.id in weir.command("checkpoint", "clocks", status=2).stderr
    assert "no job" in weir.command("cancel", "", status=2).stderr
    twin = Clicks(weir, "twin").start()
    refusal = weir.command("cancel", "clicks", status=2).stderr
    assert job.id in refusal
    assert twin.id in refusal


def test_a_checkpoint_on_request_commits_output(weir, job):
    assert job.committed() == []
    first = int(weir.command("checkpoint", job.id).stdout)
    assert job.committed() == ["ada=1", "ada=2", "bob=1"]
    assert int(weir.command("checkpoint", "-full", job.id).stdout) > first


def test_a_savepoint_goes_where_the_caller_means_and_the_job_goes_on(weir, job, tmp_path):
    weir.directory = tmp_path / 'other "place"'
    weir.directory.mkdir()
    savepoint = last_line(weir.command("savepoint", job.id, "saved"))
    assert savepoint.parent == weir.directory / "saved"
    job.click("ada")
    assert job.count_from(savepoint, "ada") == 3


def test_a_savepoint_needs_a_directory_from_the_command_or_the_job(weir, tmp_path):
    job = Clicks(weir).start()
    for command in "savepoint", "stop":
        assert "--savepoint-dir" in weir.command(command, job.id, status=2).stderr
    job.running.stop()
    job.start("-Dstate.savepoints.dir=default")
    assert last_line(weir.command("savepoint", job.id)).parent == tmp_path / "default"
    assert last_line(weir.command("cancel", "-s", job.id)).parent == tmp_path / "default"


@pytest.mark.parametrize("command", [["stop", "-p"], ["cancel", "-s"]])
def test_stopping_with_a_savepoint_commits_and_lets_the_next_run_start_at_once(weir, job, command):
    savepoint = last_line(weir.command(*command, "saved", job.id))
    assert job.committed() == ["ada=1", "ada=2", "bob=1"]
    assert weir.command("list", "--all").stdout == ""
    assert "clicks stopped" in job.running.wait().stderr
    job.start("-s", savepoint, "-p", 2)
    job.click("ada")
    job.running.stop()
    assert job.committed() == ["ada=1", "ada=2", "bob=1", "ada=3"]


def test_drain_fires_the_timers_first(weir, job):
    weir.command("stop", "--drain", "-p", "saved", job.id)
    assert sorted(job.committed()[3:]) == ["day=1", "day=2"]


def test_a_job_goes_on_when_the_savepoint_of_a_stop_fails(weir, job, tmp_path):
    (tmp_path / "file").touch()
    assert "file" in weir.command("stop", "-p", "file/saved", job.id, status=1).stderr
    job.click("ada")
    job.running.stop()
    assert job.committed() == ["ada=1", "ada=2", "bob=1", "ada=3"]


def test_cancel_commits_nothing_and_the_same_command_goes_on(weir, job):
    weir.command("cancel", job.id)
    assert "clicks was cancelled" in job.running.wait().stderr
    assert job.committed() == []
    job.start()
    job.running.wait_until(lambda: job.overview()["weir"]["records_written"] == 3)
    job.running.stop()
    assert job.committed() == ["ada=1", "ada=2", "bob=1"]


def test_a_job_keeps_its_id_and_its_port_across_a_restart(weir):
    job = Clicks(weir).start("--listen", "0", "-Drestart-strategy.exponential-delay.initial-backoff=1ms")
    os.kill(job.running.worker_pid(), signal.SIGKILL)
    job.running.wait_until(lambda: job.overview().get("weir", {}).get("restarts") == 1)
    job.running.wait_until(lambda: f"{job.id}  RUNNING" in weir.command("list", "-m", job.address).stdout)


def test_disposal_deletes_only_a_savepoints_own_files(weir, job):
    savepoint = last_line(weir.command("savepoint", job.id, "saved"))
    (savepoint / "notes.txt").write_text("mine")
    job.running.stop()
    before = sorted(weir.directory.rglob("*"))
    for other in savepoint.parent, job.home / "state", job.home / "out":
        assert "not a savepoint" in weir.command("savepoint", "-d", other, status=3).stderr
    assert sorted(weir.directory.rglob("*")) == before
    weir.command("savepoint", "-d", savepoint)
    assert [path.name for path in savepoint.rglob("*") if path.is_file()] == ["notes.txt"]


def test_a_detached_job_prints_its_id_once_it_runs(weir):
    job = Clicks(weir)
    job.add("ada")
    job_id = weir.run(*job.command, "-d", "--log-file", "job.log").stdout.strip()
    try:
        assert f"{job_id}  RUNNING" in weir.command("list").stdout
        refusal = weir.run(*job.command, "-d", "--column", "nobody=x", status=2)
        assert refusal.stdout == ""
        assert "nobody" in refusal.stderr
        wait_until(lambda: '"records_written":1' in weir.command("list", "--json").stdout)
    finally:
        weir.command("stop", "-p", "saved", job_id)
    assert job.committed() == ["ada=1"]
    assert re.search(r"^20\S+Z clicks stopped", (weir.directory / "job.log").read_text(), re.MULTILINE)


def test_a_detached_job_may_not_use_standard_streams(weir):
    assert "--input" in weir.run(Clicks(weir).command[0], "-d", status=2).stderr
