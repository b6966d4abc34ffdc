"""`weir state import-flink`, on savepoints that Java jobs wrote on a real cluster."""

import json
import re
import shutil
import time
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

import totals
from driver import committed
from java_jobs import JavaJobs
from kafka_broker import Broker

KINDS, TROUBLES = (Path(__file__).parent / "imported" / name for name in ("kinds.c", "troubles.c"))
COUNT = 2400
FORMATS = ("CANONICAL", "NATIVE", "CHECKPOINT")


@pytest.fixture(scope="module")
def java(hosting, flink_jars, tmp_path_factory):
    return JavaJobs(hosting, flink_jars, tmp_path_factory.mktemp("java"))


@pytest.fixture
def import_flink(weir, flink_jars, tmp_path):
    """Imports into `imported`, and insists that no temporary file is left, nor a savepoint after a failure."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    # Short runs on a busy machine are quicker without the optimising compiler.
    env = {"FLINK_HOME": str(flink_jars.parent), "TMPDIR": str(scratch), "JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"}

    def run(savepoint, *job, status=0):
        result = weir.command("state", "import-flink", savepoint, "imported", *job, status=status, env=env, timeout=180)
        assert not any(scratch.iterdir())
        assert any(tmp_path.glob("imported/*")) == (status == 0)
        return result

    return run


@pytest.fixture(scope="module")
def kinds(java):
    """By backend: savepoints by format, and the times in milliseconds between which the state was written."""
    taken = {}
    for backend, compressed in (("hashmap", "true"), ("rocksdb", "false")):
        start = time.time() * 1000
        savepoints = java.savepoints("Kinds", backend, compressed, COUNT, formats=FORMATS)
        taken[backend] = (savepoints, start, time.time() * 1000)
    return taken


@pytest.fixture(scope="module")
def troubles(java):
    return java.savepoints("Troubles")["CANONICAL"]


def dump(weir, operator):
    """By key, as JSON, or by the number of the instance."""
    lines = map(json.loads, weir.command("state", "dump", "imported", "--operator", operator).stdout.splitlines())
    return {
        json.dumps(line["key"], ensure_ascii=False) if "key" in line else line["instance"]: line
        for line in lines
        if "key" in line or "instance" in line
    }


def milliseconds(text):
    return text if isinstance(text, int) else round(datetime.fromisoformat(text).timestamp() * 1000)


def filled(key, with_nulls):
    """What Kinds.fill() leaves for one key."""
    numbers = range(key, COUNT, 40)
    last = numbers[-1]
    cart = {f"item{n % 3}": None if n % 3 == 0 and with_nulls else f"x{n}" for n in numbers}
    profile = {
        "user_name": f'"Zoë"\n{last}',
        "balance": str(Decimal(-last).scaleb(-2)),
        "tier": ("BASIC", "GOLD")[last % 2],
        "seen_at": last,
        "home": {"country": ("FR", "DE")[last % 2], "shop": last % 10},
        "note": (None, "")[last % 2],
        "token": "AP8=",
        "active": last % 2 == 0,
        "score": 0.5,
        "rank": -last,
        "grade": "A",
    }
    return {
        "profile": profile,
        "history": [str(2**63 - 1 - n) for n in numbers],
        "cart": [{"key": item, "value": cart[item]} for item in sorted(cart)],
        "largest": last / 10,
        "average": {"sum": sum(numbers), "count": len(numbers)},
    }


def plain(value, stamps):
    """Moves the stamps of a dumped state to `stamps`, and gives its times in milliseconds."""
    if isinstance(value, list):
        return [plain(item, stamps) for item in value]
    if not isinstance(value, dict):
        return value
    if "stamp" in value:
        stamps.append(milliseconds(value.pop("stamp")))
        return plain(value if "key" in value else value["value"], stamps)
    return {name: milliseconds(item) if name == "seen_at" else plain(item, stamps) for name, item in value.items()}


def test_weir_finishes_what_the_java_totals_job_began(java, hosting, weir, import_flink, tmp_path):
    first, second = totals.lines(0, 3000, users=300), totals.lines(3000, 3000, users=300)
    (tmp_path / "kafka").mkdir()
    broker = Broker(tmp_path / "kafka")
    try:
        broker.start()
        source, sink = broker.create("transactions"), broker.create("totals")

        def send(text):
            broker.produce(source, [f"{row.split(',')[0]}|{row}" for row in text.splitlines()])

        def results():
            rows = (message["payload"].strip().split(",") for message in broker.messages(sink))
            return [dict(zip(("user_id", "total", "last_time"), row, strict=True)) for row in rows]

        send(first)
        job = java.start("Totals", broker.address, source, sink)
        hosting.wait_until(job, lambda: time.sleep(0.5) or len(results()) == 3000, "the first half")
        savepoint = hosting.stop(job, tmp_path / "from-flink")
        send(second)
        reading = ("--input", f"kafka://{broker.address}/{source}?stop=end")

        assert "weir state import-flink" in weir.run(totals.JOB, "-s", savepoint, *reading, status=3).stderr
        refusal = import_flink(savepoint, totals.JOB, status=3).stderr
        assert "no input of the job reads that topic" in refusal
        assert "transactions or open files of a sink" in refusal
        dropped = re.findall(r".*dropped, as -n asks", import_flink(savepoint, totals.JOB, *reading, "-n").stderr)
        assert dropped and all("of a sink" in line for line in dropped)

        offsets = dump(weir, "input")[0]["state"]["kafka-offsets"]
        assert [offset["partition"] for offset in offsets] == [0, 1, 2]
        assert sum(offset["next"] for offset in offsets) == 3000
        weir.run(totals.JOB, "-s", "imported", *reading, "--output", "rest/", "--checkpoint-dir", "state", "-p", 3)
        single_run = weir.run(totals.JOB, *reading).rows
        by_flink = sorted(results(), key=lambda row: row["last_time"])
    finally:
        broker.kill()
    handed_over = totals.by_user(by_flink + committed(tmp_path / "rest"))
    assert handed_over == totals.by_user(single_run) == totals.expected(first + second)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("backend", ["hashmap", "rocksdb"])
def test_every_kind_of_state_arrives_without_the_java_classes(kinds, weir, import_flink, backend, kind):
    savepoints, start, end = kinds[backend]
    import_flink(savepoints[kind], KINDS)

    stamps = []
    states = {key: plain(line["state"], stamps) for key, line in dump(weir, "kinds").items()}
    assert states == {f'"😀{key}"': filled(key, with_nulls=True) for key in range(40)}
    assert not stamps
    states = {key: plain(line["state"], stamps) for key, line in dump(weir, "expiring").items()}
    assert states == {str(key): filled(key, with_nulls=False) for key in range(40)}
    assert len(stamps) == COUNT + 40 * 6
    assert start <= min(stamps) <= max(stamps) <= end

    timers = {
        tuple(line["key"].values()): {
            domain: list(map(milliseconds, times)) for domain, times in line["timers"].items()
        }
        for line in dump(weir, "timers").values()
    }
    assert timers == {
        (("FR", "DE")[shop % 2], shop): {"event": [shop, shop + 10, shop + 20], "processing": [4 * 10**12 + shop]}
        for shop in range(10)
    }
    [long_list] = dump(weir, "long-list").values()
    assert long_list["key"] == {"shop": 1, "name": "all"}
    assert long_list["state"] == {"numbers": list(range(COUNT))}
    instance = dump(weir, "instances")[0]["state"]
    assert sorted(instance["work"]) == list(range(6))
    assert sorted(instance["seen"]) == [f"n{n}" for n in range(6)]
    assert instance["rules"] == [{"key": f"rule{n}", "value": n} for n in range(6)]


def test_the_job_goes_on_with_the_timers_and_with_what_remains_of_the_ttl(kinds, weir, import_flink, tmp_path):
    savepoints, _, end = kinds["rocksdb"]
    shutil.copytree(savepoints["CANONICAL"], tmp_path / "moved copy")
    import_flink("moved copy/_metadata", KINDS)

    def findings(ttl):
        probe = "number,name,country,shop,at\n7,😀7,FR,0,2024-01-01T00:00:00Z\n"
        rows = weir.run(KINDS, "-s", "imported", "-p", 2, "--", "--ttl", ttl, stdin=probe).rows
        return Counter((row["what"], int(row["number"])) for row in rows)

    numbers = [*range(7, COUNT, 40), 7]
    others = Counter([("average", sum(numbers) // len(numbers)), *(("timer", due) for due in range(30))])
    assert findings("1h") == others + Counter([("live", 5)])
    # Counted from the import, this would still be running.
    assert findings(f"{int(time.time() * 1000 - end)}ms") == others + Counter([("live", 0)])


MISFITS = {
    "state 'too-large'": "a number too large for int32, as for the key",
    "state 'text'": "it holds a String, and the job declares int64",
    "state 'half-pair'": "half of a surrogate pair",
    "state 'not-a-number'": "NaN or an infinity",
    "state 'long-decimal'": "more than 35 digits",
    "state 'nanoseconds'": "finer than a millisecond",
    "state 'nested-list'": "a collection inside a value",
    "state 'subclass'": "a subclass of jobs.Kinds$Place",
    "state 'null-field'": "field 'country': it holds a null",
    "state 'few-fields'": "address has a field 'street'",
    "state 'other-kind'": "value in Flink and list in the job",
    "state 'event-ttl'": "its TTL is in event time",
    "state 'kryo'": "needs the class jobs.Troubles$Account",
    "operator 'own-serializer'": "--jar, for jobs.Troubles$OneByte$Snapshot",
}
UNCLAIMED = {
    "state 'forgotten'": "the job does not have it",
    "state 'many-fields'": "jobs.Kinds$Place has a field 'shop'",
    "state 'loses-ttl'": "the job gives it none",
    "event-time timers of operator 'new-uid'": "nothing in the job handles them",
    "state 'window-contents'": "open windows",
    "event-time timers of operator 'windows'": "belong to a window",
    "operator 'sequence'": "a source other than Kafka",
}


def assert_lists(entries, expected):
    """Each is there once, and nothing else is."""
    for subject, problem in expected.items():
        assert sum(entry.startswith(subject) and problem in entry for entry in entries) == 1, (subject, entries)
    assert len(entries) == len(expected), entries


def refusals(result):
    return re.findall(r"^  - (.*\n    .*)", result.stderr, re.MULTILINE)


def test_all_that_cannot_be_carried_over_is_listed_and_only_the_unclaimed_may_be_dropped(
    java, troubles, weir, import_flink
):
    listed = import_flink(troubles, TROUBLES, "--", "--misfits", "true", status=3)
    nameless = re.search(r"operator (\w{32}) \(nameless\)", listed.stderr)[1]
    assert_lists(refusals(listed), MISFITS | UNCLAIMED | {f"operator {nameless}": f'.formerly = "{nameless}"'})
    assert_lists(refusals(import_flink(troubles, TROUBLES, "-n", "--", "--misfits", "true", status=3)), MISFITS)

    start = time.time() * 1000
    told = import_flink(troubles, TROUBLES, "-n", "--jar", java.jar, "--", "--formerly", nameless).stderr
    dropped = re.findall(r"weir: (.*); dropped, as -n asks", told)
    assert_lists(dropped, UNCLAIMED | {"operator 'misfits'": "the job has no such uid"})
    assert "state 'brand-new' of operator 'new-uid': the savepoint has nothing for it" in told
    assert "floating-point numbers become decimals" in told
    stamps = []
    assert plain(dump(weir, "new-uid")["1"]["state"], stamps) == {
        "kryo": {"cents": 101},
        "many-fields": {"country": "DE", "state": None},
        "new-name": "0.30000000000000004",
        "gains-ttl": 1,
        "loses-ttl": 1,
    }
    assert stamps[0] >= start - 1
    assert dump(weir, "own-serializer")["1"]["state"] == {"small": 8}
    assert dump(weir, "named")["1"]["state"] == {"count": 1}


@pytest.mark.parametrize("victim", ["_metadata", "a data file"])
def test_a_savepoint_that_was_cut_short_is_refused(kinds, import_flink, tmp_path, victim):
    copy = shutil.copytree(kinds["rocksdb"][0]["CANONICAL"], tmp_path / "moved copy")
    data = max((path for path in copy.iterdir() if path.name != "_metadata"), key=lambda path: path.stat().st_size)
    path = copy / victim if victim == "_metadata" else data
    path.write_bytes(path.read_bytes()[:-100])
    assert "it cannot be read" in import_flink(copy, KINDS, status=3).stderr


def test_wrong_usage_names_the_remedy(troubles, weir, import_flink, flink_jars, tmp_path):
    assert "name the directory that `flink stop` printed" in import_flink(troubles.parent, KINDS, status=3).stderr
    assert "copy s3://bucket/savepoint" in import_flink("s3://bucket/savepoint", KINDS, status=2).stderr
    assert "name the Weir job" in import_flink(troubles, status=2).stderr
    assert "cannot read 'no.jar'" in import_flink(troubles, KINDS, "--jar=no.jar", status=2).stderr
    assert "has no lib/flink-dist" in import_flink(troubles, KINDS, "--flink-home", tmp_path, status=2).stderr
    weir.command("state", "load", "-", "own", totals.JOB, stdin='{"operator":"user-amount-acc","key":"ada"}')
    assert "already a snapshot of Weir's" in import_flink("own", KINDS, status=2).stderr
    command = ("state", "import-flink", troubles, troubles, KINDS)
    assert "set FLINK_HOME" in weir.command(*command, env={"FLINK_HOME": ""}, status=2).stderr
    assert "is not empty" in weir.command(*command, "--flink-home", flink_jars.parent, status=3).stderr
