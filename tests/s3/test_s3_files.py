"""Input from S3, and output to it."""

import csv
import gzip
import random
import shutil
import time

import pytest

from totals import HEADER, JOB, by_user, expected, lines

A, B, C = lines(0, 60), lines(100, 60), lines(200, 60)


def put(remote, name, records, pack=bytes):
    remote.write(name, pack((HEADER + records).encode()))


def parts(remote):
    return sorted(name for name in remote.names() if name.startswith("out/part-"))


def written(remote):
    return by_user(row for name in parts(remote) for row in csv.DictReader(remote.read(name).decode().splitlines()))


def places(remote, source="in"):
    return ("--input", f"{remote.location}/{source}", "--output", f"{remote.location}/out", "--checkpoint-dir", "state")


@pytest.mark.parametrize("source", ["in", "in/", "in/*.csv*"])
def test_objects_are_read_once_also_when_replaced_by_longer_ones_or_compressed(weir, remote, source):
    put(remote, "in/b.csv", A)
    put(remote, "inbox/other.csv", C)
    weir.run(JOB, *places(remote, source))
    put(remote, "in/b.csv", A + B)
    weir.run(JOB, *places(remote, source), "-p", 2)
    put(remote, "in/old.csv.gz", A + B, gzip.compress)
    remote.delete("in/b.csv")
    put(remote, "in/a.csv", C)
    weir.run(JOB, *places(remote, source))
    assert written(remote) == expected(A + B + C)


def test_an_object_that_changed_stops_the_job(weir, remote):
    put(remote, "in/a.csv", A)
    weir.run(JOB, *places(remote, "in/a.csv"))
    put(remote, "in/a.csv", "x" + A)
    assert "in/a.csv has changed" in weir.run(JOB, *places(remote, "in/a.csv"), status=3).stderr


def test_a_prefix_with_no_objects_and_a_single_output_file_are_refused(weir, remote):
    assert "no file matches" in weir.run(JOB, *places(remote), status=2).stderr
    assert "name a directory" in weir.run(JOB, "--output", f"{remote.location}/out.csv", status=2).stderr


def test_large_objects_come_and_go_whole(weir, remote):
    records = "".join(f"user-{number:0200},1,1700000000000\n" for number in range(100_000))
    put(remote, "in/large.csv", records)
    weir.run(JOB, *places(remote))
    assert written(remote) == expected(records)


def test_following_finds_new_objects(weir, remote):
    running = weir.start(JOB, *places(remote), "--follow", "--checkpoint-interval", "50ms")
    put(remote, "in/b.csv", A.rstrip())
    running.wait_until(lambda: written(remote) == expected(A))
    put(remote, "in/a.csv", B)
    running.wait_until(lambda: written(remote) == expected(A + B))
    running.stop()


@pytest.mark.parametrize("rolling", [(), ("--roll-size", "8K")], ids=["each checkpoint", "rolled"])
def test_kills_and_rescaling_leave_each_record_once(weir, remote, rolling):
    dice, records = random.Random(1), ""
    weir.run(JOB, stdin=HEADER)
    for round_number in range(12):
        for number in range(round_number * 3, round_number * 3 + 3):
            put(remote, f"in/{number:02}.csv", lines(number * 100, 100))
            records += lines(number * 100, 100)
        running = weir.start(JOB, *places(remote), *rolling, "--checkpoint-interval", "2ms", "-p", dice.randint(1, 3))
        time.sleep(dice.uniform(0.02, 0.15))
        running.kill()
    weir.run(JOB, *places(remote), *rolling)
    assert written(remote) == expected(records)
    assert not [name for name in remote.names() if "piece-" in name]


def test_output_is_replaced_only_by_fresh_and_taken_back_only_by_a_rewind(weir, remote, tmp_path):
    put(remote, "in/a.csv", A)
    weir.run(JOB, *places(remote))
    shutil.rmtree(tmp_path / "state")
    assert "--fresh" in weir.run(JOB, *places(remote), status=3).stderr
    weir.run(JOB, *places(remote), "--fresh")
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    put(remote, "in/b.csv", B)
    weir.run(JOB, *places(remote))
    weir.command("rewind", "state", "backup")
    assert written(remote) == expected(A)
    weir.run(JOB, *places(remote))
    assert written(remote) == expected(A + B)
