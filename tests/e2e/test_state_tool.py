"""`weir state`, on snapshots of a job that keeps every kind of state."""

import csv
import json
import shutil
from collections import Counter
from decimal import Decimal

import pytest

from driver import ROOT, committed, example

JOB = ROOT / "tests/e2e/jobs/every_kind.c"
FIXTURES = ROOT / "tests/fixtures/snapshots"
TOTALS = example("user_totals")
START = 1_700_000_000_000
# One user outgrows a row, and the others have names that are awkward in JSON or CSV.
USERS = ["whale"] * 5 + ["Zoë", "Émile", 'say "hi"', "a,b", "-dash", "=1+1"]
EVENTS = [(USERS[i % len(USERS)], i % 401, f"{i}.50", i % 7, START + i) for i in range(1500)]


def write_events(path, events):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("user", "shop", "amount", "ratio", "at"), *events])


def total_of(user, events=EVENTS):
    return sum(Decimal(event[2]) for event in events if event[0] == user)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def as_text(objects):
    return "".join(json.dumps(line) + "\n" for line in objects)


def run_job(weir, *options):
    weir.run(JOB, "--input", "in", "--output", "out", "--checkpoint-dir", "ck", "--keep-open", *options)


@pytest.fixture
def state(weir):
    """Runs the job into the checkpoint directory `ck`, and gives the `weir state` command."""
    (weir.directory / "in").mkdir()
    write_events(weir.directory / "in/1.csv", EVENTS)
    run_job(weir, "-p", 2)
    return lambda *arguments, **options: weir.command("state", *arguments, **options)


def test_ls_counts_keys_and_items_and_names_the_largest(state):
    listing = state("ls", "ck", "--operator", "users", "--top", 1).stdout
    rows = {line.split()[0]: line.split()[1:] for line in listing.splitlines() if line.startswith("  ")}
    assert "operator 'users': 7 keys by user (string)" in listing
    assert rows["visits"][:3] == ["list", "7", "1,500"]
    assert rows["event"][:4] == ["time", "timers", "7", "1,500"]
    assert "int32 to decimal; TTL" in listing
    assert listing.splitlines()[-1].endswith('"whale"')
    assert "the nearest is 'users'" in state("ls", "ck", "--operator", "user", status=2).stderr


def test_get_shows_one_key_with_its_stamps_and_timers(state):
    (line,) = lines(state("get", "ck", "Émile"))
    assert Decimal(line["state"]["total"]) == total_of("Émile")
    assert line["state"]["visits"][0] == {"value": "2023-11-14T22:13:20.006Z", "stamp": "2023-11-14T22:13:20.006Z"}
    assert '"value":{"base64":"ww=="}' in state("get", "ck", "Émile", 6).stdout
    assert line["timers"]["event"] == line["timers"]["processing"]
    assert len(line["timers"]["event"]) == len(line["state"]["visits"]) == 136
    (pair,) = lines(state("get", "ck", "--", "-dash", 9))
    assert pair["key"] == {"user": "-dash", "shop": 9}
    assert pair["state"] == {"amounts": [{"key": "9.5", "value": "-"}]}
    assert "no state for that key" in state("get", "ck", "nobody", status=3).stderr
    assert "give 2 words" in state("get", "ck", "whale", "--operator", "pairs", status=2).stderr


def test_get_asks_a_running_job(weir, state):
    job = weir.start(JOB, "--input", "in", "--output", "out", "--checkpoint-dir", "ck", "--follow", "-p", 3)
    job.wait_until(lambda: state("get", "every-kind", "whale", status=None).status == 0)
    for key in (["whale"], ["Zoë"], ["a,b", 8]):
        assert state("get", "every-kind", *key).stdout == state("get", "ck", *key).stdout
    assert "no state for that key" in state("get", "every-kind", "nobody", status=3).stderr
    assert "no operator 'x'" in state("get", "every-kind", "whale", "--operator", "x", status=2).stderr
    write_events(weir.directory / "2.csv", [("new", 1, "7.25", 1, START + 5000)])
    (weir.directory / "2.csv").rename(weir.directory / "in/2.csv")
    job.wait_until(lambda: '"total":"7.25"' in state("get", "every-kind", "new", status=None).stdout)
    job.stop()


def test_a_checkpoint_directory_can_be_read_while_its_job_replaces_checkpoints(weir):
    source = ROOT / "bench/jobs/totals.c"
    pace = ("--records", 0, "--keys", 100, "--per-second", 100_000)
    job = weir.start(source, "--checkpoint-dir", "ck", "--checkpoint-interval", "10ms", "--", *pace)
    job.wait_until(lambda: "100 keys" in weir.command("state", "check", "ck", status=None).stdout)
    for _ in range(40):
        assert "100 keys" in weir.command("state", "check", "ck").stdout
    job.stop()


def test_csv_has_a_row_for_each_key(state):
    result = state("dump", "ck", "--format", "csv")
    assert {row["user"]: Decimal(row["total"]) for row in result.rows} == {user: total_of(user) for user in USERS}
    assert {row["user"]: int(row["average.count"]) for row in result.rows} == Counter(event[0] for event in EVENTS)
    assert "leaves out list state 'visits'" in result.stderr
    assert "'=1+1" in state("dump", "ck", "--format", "csv", "--dialect", "excel").stdout


def test_dump_then_load_changes_nothing_and_the_job_goes_on(weir, state):
    dump = state("dump", "ck")
    assert {s["kind"] for line in lines(dump) for s in line.get("declares", {}).get("states", [])} == {
        *("value", "list", "map", "reducing", "aggregating", "split-list", "union-list", "broadcast")
    }
    # Through a tool that holds every number as a double and sorts members, as jq may.
    doubles = [json.loads(line, parse_int=float) for line in dump.stdout.splitlines()]
    text = "".join(json.dumps(line, sort_keys=True) + "\r\n" for line in doubles)
    saved = state("load", "-", "loaded", stdin=text).stdout.splitlines()[-1]
    assert state("diff", "ck", saved, "--exit-code").stdout == ""
    assert sorted(state("dump", saved).stdout.splitlines()[1:]) == sorted(dump.stdout.splitlines()[1:])

    more = [("whale", 1000, "1.00", 1, START + 5000)]
    write_events(weir.directory / "in/2.csv", more)
    run_job(weir, "-s", saved, "-p", 3)
    records = committed(weir.directory / "out")
    assert len(records) == len(EVENTS) + 1
    assert Decimal(records[-1]["total"]) == total_of("whale", EVENTS + more)
    assert int(records[-1]["visits"]) == sum(event[0] == "whale" for event in EVENTS) + 1


@pytest.mark.parametrize("groups", [3, 1000])
def test_a_snapshot_restores_at_any_maximum_parallelism(weir, state, groups):
    state("load", "-", "before", stdin=state("dump", "ck").stdout)
    run_job(weir, "-s", "before", "-p", 2, "-D", f"pipeline.max-parallelism={groups}")
    assert f"maximum {groups}" in state("ls", "ck").stdout
    assert [line for line in lines(state("diff", "before", "ck")) if "key" in line] == []


def test_diff_names_each_change_whatever_the_key_groups(state):
    dump = lines(state("dump", "ck"))
    dump[0]["snapshot"]["key_groups"] = 7
    by_key = {line["key"]: line for line in dump if line.get("operator") == "users" and "key" in line}
    by_key["Zoë"]["state"]["total"] = "1.00"
    del by_key["whale"]["timers"]["event"][0]
    dump.remove(by_key["a,b"])
    dump.insert(-1, {"operator": "users", "key": "new", "state": {"total": 5}})
    state("load", "-", "edited", stdin=as_text(dump))
    found = lines(state("diff", "ck", "edited", "--exit-code", status=3))
    changes = {(line["key"], line.get("state", line.get("timers"))): line for line in found}
    gone = {("a,b", name) for name in ("latest", "visits", "by-shop", "total", "average", "event", "processing")}
    assert set(changes) == {("Zoë", "total"), ("whale", "event"), ("new", "total")} | gone
    assert (changes["Zoë", "total"]["before"], changes["Zoë", "total"]["after"]) == (str(total_of("Zoë")), "1.00")
    assert "before" not in changes["new", "total"]
    assert "after" not in changes["a,b", "total"]


def test_load_bootstraps_a_job_and_handles_more_than_fits_in_one_pass(weir):
    line = '{{"operator":"user-amount-acc","key":"{:064}","state":{{"total-amount":"{}.25"}}}}\n'
    (weir.directory / "opening.jsonl").write_text("".join(line.format(i, i) for i in range(250_000)))
    weir.command("state", "load", "opening.jsonl", "opening", TOTALS)
    assert len(list((weir.directory / "opening/data").iterdir())) > 1
    assert "250,000 keys" in weir.command("state", "check", "opening", TOTALS).stdout
    assert weir.command("state", "diff", "opening", "opening").stdout == ""
    stdin = f"user_id,amount,timestamp\n{7:064},1,{START}\n{249_999:064},1,{START}\n"
    assert [row["total"] for row in weir.run(TOTALS, "-s", "opening", stdin=stdin).rows] == ["8.25", "250000.25"]


KEY = '{"operator":"user-amount-acc","key":"a","state":%s}\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (KEY % '{"total":"1"}', ":1: operator 'user-amount-acc' has no state 'total'; the nearest is 'total-amount'"),
        (KEY % '{"total-amount":"lots"}', ":1: state 'total-amount': 'lots' is not a number"),
        (KEY % '{"last-tx-time":1.5}', ":1: state 'last-tx-time'"),
        (KEY % '{"total-amount":null}', "expected a value of type decimal"),
        (2 * (KEY % '{"total-amount":1}'), ":2: key \"a\": state 'total-amount' gets a value twice"),
        ('{"operator":"user-amount","key":"a"}', "the nearest is 'user-amount-acc'"),
        ('{"operator":"user-amount-acc","key":"a","states":{}}', '"states" is not one of'),
        ('{"operator":"user-amount-acc","key":"a","timers":{"event":[1]}}', "has none in event time"),
        ('\n{"operator":"user-amount-acc","key":', ":2: "),
        ('{"snapshot":{"format":1,"job":"j"}}\n' + KEY % "{}", "may be cut short"),
        ('{"operator":"x","declares":{"states":[{"name":"s","kind":"split-list","type":"text"}]}}', "is not a type"),
        ((KEY % "{}").encode("utf-16"), "UTF-16"),
        ("", "holds no state"),
    ],
)
def test_load_names_what_is_wrong_and_leaves_nothing(weir, text, words):
    assert words in weir.command("state", "load", "-", "saved", TOTALS, stdin=text, status=3).stderr
    assert not [path for path in (weir.directory / "saved").rglob("*") if path.is_file()]


def test_load_overwrites_nothing(state):
    assert "is not empty" in state("load", "-", "ck", stdin=state("dump", "ck").stdout, status=3).stderr


def test_check_finds_a_changed_byte_and_a_missing_file(weir, state):
    assert "can restore it" in state("check", "ck", JOB).stdout
    assert "it holds state 'amounts', 'shops'" in state("check", "ck", TOTALS, status=3).stderr
    assert "can restore it" in state("check", "ck", TOTALS, "-n").stdout
    data = max((weir.directory / "ck/data").iterdir(), key=lambda path: path.stat().st_size)
    damaged = bytearray(data.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    data.write_bytes(damaged)
    assert data.name in state("check", "ck", status=3).stderr
    assert '"end"' not in state("dump", "ck", status=3).stdout
    data.unlink()
    assert f"{data.name}, which is missing" in state("check", "ck", status=3).stderr


@pytest.mark.parametrize("backend", ["heap", "rocksdb"])
@pytest.mark.parametrize("name", ["savepoint", "heap-checkpoints", "rocksdb-checkpoints"])
def test_stored_snapshots_open_and_restore(weir, name, backend):
    shutil.copytree(FIXTURES / name, weir.directory / name)
    expected = (FIXTURES / "keys.jsonl").read_text(encoding="utf-8").splitlines()
    found = [line for line in weir.command("state", "dump", name).stdout.splitlines() if '","key":' in line[:30]]
    assert sorted(found) == sorted(expected)
    before = next(line for line in map(json.loads, expected) if line["key"] == "whale")
    write_events(weir.directory / "more.csv", [("whale", 1, "1", 1, START + 5000)])
    result = weir.run(JOB, "-s", name, "--input", "more.csv", "--keep-open", "-p", 3, "--state-backend", backend)
    assert Decimal(result.rows[0]["total"]) == Decimal(before["state"]["total"]) + 1


def test_a_stored_cluster_savepoint_opens_and_restores_only_whole(weir):
    saved = shutil.copytree(FIXTURES / "cluster-savepoint", weir.directory / "saved")
    result = weir.run(TOTALS, "-s", saved, "-p", 3, stdin=f"user_id,amount,timestamp\nada,1,{START}\nbob,1,{START}\n")
    assert [row["total"] for row in result.rows] == ["4.75", "11"]
    next(path for path in saved.iterdir() if path.read_bytes().startswith(b"WEIRPART")).unlink()
    assert "lacks the file of stage" in weir.command("state", "ls", saved, status=3).stderr
