"""Edits that would lose state are refused before any output, and what each refusal advises works."""

import json
import re
import shutil
import threading
from collections import defaultdict
from decimal import Decimal

import pytest

from driver import committed

V1 = """
#include <weir/weir.h>
WEIR_RECORD(order, (string, user), (string, account), (decimal, amount));
WEIR_RECORD(tally, (decimal, sum), (int32, orders));
WEIR_RECORD(result, (string, user), (decimal, total), (int64, orders));
WEIR_VALUE_STATE(kept, "spend", tally);
WEIR_PROCESS(add, order, result) {
    tally now = weir_get(ctx, kept);
    now.sum = weir_add(ctx, now.sum, in->amount);
    now.orders++;
    weir_set(ctx, kept, now);
    weir_emit(out, (result){in->user, now.sum, now.orders});
}
WEIR_KEY(by_user, order, string, in->user);
WEIR_JOB(job, "spend") {
    weir_keyed *keyed = weir_key_with(weir_input(job, order), by_user);
    weir_output(weir_process(keyed, add, .uid = "adder", .state = {kept}));
}
"""
PLACES = ("--input", "in", "--output", "out", "--checkpoint-dir", "ck")


def edit(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


STATE_RENAMED = ('"spend", tally', '"spending", tally')
UID_RENAMED = ('"adder"', '"add-up"')
KEY_TRIMMED = ("string, in->user)", "string, weir_string_trim(in->user))")
FIELD_RENAMED = [("(decimal, sum)", "(decimal, total)"), ("now.sum", "now.total")]
EVOLVED = ("(decimal, sum), (int32, orders)", "(int64, orders), (optional(string), note), (decimal, sum)")


def add_orders(weir, name, rows):
    (weir.directory / "in").mkdir(exist_ok=True)
    draft = weir.directory / f"{name}.draft"
    draft.write_text("user,account,amount\n" + "".join(f"{user},x,{amount}\n" for user, amount in rows))
    draft.rename(weir.directory / "in" / f"{name}.csv")


def last_result(weir):
    record = committed(weir.directory / "out")[-1]
    return record["total"], record["orders"]


def contents(*directories):
    return {path: path.read_bytes() for top in directories for path in top.rglob("*") if path.is_file()}


@pytest.fixture
def refusal(weir):
    """The first version has counted two orders of ada's, and a third waits. Gives the refusal of another version."""
    add_orders(weir, "1", [("ada", "1.50"), ("ada", "2.00")])
    weir.run(weir.job(V1), *PLACES)
    add_orders(weir, "2", [("ada", "4.00")])

    def refuse(text, *options):
        before = contents(weir.directory / "out", weir.directory / "ck/data")
        message = weir.run(weir.job(text), *PLACES, *options, status=3).stderr
        assert contents(weir.directory / "out", weir.directory / "ck/data") == before
        return message

    return refuse


def advice(message, option):
    return re.findall(rf'\.{option} = "(?:[^"\\]|\\.)*"', message)


def test_every_difference_is_listed_at_once_and_the_advice_keeps_the_totals(weir, refusal):
    edited = edit(V1, STATE_RENAMED, KEY_TRIMMED)
    message = refusal(edited)
    assert "in 2 ways" in message
    assert "The nearest new state is 'spending'" in message
    assert "its key was in->user and is now weir_string_trim(in->user)" in message
    (formerly,), (same_keys,) = advice(message, "formerly"), advice(message, "same_keys_as")
    mended = edit(
        edited, ('"spending", tally', f'"spending", tally, {formerly}'), ("), by_user", f"), by_user, {same_keys}")
    )
    weir.run(weir.job(mended), *PLACES)
    assert last_result(weir) == ("7.50", "3")
    add_orders(weir, "3", [("ada", "1")])
    weir.run(weir.job(edited), *PLACES)
    assert last_result(weir) == ("8.50", "4")


def test_a_new_uid_takes_over_when_told_and_its_other_differences_are_listed_too(weir, refusal):
    edited = edit(V1, UID_RENAMED, *FIELD_RENAMED)
    message = refusal(edited)
    assert "The nearest new uid is 'add-up'" in message
    assert "field 'sum' is gone and 'total' is new" in message
    uid, field = advice(message, "formerly")
    weir.run(
        weir.job(
            edit(
                edited,
                ('"add-up"', f'"add-up", {uid}'),
                ("(tally, (decimal, total", f"(tally, (decimal, total, {field}"),
            )
        ),
        *PLACES,
    )
    assert last_result(weir) == ("7.50", "3")


def test_dropping_state_takes_n_and_is_listed(weir, refusal):
    edited = edit(V1, STATE_RENAMED)
    assert "To drop it, run with -n" in refusal(edited)
    assert (
        "state 'spend' of operator 'adder': the job no longer has it; dropped"
        in weir.run(weir.job(edited), *PLACES, "-n").stderr
    )
    assert last_result(weir) == ("4.00", "1")


def test_a_forgotten_uid_is_refused(weir):
    assert "uid" in weir.run(weir.job(edit(V1, ('.uid = "adder", ', ""))), status=2).stderr


def test_another_key_column_is_refused_even_with_n(weir, refusal):
    assert "user from column account" in refusal(V1, "--column", "user=account", "-n")


def test_state_can_be_given_new_keys(weir, refusal):
    by_account = edit(V1, ("string, in->user)", "string, in->account)"))
    assert "`weir state dump` and `weir state load`" in refusal(by_account)
    dump = [json.loads(line) for line in weir.command("state", "dump", "ck").stdout.splitlines()]
    rekeyed = "".join(json.dumps(line | {"key": "x"} if line.get("key") == "ada" else line) + "\n" for line in dump)
    weir.command("state", "load", "-", "rekeyed", weir.job(by_account), stdin=rekeyed)
    weir.run(weir.job(by_account), *PLACES, "-s", "rekeyed")
    assert last_result(weir) == ("7.50", "3")


def test_a_narrower_type_or_another_kind_is_refused_even_with_n(weir, refusal):
    narrower = edit(V1, ("(int32, orders)", "(bool, orders)"), ("now.orders++", "now.orders = true"))
    assert "field 'orders' was int32 and is now bool" in refusal(narrower, "-n")
    listed = edit(
        V1, ("WEIR_VALUE_STATE", "WEIR_LIST_STATE"), ("weir_get(ctx, kept)", "{0}"), ("weir_set(", "weir_list_add(")
    )
    assert "its kind was value and is now list" in refusal(listed, "-n")


def test_fields_and_ttl_change_with_no_code(weir, refusal):
    evolved = edit(V1, EVOLVED, ('"spend", tally', '"spend", tally, .ttl = WEIR_DAYS(1)'))
    message = weir.run(weir.job(evolved), *PLACES).stderr
    assert "field 'orders' goes from int32 to int64" in message
    assert "its TTL goes from none to" in message
    assert last_result(weir) == ("7.50", "3")


def test_another_job_or_input_needs_s(weir, refusal):
    renamed = edit(V1, ('job, "spend"', 'job, "spend-2"'))
    assert "is the checkpoint directory of job 'spend'" in refusal(renamed, "--fresh")
    weir.run(weir.job(renamed), *PLACES, *re.search(r"(-s) (\S+)", refusal(renamed)).groups())
    assert last_result(weir) == ("7.50", "3")
    (weir.directory / "other.csv").write_text("user,account,amount\nada,x,10\n")
    other = (weir.job(renamed), "--input", "other.csv", *PLACES[2:])
    remedy = re.search(r"(-s) ([^\s;]+)", weir.run(*other, status=3).stderr).groups()
    for _ in range(2):
        weir.run(*other, *remedy)
        assert last_result(weir) == ("17.50", "4")


def test_a_trial_on_standard_streams_needs_no_n_and_leaves_the_job_alone(weir, refusal):
    trial = weir.run(weir.job(V1), "-s", "ck", stdin="user,account,amount\nada,x,100\n")
    assert trial.rows[0]["total"] == "103.50"
    weir.run(weir.job(V1), *PLACES)
    assert last_result(weir) == ("7.50", "3")


def test_a_function_builds_a_new_state_from_old_ones(weir, refusal):
    as_list = edit(
        V1,
        ("WEIR_VALUE_STATE", "WEIR_LIST_STATE"),
        ("tally now = weir_get(ctx, kept);", "tally now = {0}; weir_list_each(ctx, kept, each) now = each;"),
        ("weir_set(", "weir_list_add("),
    )
    assert ".retired" in refusal(as_list)
    renamed = edit(as_list, ('"spend", tally', '"history", tally'))
    old_state = """
        WEIR_VALUE_STATE(old, "spend", tally, .retired = true);
        static void convert(weir_context *ctx) { weir_list_add(ctx, kept, weir_get(ctx, old)); }
    """
    migrating = edit(renamed, ("WEIR_KEY(", old_state + "WEIR_KEY("), ("{kept}", "{kept, old}, .migrate = convert"))
    weir.run(weir.job(migrating), *PLACES)
    assert last_result(weir) == ("7.50", "3")
    weir.command("state", "load", "-", "copy", stdin=weir.command("state", "dump", "ck").stdout)
    add_orders(weir, "3", [("ada", "1")])
    weir.run(weir.job(renamed), *PLACES, "-s", "copy")
    assert last_result(weir) == ("8.50", "4")


def test_a_damaged_checkpoint_is_named_with_the_way_back(weir):
    command = (weir.job(V1), *PLACES, "-D", "execution.checkpointing.num-retained=3")
    for name in "12":
        add_orders(weir, name, [("ada", name)])
        weir.run(*command)
    manifests = sorted((weir.directory / "ck").glob("chk-*/manifest"), key=lambda path: int(path.parent.name[4:]))
    for manifest in manifests[1:]:
        manifest.write_bytes(manifest.read_bytes()[:-1])
    message = weir.run(*command, status=3).stderr
    assert f"{manifests[-1]} is damaged" in message
    weir.command(*re.search(r"run: weir (.*)", message)[1].split())
    weir.run(*command)
    assert [record["total"] for record in committed(weir.directory / "out")] == ["1", "3"]


def test_a_path_with_no_snapshot_is_refused(weir, refusal):
    assert "holds no snapshot" in refusal(V1, "-s", "in")
    assert "is a file" in refusal(V1, "-s", "in/1.csv")


def test_a_rewind_lists_output_that_will_be_repeated(weir):
    add_orders(weir, "1", [("ada", "1")])
    command = (weir.job(V1), "--input", "in", "--checkpoint-dir", "ck")
    weir.run(*command)
    weir.command("state", "load", "-", "saved", stdin=weir.command("state", "dump", "ck").stdout)
    add_orders(weir, "2", [("ada", "2")])
    assert [row["total"] for row in weir.run(*command).rows] == ["3"]
    assert "will be repeated" in weir.command("rewind", "ck", "saved").stderr
    assert [row["total"] for row in weir.run(*command).rows] == ["3"]
    assert weir.run(*command).rows == []


class Traffic(threading.Thread):
    """Adds files of orders until it is told to end."""

    def __init__(self, weir):
        super().__init__(daemon=True)
        self.weir, self.orders, self.ended = weir, [], threading.Event()

    def run(self):
        while not self.ended.wait(0.01):
            first = len(self.orders)
            rows = [(f"u{i * 7919 % 500}", Decimal(i % 997) / 100) for i in range(first, first + 200)]
            self.orders += rows
            add_orders(self.weir, f"{first:09}", rows)

    def check(self, records):
        """The records must be the running totals of some beginning of the orders."""
        expected, found = defaultdict(list), defaultdict(list)
        for user, amount in self.orders[: len(records)]:
            total, count = expected[user][-1] if expected[user] else (0, 0)
            expected[user].append((total + amount, count + 1))
        for record in records:
            found[record["user"]].append((Decimal(record["total"]), int(record["orders"])))
        assert found == expected
        return len(records)


def test_an_upgrade_and_a_rollback_under_load_keep_totals_continuous(weir):
    old, new = weir.job(V1), weir.job(edit(V1, EVOLVED))
    out, saved = weir.directory / "out", weir.directory / "kept"
    live = (*PLACES, "--follow", "--checkpoint-interval", "30ms")
    (weir.directory / "in").mkdir()
    traffic = Traffic(weir)
    traffic.start()
    try:
        job = weir.start(old, *live, "-p", 2)
        job.wait_until(lambda: len(committed(out)) > 2000)
        shutil.move(weir.command("stop", "-p", "savepoints", "spend").stdout.splitlines()[-1], saved)
        job.wait()
        at_savepoint, untouched = traffic.check(committed(out)), contents(saved)

        weir.command("state", "check", saved, new)
        job = weir.start(new, *live, "-s", saved, "-p", 3, "--state-backend", "rocksdb")
        job.wait_until(lambda: len(committed(out)) > at_savepoint + 2000)
        assert "in use" in weir.command("rewind", "ck", saved, status=3).stderr
        job.stop()
        upgraded = traffic.check(committed(out))

        assert "int64 and is now int32" in weir.run(old, *live, status=3).stderr
        message = weir.run(old, *live, "-s", saved, status=3).stderr
        weir.command(*re.search(r"first run: weir (.*)", message)[1].split())
        assert traffic.check(committed(out)) == at_savepoint
        job = weir.start(old, *live, "-s", saved, "-p", 2)
        job.wait_until(lambda: len(committed(out)) > upgraded)
        job.kill()
    finally:
        traffic.ended.set()
        traffic.join()
    job = weir.start(old, *live, "-s", saved)
    job.wait_until(lambda: len(committed(out)) >= len(traffic.orders))
    job.stop()
    assert traffic.check(committed(out)) == len(traffic.orders)
    assert contents(saved) == untouched
