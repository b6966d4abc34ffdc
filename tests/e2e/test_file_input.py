"""Promises 4 and 5 for input files: run after run, none is missed and none is read twice."""

import gzip
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from driver import ROOT, committed, example
from totals import HEADER, JOB, by_user, expected, lines, written

A, B, C = lines(0, 60), lines(100, 60), lines(200, 60)


def zstd(data):
    """One frame of one block that is stored as it is."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def compress(path, pack=gzip.compress, ending=".gz", keep=False):
    Path(path + ending).write_bytes(pack(Path(path).read_bytes()))
    if not keep:
        os.remove(path)


def save(path, records):
    """As editors and careful programs do: a new file takes the name."""
    Path(path).parent.mkdir(exist_ok=True)
    Path("new").write_text(HEADER + records)
    os.replace("new", path)


@pytest.fixture(autouse=True)
def in_the_test_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


@pytest.fixture
def run(weir):
    def nightly(*arguments, source="in", status=0):
        return weir.run(
            JOB, "--input", source, "--output", "out", "--checkpoint-dir", "state", *arguments, status=status
        )

    return nightly


@pytest.fixture
def follow(weir):
    def start(source="in"):
        places = ("--input", source, "--output", "out", "--checkpoint-dir", "state")
        running = weir.start(JOB, *places, "--follow", "--checkpoint-interval", "10ms")
        running.shows = lambda text: running.wait_until(lambda: written("out") == expected(text), "the output")
        return running

    return start


def test_files_are_one_stream_by_name_at_any_depth_and_hidden_ones_are_left_out(run):
    save("in/b/2.csv", B)
    save("in/c", C)
    save("in/a.csv", A)
    save("in/.a.csv.partial", lines(300, 5))
    Path("in/_SUCCESS").touch()
    save("in/empty-1.csv", "")
    save("in/empty-2.csv", "")
    os.symlink("..", "in/b/loop")
    run("-p", 3)
    assert written("out") == expected(A + B + C)


def test_added_and_appended_files_are_read_whatever_their_names_and_times(run):
    save("in/m.csv", A)
    run()
    append("in/m.csv", C)
    save("in/a.csv", B)
    os.utime("in/a.csv", (1, 1))
    run()
    os.utime("in/m.csv", (5, 5))
    assert "read 0 records" in run().stderr
    assert written("out") == expected(A + B + C)


def test_a_pattern_picks_files_and_directories(run):
    save("in/2024-01/a.csv", A)
    save("in/2024-02/b.csv", B)
    save("in/2024-02/b.txt", C)
    save("in/2023-12/c.csv", C)
    run(source="in/2024-*/*.csv")
    assert written("out") == expected(A + B)


@pytest.mark.parametrize("source", ["missing.csv", "missing/", "in/*.tsv", "missing/*.csv"])
def test_an_input_that_names_nothing_is_refused(run, source):
    assert "check --input" in run(source=source, status=2).stderr


ROTATIONS = {
    "renamed": lambda: os.rename("in/app.csv", "in/app.csv.1"),
    "renamed and compressed": lambda: (os.rename("in/app.csv", "in/app.csv.1"), compress("in/app.csv.1")),
    "compressed with zstd": lambda: compress("in/app.csv", zstd, ".zst"),
    "copied and emptied": lambda: (shutil.copy("in/app.csv", "in/app.csv.1"), os.truncate("in/app.csv", 0)),
}


@pytest.mark.parametrize("source", ["in", "in/*.csv", "in/app.csv"])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_the_rest_of_a_rotated_file_is_read_before_its_successor(run, rotation, source):
    save("in/app.csv", A)
    run(source=source)
    append("in/app.csv", B)
    ROTATIONS[rotation]()
    append("in/app.csv", HEADER + C)
    run(source=source)
    assert "read 0 records" in run(source=source).stderr
    assert written("out") == expected(A + B + C)


@pytest.mark.parametrize("source", ["in", "in/app.csv"])
def test_a_generation_that_came_and_went_between_two_runs_is_read(run, source):
    save("in/app.csv", A)
    run(source=source)
    os.rename("in/app.csv", "in/app.csv.2")
    os.utime("in/app.csv.2", (100, 100))
    save("in/app.csv.1", B)
    save("in/app.csv", C)
    run(source=source)
    assert written("out") == expected(A + B + C)


@pytest.mark.parametrize("source", ["in", "in/app.csv"])
@pytest.mark.parametrize("rotation", ["renamed and compressed", "copied and emptied"])
def test_a_file_that_had_no_record_yet_is_followed_through_a_rotation(run, rotation, source):
    save("in/app.csv", "")
    run(source=source)
    append("in/app.csv", A)
    ROTATIONS[rotation]()
    append("in/app.csv", HEADER + B)
    run(source=source)
    assert written("out") == expected(A + B)


def test_generations_from_before_the_job_and_backups_stay_unread(run):
    save("in/app.csv.1", C)
    Path("in/app.csv.9").write_text("not,these,columns\n1,2,3\n")
    save("in/app.csv", A)
    run(source="in/app.csv")
    os.rename("in/app.csv.1", "in/app.csv.2")
    compress("in/app.csv.2")
    append("in/app.csv", B)
    shutil.copy("in/app.csv", "in/app.csv-20240501")
    run(source="in/app.csv")
    assert written("out") == expected(A + B)


def test_archiving_compressing_and_linking_repeat_nothing(run):
    save("in/a.csv", A)
    save("in/b.csv", B)
    run()
    os.mkdir("in/done")
    steps = [
        lambda: os.rename("in/a.csv", "in/done/first.csv"),
        lambda: compress("in/b.csv", keep=True),
        lambda: os.remove("in/b.csv"),
        lambda: os.symlink("done/first.csv", "in/latest.csv"),
        lambda: (os.remove("in/latest.csv"), os.rename("in/done", "archive")),
        lambda: os.rename("archive/first.csv", "in/back.csv"),
        lambda: (shutil.copytree("in", "restored"), shutil.rmtree("in"), os.rename("restored", "in")),
    ]
    for number, step in enumerate(steps):
        step()
        assert "read 0 records" in run().stderr, f"after step {number}"


def test_a_file_that_began_with_blank_lines_alone_is_still_known_once_compressed(run):
    save("in/a.csv", "\n\n")
    run()
    append("in/a.csv", lines(0, 3))
    run()
    os.rename("in/a.csv", "in/b.csv")
    compress("in/b.csv")
    run()
    assert written("out") == expected(lines(0, 3))


def test_a_new_file_may_take_the_name_of_one_that_was_archived(run):
    save("in/today.csv", A)
    run()
    os.remove("in/today.csv")
    save("in/today.csv", B)
    run()
    assert written("out") == expected(A + B)


def test_files_that_only_start_with_the_same_record_are_both_read(run):
    first = lines(900, 1)
    save("in/a.csv", first + A)
    save("in/b.csv", first + B)
    run()
    assert written("out") == expected(first + A + first + B)


def edit_in_place():
    before = os.stat("in/a.csv")
    with open("in/a.csv", "r+") as file:
        file.seek(len(HEADER + lines(0, 30)))
        file.write("x")
    os.utime("in/a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))


EDITS = {
    "in place, keeping size and time": edit_in_place,
    "first record, saved anew": lambda: save("in/a.csv", "x" + A[1:]),
    "saved with other line ends": lambda: save("in/a.csv", A.replace("\n", "\r\n")),
    "with a backup": lambda: (os.rename("in/a.csv", "in/a.csv~"), save("in/a.csv", "x" + A[1:])),
    "cut short": lambda: os.truncate("in/a.csv", 200),
    "overwritten": lambda: Path("in/a.csv").write_text(HEADER + B),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_that_changed_below_the_offset_stops_the_job_until_it_is_put_back(run, edit):
    save("in/a.csv", A)
    run(source="in/*.csv")
    EDITS[edit]()
    assert "in/a.csv has changed" in run(source="in/*.csv", status=3).stderr
    save("in/a.csv", A + C)
    run(source="in/*.csv")
    assert written("out") == expected(A + C)


@pytest.mark.parametrize(("option", "counted"), [("--read-as-new", B), ("--skip-file", "")], ids=["new", "skip"])
def test_the_remedies_for_a_changed_file_work_once(run, option, counted):
    save("in/a.csv", A)
    run()
    EDITS["overwritten"]()
    assert f"{option} in/a.csv" in run(status=3).stderr
    run(option, "in/a.csv")
    append("in/a.csv", C)
    run()
    assert written("out") == expected(A + counted + C)


COPIES = {
    "exact": lambda: save("in/b.csv", A),
    "after the original was archived": lambda: (os.rename("in/a.csv", "a.csv"), save("in/b.csv", A)),
    "with more records": lambda: save("in/b.csv", A + B),
    "with fewer records": lambda: save("in/b.csv", lines(0, 55)),
    "compressed": lambda: Path("in/b.csv").write_bytes(gzip.compress((HEADER + A).encode())),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_what_was_read_stops_the_job_until_it_is_skipped(run, copy):
    save("in/a.csv", A)
    run()
    COPIES[copy]()
    message = run(status=3).stderr
    assert "in/a.csv" in message and "--skip-file in/b.csv" in message
    run("--skip-file", "in/b.csv")
    run()
    assert written("out") == expected(A)


def test_a_file_of_another_kind_stops_the_job_until_it_is_skipped(run):
    save("in/a.csv", A)
    Path("in/README").write_text("Orders arrive here.\n")
    assert "in/README" in run(status=3).stderr
    run("--skip-file", "in/README")
    run()
    assert written("out") == expected(A)


def test_a_copy_found_with_its_original_stops_the_job_unless_its_records_are_new(run):
    save("in/a.csv", lines(0, 2))
    save("in/b.csv", lines(0, 2))
    assert "in/b.csv holds a copy" in run(status=3).stderr
    run("--read-as-new", "in/b.csv")
    assert written("out") == expected(lines(0, 2) * 2)


def test_files_keep_their_order_across_a_stop_and_one_that_vanished_unread_is_missed_aloud(weir, run, fault):
    for number in range(20):
        save(f"in/m{number:02}.csv", lines(number * 100, 3))
    places = ("--input", "in", "--output", "out", "--checkpoint-dir", "state", "--checkpoint-interval", "5ms")
    running = weir.start(JOB, *places, env=fault("kill", 0, pace_us=30_000))
    running.wait_until(lambda: committed("out"))
    running.stop()
    save("in/a.csv", lines(5000, 3))
    os.remove("in/m19.csv")
    compress("in/m18.csv")
    assert "in/m19.csv was taken away" in run(status=3).stderr
    run("--skip-file", "in/m19.csv")
    assert written("out") == expected("".join(lines(number * 100, 3) for number in range(19)) + lines(5000, 3))


def test_a_last_line_with_no_line_break_is_read_and_lines_keep_their_numbers(run):
    save("in/a.csv", A.rstrip())
    run()
    assert written("out") == expected(A)
    append("in/a.csv", "\n" + B + "u1,ten,1700000000000\n")
    assert "in/a.csv:122" in run(status=3).stderr


def test_a_last_line_is_left_while_its_writer_has_the_file_open(run):
    with open("in/a.csv", "w") as writer:
        writer.write(HEADER + A[:-3])
        writer.flush()
        assert "line 61 is left for the next run" in run().stderr
        writer.write(A[-3:])
    run()
    assert written("out") == expected(A)


def test_a_half_line_is_left_in_a_file_that_is_known_to_grow(run):
    save("in/a.csv", A)
    run()
    append("in/a.csv", B[:-3])
    run()
    append("in/a.csv", B[-3:] + C.rstrip())
    os.utime("in/a.csv", (1, 1))
    run()
    assert written("out") == expected(A + B + C)


def test_a_fresh_half_line_is_given_time_to_grow_although_its_writer_has_closed_the_file(weir, run):
    run()  # The job is compiled by now.
    save("in/a.csv", A[:-13])
    running = weir.start(JOB, "--input", "in", "--output", "out", "--checkpoint-dir", "state")
    for character in A[-13:]:
        time.sleep(0.1)
        append("in/a.csv", character)
    running.wait()
    run()
    assert written("out") == expected(A)


def test_a_line_that_was_taken_for_whole_and_then_grew_stops_the_job(run):
    Path("in/a.csv").write_text("timestamp,user_id,amount\n1700000000000,ada,12")
    run()
    append("in/a.csv", "5\n")
    assert "in/a.csv:2 had no line break" in run(status=3).stderr


def test_a_bad_record_is_named_by_its_line_and_the_job_goes_on_once_it_is_mended(run):
    many = lines(1000, 20_000)
    save("in/a.csv", many + "u1,ten,1700000000000\n" + A)
    assert "in/a.csv:20002" in run("-p", 2, "--checkpoint-interval", "1ms", status=3).stderr
    save("in/a.csv", many + A)
    run()
    assert written("out") == expected(many + A)


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_compressed_files_may_have_several_members_and_must_be_whole(run, pack):
    packed = pack((HEADER + A).encode()) + pack(B.encode())
    Path("in/a").write_bytes(packed[:-9])
    assert "in/a ends in the middle of compressed data" in run(status=3).stderr
    Path("in/a").write_bytes(packed)
    run()
    assert written("out") == expected(A + B)


def test_a_file_in_another_encoding_can_be_appended_to(run):
    records = A.replace("u1", "Zoë")
    Path("in/a.csv").write_text(HEADER + records, encoding="utf-16")
    run("--encoding", "UTF-16")
    Path("in/a.csv").write_text(HEADER + records + B, encoding="utf-16")
    run("--encoding", "UTF-16")
    assert written("out") == expected(records + B)


def test_another_input_is_refused_unless_a_snapshot_is_named(run):
    save("in/a.csv", A)
    run()
    shutil.copytree("in", "moved")
    save("moved/b.csv", B)
    run(source="moved", status=3)
    run("-s", "state", source="moved")
    assert written("out") == expected(A + B)


def test_a_stored_checkpoint_and_receipt_are_still_understood(run):
    """The fixture is what a run on in/a.csv left behind, so a change to their formats or hashes fails here."""
    fixture = ROOT / "tests/fixtures/files"
    shutil.copytree(fixture / "out", "out")
    records = "".join(f"u{number % 3},{number},{1_700_000_000_000 + number}\n" for number in range(200))
    save("in/renamed.csv", records + A)
    compress("in/renamed.csv")
    run("-s", fixture / "state")
    assert written("out") == expected(records + A)


def test_workers_that_share_the_files_read_each_once_across_rescaling(run):
    records = ""
    for night, parallelism in enumerate([3, 2, 1, 4]):
        for number in range(8):
            new = lines(night * 1000 + number * 10, 3)
            append(f"in/{number}.csv", HEADER * (not Path(f"in/{number}.csv").exists()) + new)
            records += new
        os.rename(f"in/{night}.csv", f"in/old-{night}.csv")
        compress(f"in/old-{night}.csv")
        run("--any-order", "-p", parallelism)
    ends = {user: (len(steps), steps[-1]) for user, steps in written("out").items()}
    assert ends == {user: (len(steps), steps[-1]) for user, steps in expected(records).items()}
    shutil.copy("in/7.csv", "in/copy.csv")
    assert "holds a copy" in run("--any-order", "-p", 3, status=3).stderr


def test_files_in_any_order_are_never_late(weir):
    job = weir.job(r"""
        #include <weir/weir.h>
        WEIR_RECORD(event, (string, user_id), (time, timestamp));
        WEIR_PROCESS(wait, event, int64) { weir_set_event_timer(ctx, in->timestamp); }
        WEIR_ON_TIMER(tell, int64) { weir_emit(out, due); }
        WEIR_JOB(job, "times") {
            weir_stream *events = weir_input(job, event, .event_time = {.field = "timestamp"});
            weir_output(weir_process(weir_key_by(events, "user_id"), wait, .uid = "wait", .on_event_time = tell));
        }""")
    for number in range(12):
        save(f"in/{number:02}.csv", lines(1000 - number * 10, 10))
    weir.run(job, "--input", "in", status=3)
    assert len(weir.run(job, "--input", "in", "--any-order", "-p", 2).rows) == 120


def test_following_reads_appended_lines_and_new_files_but_no_half_line(follow):
    save("in/b.csv", A)
    running = follow()
    running.shows(A)
    append("in/b.csv", B[:-3])
    running.shows(A + lines(100, 59))
    append("in/b.csv", B[-3:])
    running.shows(A + B)
    packed = gzip.compress((HEADER + C).encode())
    with open("in/a.csv.gz", "wb", buffering=0) as slow:
        slow.write(packed[:-100])
        running.wait_until(lambda: len(committed("out")) > 120)
        slow.write(packed[-100:])
    running.shows(A + B + C)
    running.stop()


@pytest.mark.parametrize("rotation", [*ROTATIONS, "moved out of the input"])
def test_following_goes_on_through_a_rotation(follow, rotation):
    save("in/app.csv", A)
    running = follow("in/app.csv")
    running.shows(A)
    append("in/app.csv", B)
    ROTATIONS.get(rotation, lambda: os.rename("in/app.csv", "archived.csv"))()
    append("in/app.csv", HEADER + C)
    running.shows(A + B + C)
    running.stop()


def test_a_rotation_that_was_caught_between_copying_and_emptying_passes(follow, run):
    save("in/app.csv", A)
    running = follow()
    running.shows(A)
    shutil.copy("in/app.csv", "in/app.csv.1")
    assert "holds a copy" in running.wait(3).stderr
    Path("in/app.csv").write_text(HEADER + B)
    run()
    assert written("out") == expected(A + B)


def test_following_stops_at_a_change(follow):
    save("in/a.csv", A)
    running = follow()
    running.shows(A)
    edit_in_place()
    assert "in/a.csv has changed" in running.wait(3).stderr


def test_a_pipe_is_answered_line_by_line(weir):
    running = weir.start(example("click_count"))
    running.feed("user_id,url\nada,/\nad")
    running.wait_until(lambda: running.stdout == "user_id,count\nada,1\n")
    running.feed("a,/cart")
    running.process.stdin.close()
    assert running.wait().stdout == "user_id,count\nada,1\nada,2\n"


def test_a_pipe_may_carry_compressed_data(weir):
    many = lines(0, 20_000)
    assert by_user(weir.run(JOB, stdin=gzip.compress((HEADER + many).encode())).rows) == expected(many)


def test_a_fifo_is_waited_for(weir):
    os.mkfifo("pipe")
    running = weir.start(JOB, "--input", "pipe")
    Path("pipe").write_text(HEADER + A)
    assert by_user(running.wait().rows) == expected(A)


def test_a_file_on_standard_input_is_resumed_like_any_other(weir):
    for name, records in [("a", A), ("a", A), ("a", A + B), ("c", C)]:
        Path(name).write_text(HEADER + records)
        with open(name) as redirected:
            command = [weir.program, "run", JOB, "--output", "out", "--checkpoint-dir", "state"]
            subprocess.run(command, stdin=redirected, env=weir.env, check=True, timeout=60)
    assert written("out") == expected(A + B + C)


def test_retail_spend_sums_exactly_and_keeps_sales_with_no_customer(weir):
    sales = 'InvoiceNo,Description,Quantity,UnitPrice,CustomerID\n1,"MUG, RED",3,0.10,7.0\n2,,2,1.5,\nC1,,-1,0.10,7.0\n'
    assert weir.run(example("retail_spend"), stdin=sales).stdout.split() == [
        *("customer_id,total", "7.0,0.30", "default_unknown,3.0", "7.0,0.20")
    ]
