"""Weir's jobs on a real Flink cluster give the results that they give alone."""

import random
import shutil
from collections import Counter, defaultdict

import pytest

from driver import ROOT, committed, example
from kafka_broker import Broker
from kafka_ledger import Ledger

START = 1_700_000_000_000
BACKENDS = ["heap", "rocksdb"]
INPUTS = {"order_payments": ["orders", "payments"], "fraud_rules": ["input", "rules"], "offset_source": []}
TEXT_COLUMNS = ("user_id", "account", "merchant_id", "recipient", "customer_id")


def row(rng, index):
    """Has the columns of every example."""
    amount = f"{rng.randrange(10**5) / 100:.2f}"
    return dict.fromkeys(TEXT_COLUMNS, f"u{rng.randrange(500)}") | {
        "amount": amount,
        "price": amount,
        "unit_price": amount,
        "quantity": rng.randint(1, 5),
        "timestamp": START + index * 997,
        "order_id": f"o{index - rng.randrange(3000)}",
        "event_id": rng.randrange(2000),
        "payload": "p",
        "text": f"t{index}",
        "item_id": rng.randrange(20),
        "product": rng.randrange(5),
        "product_id": rng.randrange(50),
        "action": rng.choice(["add", "add", "remove", "checkout"]),
        "event": rng.choice(["placed", "paid"]),
    }


class Job:
    """An example with inputs that grow by a file at a time."""

    def __init__(self, weir, name, backend="heap"):
        self.weir, self.source, self.backend = weir, example(name), backend
        self.directory = weir.directory / f"{name}-{backend}"
        self.inputs = {each: self.directory / each for each in INPUTS.get(name, ["input"])}
        self.output = self.directory / "out"
        self.rows = 0

    def add_input(self, count):
        for name, directory in self.inputs.items():
            rng = random.Random(f"{name}{self.rows}")
            rows = [row(rng, self.rows + i) for i in range(count)]
            if name == "rules":
                rows = [{"rule_id": "large", "above": 800, "in_a_row": 2}]
            directory.mkdir(parents=True, exist_ok=True)
            draft = self.directory / "draft"
            draft.write_text(
                "".join(",".join(map(str, values)) + "\n" for values in [rows[0], *map(dict.values, rows)])
            )
            draft.rename(directory / f"{self.rows:09}.csv")
        self.rows += count

    def reading(self):
        return [f"--input={name}={directory}" for name, directory in self.inputs.items()]

    def options(self, checkpoints="checkpoints"):
        return [
            *self.reading(),
            "--output",
            self.output,
            "--state-backend",
            self.backend,
            "--checkpoint-dir",
            self.directory / checkpoints,
            "--checkpoint-interval",
            "500ms",
        ]

    def committed_count(self):
        return len(committed(self.output))

    def assert_equals_local_run(self):
        expected = self.weir.run(self.source, *self.reading()).rows
        actual = committed(self.output)
        assert expected
        assert Counter(map(str, actual)) == Counter(map(str, expected))
        return actual, expected

    def files_left(self, checkpoints="checkpoints"):
        return [path for path in (self.directory / checkpoints).rglob("*") if path.is_file()]


def by_user(records):
    users = defaultdict(list)
    for record in records:
        users[record["user_id"]].append(record)
    return users


def feed_and_await_output(hosting, running, count):
    before = {job: job.committed_count() for job in running}
    for job in running:
        job.add_input(count)
    for job, job_id in running.items():
        hosting.wait_until(job_id, lambda job=job: job.committed_count() > before[job], "more output")


def test_results_survive_a_killed_task_manager_and_rescaling(weir, hosting):
    jobs = [
        Job(weir, name, backend) for name in ("user_totals", "user_sessions", "order_payments") for backend in BACKENDS
    ]
    for job in jobs:
        job.add_input(100)
    running = {job: hosting.submit(job.source, *job.options(), "--follow", "-p", 2) for job in jobs}
    feed_and_await_output(hosting, running, 8000)

    for job in jobs:
        job.add_input(8000)
    hosting.replace_task_manager()
    for job_id in running.values():
        hosting.wait_until(
            job_id, lambda job_id=job_id: hosting.checkpoints(job_id)["counts"]["restored"], "a failover"
        )
    feed_and_await_output(hosting, running, 8000)

    savepoints = {job: hosting.stop(job_id, weir.directory / "savepoints") for job, job_id in running.items()}
    for job in jobs:
        job.add_input(8000)
        moved = shutil.move(savepoints[job], job.directory / "moved")
        if job.backend == "heap":
            running[job] = hosting.submit(job.source, *job.options(), "-s", moved, "-p", 3)
        else:
            done = hosting.cluster.client("run", "-d", "-p", 3, "-s", moved, hosting.jar(job.source), *job.options())
            assert done.returncode == 0, done.stderr
            running[job] = done.stdout.split()[-1]
    for job, job_id in running.items():
        hosting.wait_for_end(job_id)
        actual, expected = job.assert_equals_local_run()
        if "user_id" in expected[0]:
            assert by_user(actual) == by_user(expected)
        hosting.cluster.wait_until(lambda job=job: not job.files_left(), "no checkpoint file left")


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_example_runs(weir, hosting, backend):
    jobs = [Job(weir, source.stem, backend) for source in sorted((ROOT / "examples").glob("*.c"))]
    for job in jobs:
        job.add_input(6000)
    running = {job: hosting.submit(job.source, *job.options(), "-p", 2) for job in jobs}
    for job, job_id in running.items():
        hosting.wait_for_end(job_id)
        job.assert_equals_local_run()


def test_state_moves_from_one_machine_to_the_cluster_and_back(weir, hosting):
    job = Job(weir, "user_sessions")
    job.add_input(8000)
    weir.run(job.source, *job.options("local"), "--keep-open", "-p", 3)
    running = {job: hosting.submit(job.source, *job.options(), "-s", job.directory / "local", "--follow", "-p", 2)}
    feed_and_await_output(hosting, running, 8000)
    savepoint = hosting.stop(running[job], weir.directory / "savepoints")

    assert "user-sessions" in weir.command("state", "ls", savepoint).stdout
    weir.command("state", "check", savepoint)
    job.add_input(8000)
    weir.run(job.source, *job.options("local-again"), "-s", savepoint)
    job.assert_equals_local_run()


def test_checkpoints_are_incremental_and_a_retained_one_restores(weir, hosting):
    source = weir.job((ROOT / "examples/click_count.c").read_text())
    inputs, output = weir.directory / "in", weir.directory / "out"
    inputs.mkdir()
    (inputs / "1.csv").write_text("user_id\n" + "".join(f"user-{i}\n" for i in range(500_000)))
    options = [
        "--input",
        inputs,
        "--output",
        output,
        "--checkpoint-dir",
        weir.directory / "state",
        "--checkpoint-interval",
        "300ms",
    ]
    job_id = hosting.submit(source, *options, "--follow", "-p", 3)
    vertex = hosting.cluster.call(f"/jobs/{job_id}")["vertices"][1]["id"]
    keys = f"/jobs/{job_id}/vertices/{vertex}/subtasks/metrics?get=click-counter.weir.keys&agg=sum"
    hosting.wait_until(
        job_id, lambda: [metric["sum"] for metric in hosting.cluster.call(keys)] == [500_000], "all keys in its metrics"
    )

    def is_small():
        latest = hosting.checkpoints(job_id)["latest"]["completed"]
        return latest["checkpointed_size"] * 10 < latest["state_size"]

    hosting.wait_until(job_id, is_small, "a small checkpoint")
    hosting.cluster.call(f"/jobs/{job_id}?mode=cancel", {}, "PATCH")
    hosting.wait_until(job_id, lambda: hosting.state(job_id) == "CANCELED", "the cancellation")

    (inputs / "2.csv").write_text("user_id\nuser-7\n")
    refusal = weir.run(source, hosting.target, *options, status=3).stderr
    assert "holds the state of an earlier run" in refusal
    weir.run(source, hosting.target, *options, "-s", refusal.split(" or -s ")[1].split(";")[0], "-p", 2)
    counts = committed(output)
    assert (len(counts), counts[-1]) == (500_001, {"user_id": "user-7", "count": "2"})


def test_what_would_lose_state_or_records_is_refused(weir, hosting):
    job = Job(weir, "user_totals")
    job.add_input(10)
    weir.run(job.source, *job.options("local"))
    renamed = weir.job(job.source.read_text().replace('"total-amount"', '"total"'))
    assert (
        "total-amount"
        in weir.run(renamed, hosting.target, *job.options(), "-s", job.directory / "local", status=3).stderr
    )
    assert (
        "is relative" in weir.run(job.source, hosting.target, "--input", "in", "--output", job.output, status=3).stderr
    )
    assert (
        "needs checkpoints"
        in weir.run(job.source, hosting.target, *job.reading(), "--output", job.output, status=3).stderr
    )

    (job.inputs["input"] / "bad.csv").write_text(f"user_id,amount,timestamp\na,1,{START}\na,ten,{START}\n")
    again = (job.source, hosting.target, *job.options(), "-s", job.directory / "local", "-p", 2)
    assert "bad.csv:3" in weir.run(*again, status=3).stderr
    shutil.rmtree(job.directory / "checkpoints")
    weir.run(*again, "--rejects", job.directory / "rejects.jsonl")
    assert [record["place"][-9:] for record in committed(job.directory / "rejects.jsonl")] == ["bad.csv:3"]
    assert job.committed_count() == 11


def test_files_in_any_order_are_shared_among_subtasks(weir, hosting):
    job = Job(weir, "click_count")
    for _ in range(12):
        job.add_input(100)
    job_id = hosting.submit(job.source, *job.options(), "--any-order", "--keep-open", "-p", 2)
    vertex = hosting.cluster.call(f"/jobs/{job_id}")["vertices"][0]["id"]
    read = f"/jobs/{job_id}/vertices/{vertex}/subtasks/metrics?get=sources.weir.recordsRead"
    hosting.wait_until(
        job_id,
        lambda: [(each["min"] > 0, each["sum"]) for each in hosting.cluster.call(read)] == [(True, 1200)],
        "a share for each subtask",
    )
    savepoint = hosting.stop(job_id, weir.directory / "savepoints")
    job.add_input(100)
    hosting.wait_for_end(hosting.submit(job.source, *job.options(), "--any-order", "-s", savepoint, "-p", 3))
    job.assert_equals_local_run()


def test_going_back_past_a_clusters_output_is_refused_after_its_parts_were_taken(weir, hosting):
    job = Job(weir, "user_totals")
    job.add_input(100)
    weir.run(job.source, *job.options("local"))
    running = {job: hosting.submit(job.source, *job.options(), "-s", job.directory / "local", "--follow", "-p", 2)}
    feed_and_await_output(hosting, running, 100)
    hosting.stop(running[job], weir.directory / "savepoints")
    for part in job.output.glob("part-*"):
        part.unlink()
    assert "would repeat" in weir.run(job.source, *job.options("local"), status=3).stderr
    assert not list(job.output.glob("part-*"))


def test_rules_come_before_records_that_may_be_read_in_any_order(weir, hosting):
    job = Job(weir, "fraud_rules")
    for _ in range(4):
        job.add_input(300)
    for rules in job.inputs["rules"].iterdir():
        rules.unlink()
    withdrawn = "".join(f"old-{i},,\n" for i in range(500_000))
    (job.inputs["rules"] / "rules.csv").write_text(f"rule_id,above,in_a_row\n{withdrawn}large,800,1\n")
    hosting.wait_for_end(hosting.submit(job.source, *job.options(), "--any-order", "-p", 3))
    job.assert_equals_local_run()


def test_processing_time_windows_fire_when_a_job_ends_for_good(weir, hosting):
    job = Job(weir, "user_totals")
    job.source = weir.job("""
        #include <weir/weir.h>
        WEIR_RECORD(sale, (string, user_id), (decimal, amount));
        WEIR_REDUCE(add, sale) { return (sale){in->user_id, weir_add(ctx, so_far->amount, in->amount)}; }
        WEIR_JOB(job, "sales") {
            weir_keyed *by_user = weir_key_by(weir_input(job, sale), "user_id");
            weir_output(weir_window(by_user, .session_gap = WEIR_DAYS(1), .processing_time = true, .reduce = add,
                                    .uid = "visits"));
        }""")
    job.add_input(1000)
    hosting.wait_for_end(hosting.submit(job.source, *job.options(), "-p", 2))
    job.assert_equals_local_run()


def test_kafka_results_come_once_through_a_failover_and_rescaling(weir, hosting, tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        broker.start()
        ledger = Ledger(weir, broker, broker.create("transactions"), broker.create("totals"))
        options = ["--checkpoint-interval", "300ms"]
        options += [f"--input=kafka://{broker.address}/transactions", f"--output=kafka://{broker.address}/totals"]

        def send_and_await(job_id):
            ledger.send(700)
            hosting.wait_until(job_id, lambda: ledger.seen() >= ledger.sent.total(), "all results")

        # Here Flink's configuration names the checkpoint directory, and the job's options do not.
        directory = f"-Dexecution.checkpointing.dir=file://{weir.directory}/state"
        done = hosting.cluster.client("run", "-d", "-p", 2, directory, hosting.jar(example("user_totals")), *options)
        assert done.returncode == 0, done.stderr
        job_id = done.stdout.split()[-1]
        send_and_await(job_id)
        ledger.send(700)
        hosting.replace_task_manager()
        send_and_await(job_id)
        assert hosting.checkpoints(job_id)["counts"]["restored"] > 0
        savepoint = hosting.stop(job_id, weir.directory / "savepoints")
        assert '"records":2100' in weir.command("state", "dump", savepoint).stdout  # All went in transactions.
        options += ["--checkpoint-dir", weir.directory / "state"]
        job_id = hosting.submit(example("user_totals"), *options, "-s", savepoint, "-p", 5)
        send_and_await(job_id)
        hosting.stop(job_id, weir.directory / "savepoints")
        ledger.assert_each_once()
    finally:
        broker.kill()
