"""The window and join examples, run as a user would: against batch computations, through kills and rescaling."""

import random
import re
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from driver import committed, example

START = 1_700_000_000_000
MINUTE = 60_000
BACKENDS = ["heap", "rocksdb"]

UNFINISHED = """
#include <weir/weir.h>
WEIR_RECORD(sale, (string, shop), (int64, amount), (time, timestamp));
WEIR_REDUCE(add, sale) { return (sale){in->shop, so_far->amount + in->amount, 0}; }
WEIR_PROCESS(remind, sale, sale) { weir_set_processing_timer(ctx, weir_now(ctx) + WEIR_DAYS(1)); }
WEIR_ON_TIMER(reminder, sale) { weir_emit(out, (sale){weir_key(ctx, string), 0, 0}); }
static weir_keyed *by_shop(weir_stream *sales) { return weir_key_by(sales, "shop"); }
static weir_stream *sessions(weir_stream *sales, const char *uid) {
    return weir_window(by_shop(sales), .session_gap = WEIR_DAYS(1), .processing_time = true, .reduce = add, .uid = uid);
}
WEIR_JOB(job, "unfinished") {
    weir_stream *sales = weir_input(job, sale, .event_time = {.field = "timestamp"});
    weir_output(sessions(sessions(sales, "first"), "second"));
    weir_discard(weir_window(by_shop(sales), .records = 2, .count = true, .uid = "pairs"));
    weir_discard(weir_process(by_shop(sales), remind, .uid = "remind", .on_processing_time = reminder));
    weir_discard(weir_window(by_shop(sessions(sales, "mixed")), .tumbling = 10, .count = true, .uid = "timed"));
}
"""


def write(path, header, rows):
    path.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def amounts(seed, count, key, step, disorder=0):
    rng = random.Random(seed)
    return [
        (key(rng, i), Decimal(rng.randrange(10**5)).scaleb(-2), START + i * step - rng.randint(0, disorder))
        for i in range(count)
    ]


def kill_after_a_commit(running, out):
    before = set(out.glob("part-*"))
    running.wait_until(lambda: set(out.glob("part-*")) - before or running.process.poll() is not None)
    running.kill()


def run_with_kills(weir, job, *options):
    out = weir.directory / "out"
    options = (*options, "--output", out, "--checkpoint-dir", "state", "--checkpoint-interval", "1ms")
    for parallelism in (2, 1, 3):
        kill_after_a_commit(weir.start(job, *options, "-p", parallelism), out)
    weir.run(job, *options, "-p", 2)
    return Counter(tuple(record.values()) for record in committed(out))


def as_text(rows):
    return Counter(tuple(map(str, row)) for row in rows)


@pytest.mark.parametrize("backend", BACKENDS)
def test_sessions_equal_a_batch_computation(weir, backend):
    rows = amounts(1, 200_000, lambda rng, _: f"u{rng.randrange(2000)}", step=499)
    sessions = defaultdict(list)
    for user, amount, time in rows:
        if not sessions[user] or time > sessions[user][-1][2]:
            sessions[user].append([user, time, 0, 0, 0])
        session = sessions[user][-1]
        session[2:] = time + 30 * MINUTE, session[3] + 1, session[4] + amount
    source = write(weir.directory / "in.csv", "user_id,amount,timestamp", rows)
    results = run_with_kills(weir, example("user_sessions"), "--input", source, "--state-backend", backend)
    assert results == as_text(session for own in sessions.values() for session in own)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_left_join_equals_a_batch_computation(weir, backend):
    orders = amounts(2, 100_000, lambda _, i: f"o{i}", step=1000, disorder=MINUTE)
    payments = amounts(3, 100_000, lambda rng, i: f"o{i - rng.randrange(-500, 5000)}", step=1000, disorder=MINUTE)
    by_order = defaultdict(list)
    for order, amount, time in payments:
        by_order[order].append((amount, time))
    expected = [
        (order, due, paid)
        for order, due, placed in orders
        for paid in [amount for amount, time in by_order[order] if 0 <= time - placed <= 60 * MINUTE] or [""]
    ]
    inputs = [
        f"--input={name}={write(weir.directory / f'{name}.csv', 'order_id,amount,timestamp', rows)}"
        for name, rows in (("orders", orders), ("payments", payments))
    ]
    assert run_with_kills(weir, example("order_payments"), *inputs, "--state-backend", backend) == as_text(expected)


def test_a_hot_key_is_summed_exactly_at_any_parallelism(weir):
    rows = amounts(
        4, 100_000, lambda rng, _: "big" if rng.random() < 0.9 else f"m{rng.randrange(50)}", step=20, disorder=5000
    )
    totals = defaultdict(lambda: [0, 0])
    for merchant, amount, time in rows:
        totals[merchant, time // MINUTE][0] += 1
        totals[merchant, time // MINUTE][1] += amount
    source = write(weir.directory / "in.csv", "merchant_id,amount,timestamp", rows)
    one, three = (weir.run(example("hot_key_totals"), "--input", source, "-p", p) for p in (1, 3))
    assert one.stdout == three.stdout
    assert Counter(
        (row["merchant_id"], int(row["count"]), Decimal(row["total"]), Decimal(row["average"])) for row in one.rows
    ) == Counter((merchant, count, total, round(total / count, 2)) for (merchant, _), (count, total) in totals.items())


def test_the_top_products_of_each_hour_are_ranked(weir):
    sales = [
        ("tea", 2, "09:05"),
        ("jam", 5, "09:10"),
        ("oil", 1, "09:20"),
        ("tea", 3, "09:59"),
        ("rye", 4, "09:59"),
        ("oil", 7, "10:00"),
    ]
    text = "product_id,quantity,timestamp\n" + "".join(
        f"{name},{count},2024-05-01T{time}:00Z\n" for name, count, time in sales
    )
    rows = weir.run(example("top_products"), "-p", 2, stdin=text).rows
    assert [(row["hour"][11:13], row["rank"], row["product_id"], row["quantity"]) for row in rows] == [
        ("09", "1", "jam", "5"),
        ("09", "2", "tea", "5"),
        ("09", "3", "rye", "4"),
        ("10", "1", "oil", "7"),
    ]


def test_rules_are_read_before_the_records_and_can_be_withdrawn_in_a_later_run(weir):
    rules = write(weir.directory / "rules.csv", "rule_id,above,in_a_row", [("large", 1000, 1), ("spree", 100, 2)])
    spending = write(
        weir.directory / "in.csv", "user_id,amount", [("a", 150), ("b", 2000), ("a", 50), ("a", 150), ("a", 160)]
    )
    options = ("--input", spending, "--input", f"rules={rules}", "--checkpoint-dir", "state")
    assert weir.run(example("fraud_rules"), *options, "-p", 2).stdout.split()[1:] == ["b,large,2000", "a,spree,160"]
    rules.write_text(rules.read_text() + "large,,\n")
    spending.write_text(spending.read_text() + "b,3000\n")
    assert weir.run(example("fraud_rules"), *options, "-p", 3).stdout.split()[1:] == ["b,spree,3000"]


def test_an_unsorted_file_stops_the_job_and_the_remedy_works(weir):
    text = f"user_id,amount,timestamp\na,1,{START + 90 * MINUTE}\na,2,{START}\n"
    stopped = weir.run(example("user_sessions"), stdin=text, status=3)
    assert ":3: " in stopped.stderr
    assert "--hold-watermark" in stopped.stderr
    assert [row["total"] for row in weir.run(example("user_sessions"), "--hold-watermark", stdin=text).rows] == [
        "2",
        "1",
    ]


def test_a_late_record_of_a_join_names_the_option_for_its_side(weir):
    header = "order_id,amount,timestamp"
    orders = write(weir.directory / "orders.csv", header, [])
    times = [START + 90 * MINUTE] * 100_000 + [START]  # By the last, the empty input has ended.
    payments = write(weir.directory / "payments.csv", header, [(i, 1, time) for i, time in enumerate(times)])
    inputs = (f"--input=orders={orders}", f"--input=payments={payments}")
    assert "with .late_right" in weir.run(example("order_payments"), *inputs, status=3).stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_with_no_checkpoint_directory_open_windows_fire_or_are_told_of(weir, backend):
    sales = write(weir.directory / "in.csv", "shop,amount,timestamp", [("a", 1, 0), ("b", 2, 1), ("a", 4, 2)])
    command = (weir.job(UNFINISHED), "--input", sales, "-p", 2, "--state-backend", backend)
    ended = weir.run(*command)
    assert sorted((row["shop"], row["amount"]) for row in ended.rows) == [("a", "5"), ("b", "2")]
    assert re.findall(r"(\d) keys? of '(\w+)' still waited for a (\w+)", ended.stderr) == [
        ("1", "pairs", "count"),
        ("2", "remind", "processing"),
        ("2", "mixed", "processing"),
    ]
    kept = weir.run(*command, "--checkpoint-dir", "state")
    assert kept.rows == [] and "still waited" not in kept.stderr


def test_records_wait_for_rules_that_come_slowly_through_a_pipe(weir):
    spending = write(weir.directory / "in.csv", "user_id,amount", [("a", 150)])
    running = weir.start(example("fraud_rules"), "--input", spending, "--input", "rules=-")
    running.wait_for_message("the other inputs wait for its end")
    running.feed("rule_id,above,in_a_row\nlarge,100,1\n")
    running.process.stdin.close()
    assert running.wait().stdout.split()[1:] == ["a,large,150"]


def test_rules_that_are_followed_apply_from_the_first_record_and_hold_nothing_up(weir):
    spending = write(weir.directory / "in.csv", "user_id,amount", [("a", 150)])
    rules = write(weir.directory / "rules.csv", "rule_id,above,in_a_row", [("large", 100, 1)])
    running = weir.start(
        example("fraud_rules"),
        "--input",
        spending,
        "--input",
        f"rules={rules}",
        "--follow",
        "--checkpoint-dir",
        "state",
    )
    running.wait_until(lambda: "a,large,150" in running.stdout, "the alert")
    running.stop()
