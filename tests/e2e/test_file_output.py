"""Promises 1 and 4 for output: it holds committed records only, once, and never mixes with that of others."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from driver import committed, example
from totals import HEADER, JOB, expected, lines, written

A, B, C = lines(0, 20), lines(100, 20), lines(200, 20)
NO_RESTART = ("-D", "restart-strategy.type=none")

either_output = pytest.mark.parametrize("output", ["out", "out.csv"])


def deliver(name, records):
    Path("in", name).write_text(HEADER + records)


def parts():
    return sorted(Path("out").glob("part-*"))


def pieces():
    return list(Path("out/.weir").glob("piece-*")) + list(Path(".out.csv.weir").glob("piece-*"))


@pytest.fixture(autouse=True)
def in_the_test_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    deliver("a.csv", A)


@pytest.fixture
def run(weir):
    def resume(output, *arguments, state="state", job=JOB, **options):
        checkpoints = ("--checkpoint-dir", state) if state else ()
        return weir.run(job, "--input", "in", "--output", output, *checkpoints, *arguments, **options)

    return resume


@pytest.fixture
def crash_before_commit(run, fault):
    """Leaves B in a complete checkpoint, staged and not published."""

    def crash(output):
        run(output)
        deliver("b.csv", B)
        staging = "/out/.weir" if output == "out" else "/.out.csv.weir"
        run(output, *NO_RESTART, env=fault("kill", 1, f"rename {staging}/receipt"), status=1)
        assert written(output) == expected(A)

    return crash


def test_parts_are_named_by_checkpoint_and_each_has_a_header(run):
    deliver("a.csv", lines(0, 50, users=50))
    run("out", "-p", 2, state=None)
    assert [part.name for part in parts()] == ["part-0000000001-000.csv", "part-0000000001-001.csv"]
    assert all(part.read_text().startswith("user_id,total,last_time\n") for part in parts())


@either_output
def test_output_of_many_blocks_is_what_standard_output_gets(weir, run, output):
    deliver("a.csv", "".join(f"user-{number:0200},1,1700000000000\n" for number in range(40_000)))
    run(output)
    (file,) = parts() or [Path(output)]
    assert file.read_text() == weir.run(JOB, "--input", "in").stdout


def test_the_format_follows_the_name_or_else_the_input(weir, run):
    run("totals.jsonl", state=None)
    assert written("totals.jsonl") == expected(A)
    weir.run(example("click_count"), "--input", "totals.jsonl", "--output", "out")
    assert [part.suffix for part in parts()] == [".jsonl"]


def test_a_file_that_gets_no_record_has_its_header(run):
    deliver("a.csv", "")
    run("out.csv")
    assert Path("out.csv").read_text() == "user_id,total,last_time\n"
    deliver("a.csv", A)
    run("out.csv")
    assert written("out.csv") == expected(A)


@either_output
def test_a_job_that_fails_commits_nothing_and_leaves_the_place_free(run, output):
    deliver("b.csv", "u1,ten,1700000000000\n")
    run(output, state=None, status=3)
    assert written(output) == {}
    deliver("b.csv", B)
    run(output, state=None)
    assert written(output) == expected(A + B)


@either_output
@pytest.mark.parametrize("state", ["state", None])
def test_a_new_job_is_refused_until_fresh_replaces_its_own_output(run, output, state):
    run(output, state=state)
    shutil.rmtree("state", ignore_errors=True)
    deliver("a.csv", B)
    assert "--fresh" in run(output, state=state, status=3).stderr
    assert written(output) == expected(A)
    run(output, "--fresh", state=state)
    assert written(output) == expected(B)


def test_fresh_leaves_other_files_alone(run):
    run("out", "-p", 3)
    Path("out/notes.txt").write_text("mine")
    run("out", "--fresh")
    assert written("out") == expected(A)
    assert Path("out/notes.txt").read_text() == "mine"


@either_output
@pytest.mark.parametrize("other", [{"job": example("click_count")}, {}], ids=["job", "lineage"])
def test_the_output_of_another_is_refused_even_with_fresh(run, output, other):
    run(output)
    assert "another job" in run(output, "--fresh", state="other", status=3, **other).stderr
    assert written(output) == expected(A)


@pytest.mark.parametrize(("output", "file"), [("out", "out/part-00000.csv"), ("out.csv", "out.csv")])
def test_files_that_weir_did_not_write_are_refused_even_with_fresh(run, output, file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("precious\n")
    assert file in run(output, "--fresh", status=3).stderr
    assert Path(file).read_text() == "precious\n"
    assert not list(Path().rglob("*.weir"))


@either_output
def test_two_running_jobs_cannot_share_an_output(weir, run, output):
    running = weir.start(JOB, "--output", output)
    running.wait_until(lambda: list(Path().glob("*/**/receipt-*")))
    assert "in use" in run(output, status=3).stderr


@pytest.mark.parametrize("what", ["parts", "directory", "file"])
def test_committed_output_may_be_moved_away(run, what):
    output, earlier = ("out.csv", "earlier.csv") if what == "file" else ("out", "earlier")
    run(output)
    if what == "parts":
        os.mkdir(earlier)
        for part in parts():
            shutil.move(part, earlier)
    else:
        os.rename(output, earlier)
    deliver("b.csv", B)
    run(output)
    assert written(earlier, output) == expected(A + B)


def test_parts_that_were_moved_just_after_their_commit_are_not_written_again(run, fault):
    records = lines(0, 50, users=50)
    deliver("a.csv", records)
    run("out", "-p", 2, *NO_RESTART, env=fault("kill", 2, "rename /out/part"), status=1)
    os.mkdir("earlier")
    shutil.move(parts()[0], "earlier")
    run("out")
    assert written("earlier", "out") == expected(records)


def test_a_file_that_something_else_changed_is_refused(run):
    run("out.csv")
    with open("out.csv", "a") as file:
        file.write("a note\n")
    assert "something else changed it" in run("out.csv", status=3).stderr
    run("out.csv", "--fresh", status=3)


@either_output
def test_staged_output_that_is_missing_stops_the_job(run, crash_before_commit, output):
    crash_before_commit(output)
    pieces()[0].unlink()
    assert "--accept-lost-output" in run(output, status=3).stderr
    run(output, "--accept-lost-output")
    run(output)
    assert written(output) == expected(A)


@either_output
@pytest.mark.parametrize("then", ["elsewhere", "-"])
def test_staged_output_is_published_where_it_was_staged_when_the_output_changes(run, crash_before_commit, output, then):
    crash_before_commit(output)
    deliver("c.csv", C)
    result = run(then)
    assert written(output) == expected(A + B)
    assert len(result.rows if then == "-" else committed(then)) == 20


def test_a_directory_that_was_moved_with_its_staged_output_carries_on(run, crash_before_commit):
    crash_before_commit("out")
    os.rename("out", "moved")
    run("moved")
    assert written("moved") == expected(A + B)


@either_output
def test_another_job_does_not_clear_what_a_checkpoint_has_staged(run, fault, output):
    run(output, *NO_RESTART, env=fault("kill", 1, "weir/receipt-2"), status=1)
    assert written(output) == {}
    assert "another job" in run(output, state="other", status=3).stderr
    run(output)
    assert written(output) == expected(A)


@either_output
def test_a_snapshot_carries_on_in_the_same_output(run, output):
    run(output)
    deliver("b.csv", B)
    run(output, "-s", "state", state="second")
    assert written(output) == expected(A + B)
    assert "weir rewind" in run(output, status=3).stderr


@either_output
def test_going_back_past_committed_output_takes_another_place_or_a_rewind(weir, run, output):
    run(output)
    shutil.copytree("state", "backup")
    deliver("b.csv", B)
    run(output)
    assert "weir rewind" in run(output, "-s", "backup", state="second", status=3).stderr
    run("elsewhere", "-s", "backup", state="third")
    assert len(committed("elsewhere")) == 20

    weir.command("rewind", "state", "backup")
    assert written(output) == expected(A)
    (aside,) = Path().rglob("*rewound-*/*.csv")
    assert committed(aside) == committed("elsewhere")
    run(output)
    assert written(output) == expected(A + B)


def follow(weir, *arguments):
    places = ("--input", "in", "--output", "out", "--checkpoint-dir", "state", "--checkpoint-interval", "10ms")
    return weir.start(JOB, *places, "--follow", "-p", 2, *arguments)


def test_rolling_by_size_waits_and_makes_one_part(weir):
    running = follow(weir, "--roll-size", "4K")
    running.wait_until(pieces)
    many = lines(1000, 200)
    deliver("b.csv", many)
    running.wait_until(parts)
    assert len(parts()) == 1 and written("out") == expected(A + many)
    running.wait_until(lambda: not pieces())
    deliver("c.csv", C)
    running.wait_until(pieces)
    running.stop()
    assert written("out") == expected(A + many + C)


def test_rolling_by_age_publishes_while_the_job_is_idle(weir):
    running = follow(weir, "--roll-interval", "100ms")
    running.wait_until(parts)
    assert len(parts()) == 1 and written("out") == expected(A)


def test_a_rewind_splits_a_rolled_part(weir, run):
    def latest_checkpoint():
        return max([0, *(int(path.name[4:]) for path in Path("state").glob("chk-*"))])

    running = follow(weir, "--roll-interval", "1h", "-D", "execution.checkpointing.num-retained=10000")
    running.wait_until(pieces)
    target = latest_checkpoint() + 3
    running.wait_until(lambda: latest_checkpoint() > target)
    staged = len(pieces())
    deliver("b.csv", B)
    running.wait_until(lambda: len(pieces()) > staged)
    running.stop()
    assert len(parts()) == 1
    weir.command("rewind", "state", f"state/chk-{target}")
    run("out")
    assert written("out") == expected(A + B)


@pytest.mark.parametrize(
    "places",
    [
        ("--input", "in", "--output", "in/out"),
        ("--input", "in/*.csv", "--output", "in/totals.csv"),
        ("--input", "in/a.csv", "--output", "./in/a.csv"),
        ("--input", "in", "--rejects", "in/rejects.jsonl"),
        ("--input", ".", "--checkpoint-dir", "state"),
    ],
    ids=" ".join,
)
def test_a_job_may_not_read_what_it_writes(weir, places):
    assert "would read that back" in weir.run(JOB, *places, status=2).stderr


def test_output_may_lie_beside_the_files_of_a_pattern(weir):
    for _ in range(2):
        weir.run(JOB, "--input", "in/*.csv", "--output", "in/out", "--checkpoint-dir", "in/state")
    assert written("in/out") == expected(A)


@pytest.mark.parametrize("rejects", ["bad.jsonl", "bad.csv", "bad"])
def test_rejects_hold_place_cause_and_record(run, rejects):
    deliver("b.csv", B + "u1,ten,1700000000000\n")
    run("out", "--rejects", rejects)
    run("out", "--rejects", rejects)
    (reject,) = committed(rejects) if rejects != "bad" else [json.loads(Path(rejects).read_text())]
    assert (reject["place"], reject["record"]) == ("in/b.csv:22", "u1,ten,1700000000000")
    assert "amount" in reject["cause"]


def test_rejects_can_be_switched_off_and_on_again(run):
    run("out", "--rejects", "bad.jsonl")
    run("out")
    deliver("b.csv", B + "u1,ten,1700000000000\n")
    run("out", "--rejects", "bad.jsonl")
    assert len(committed("bad.jsonl")) == 1


def test_a_closed_pipe_ends_the_job_at_once(weir):
    reading, writing = os.pipe()
    os.close(reading)
    command = [weir.program, "run", JOB, "--input", "in", "--checkpoint-dir", "state"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=weir.env, text=True, timeout=60)
    os.close(writing)
    assert done.returncode == 3 and "has closed it" in done.stderr


def test_a_full_device_fails_the_job(run):
    assert "No space left on device" in run("/dev/full", state=None, status=1).stderr
