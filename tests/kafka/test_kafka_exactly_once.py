import json
import re

import pytest

from driver import example
from kafka_ledger import STEPS, USERS, accepting, kill_at

JOB = "user-amount-accumulator"
GENERATED = """
#include <weir/weir.h>

WEIR_RECORD(row, (int64, number), (string, padding));

WEIR_GENERATOR(next, row) {
    static const char padding[4000];
    return (row){(int64_t)index, {padding, sizeof padding}};
}

WEIR_JOB(job, "generated") {
    weir_output(weir_generate(job, next, .count = 50000));
}
"""


def forget_marker(ledger):
    """As the broker does by itself after offsets.retention.minutes."""
    groups = ledger.broker.tool("consumer.group.ConsumerGroupCommand", "--list").split()
    (marker,) = (group for group in groups if ledger.sink in group)
    assert "successful" in ledger.broker.tool("consumer.group.ConsumerGroupCommand", "--delete", "--group", marker)


def test_a_kill_at_any_step_of_a_commit_loses_and_repeats_nothing(ledger):
    for number, (step, delivered) in enumerate((step, delivered) for step in STEPS for delivered in (False, True)):
        ledger.send(100)
        kill_at(ledger, step, delivered, "-p", 1 + number % 4)
        ledger.run("-p", 1 + number % 3)
        ledger.assert_each_once()


def test_through_a_broker_restart_added_partitions_and_rescaling(ledger, broker):
    ledger.send(2000)
    job = ledger.start("-p", 2, "-D", "kafka.partition.discovery.interval=200ms")
    ledger.wait_for_all(job)
    ledger.send(2000)
    broker.kill()
    job.wait_for_message("cannot be reached")
    broker.start()
    broker.tool("TopicCommand", "--alter", "--topic", ledger.source, "--partitions", 6)
    ledger.send(500, "-p", 3)
    ledger.send(500, "-p", 4)
    ledger.wait_for_all(job)
    job.kill()
    ledger.send(500, "-p", 5)
    ledger.run("-p", 4)
    ledger.assert_each_once()


def test_a_backlog_of_many_blocks_keeps_each_keys_order(ledger):
    ledger.send(60000)
    kill_at(ledger, "commit marker", True, "--checkpoint-interval", "1s")
    ledger.run("-D", "kafka.for.output.queue.buffering.max.messages=300")
    ledger.assert_each_once()


def test_an_old_instance_is_fenced(ledger):
    ledger.send(50)
    old = ledger.start("--checkpoint-interval", "1h")
    old.wait_until(lambda: ledger.weir.command("checkpoint", JOB, status=None).status == 0 and ledger.seen() == 50)
    savepoint = ledger.weir.command("savepoint", JOB, "savepoints").stdout.splitlines()[-1]
    ledger.send(50)
    ledger.run("-s", savepoint, directory="elsewhere")
    assert "fenced" in old.stop(3).stderr
    ledger.assert_each_once()


def test_going_back_is_refused_and_after_a_rewind_repeats_just_what_followed(ledger):
    ledger.send(2 * USERS)
    job = ledger.start()
    ledger.wait_for_all(job)
    savepoint = ledger.weir.command("savepoint", JOB, "savepoints").stdout.splitlines()[-1]
    ledger.send(USERS)
    ledger.wait_for_all(job)

    refusal = ledger.run("-s", savepoint, directory="elsewhere", status=3).stderr
    assert f"already has {USERS} records" in refusal
    ledger.send(USERS)
    ledger.wait_for_all(job)
    job.stop()
    ledger.assert_each_once()

    listed = ledger.weir.command("rewind", "checkpoints", savepoint)
    assert ledger.sink in listed.stdout + listed.stderr
    assert f"the {2 * USERS} records" in ledger.run().stderr
    ledger.run()
    assert list(ledger.totals().values()) == [[1, 2, 3, 4, 3, 4]] * USERS

    ledger.run("-s", savepoint, *accepting(refusal, "repeat"), directory="elsewhere")
    assert list(ledger.totals().values()) == [[1, 2, 3, 4, 3, 4, 3, 4]] * USERS


def test_when_the_marker_has_expired_the_job_stops_only_if_output_is_in_doubt(ledger):
    ledger.send(20)
    ledger.run()
    forget_marker(ledger)
    ledger.send(20, "-p", 0)
    kill_at(ledger, "add partitions", False)
    forget_marker(ledger)
    refusal = ledger.run(status=3).stderr
    assert "20 records" in refusal and "offsets.retention.minutes" in refusal
    ledger.run(*accepting(refusal, "resend"))
    ledger.assert_each_once()


@pytest.mark.parametrize("remedy", ["go back", "skip"])
def test_output_that_waits_is_not_dropped_by_naming_another_topic(ledger, topic, remedy):
    ledger.send(20, "-p", 0)
    kill_at(ledger, "add partitions", False)
    first, ledger.sink = ledger.sink, topic()
    refusal = ledger.run(status=3).stderr
    assert first in refusal
    if remedy == "skip":
        ledger.run(*accepting(refusal, "skip"))
        assert ledger.seen() == 0
    else:
        ledger.sink = first
        ledger.run(writing="guarantee=at-least-once")
        ledger.assert_each_once()


def test_a_record_that_the_topic_does_not_take_stops_the_job_until_it_does(ledger, broker):
    ledger.sink += "-compacted"
    broker.tool("TopicCommand", "--create", "--topic", ledger.sink, "--config", "cleanup.policy=compact")
    ledger.send(5)
    refusal = ledger.run("-D", "restart-strategy.exponential-delay.initial-backoff=10ms", writing="key=none", status=3)
    ledger.run(*accepting(refusal.stderr, "skip"))
    ledger.send(1)
    ledger.run()
    assert ledger.totals() == {"u0": [2]}


def test_at_least_once_does_not_wait_for_a_checkpoint(ledger):
    ledger.send(50)
    job = ledger.start("--checkpoint-interval", "1h", writing="guarantee=at-least-once")
    ledger.wait_for_all(job)
    job.stop()
    ledger.assert_each_once()


def test_a_fast_source_brings_checkpoints_forward_rather_than_filling_memory(weir, broker, topic):
    sink = topic()
    output = f"kafka://{broker.address}/{sink}?key=number&value=padding"
    options = ["--checkpoint-dir", "checkpoints", "--checkpoint-interval", "1h", "--report", "report.json"]
    weir.run(weir.job(GENERATED), "--output", output, *options, "-D", "kafka.compression.type=lz4")
    assert json.loads((weir.directory / "report.json").read_text())["checkpoints"] >= 4
    keys = broker.kcat("-C", "-t", sink, "-e", "-f", "%k ")
    assert sorted(map(int, re.findall(r"\d+", keys))) == list(range(50000))


def test_going_back_is_refused_without_a_checkpoint_directory_too(ledger):
    ledger.send(USERS)
    job = ledger.start()
    ledger.wait_for_all(job)
    savepoint = ledger.weir.command("savepoint", JOB, "savepoints").stdout.splitlines()[-1]
    ledger.send(USERS)
    ledger.wait_for_all(job)
    job.stop()
    at = f"kafka://{ledger.broker.address}"
    places = ("--input", f"{at}/{ledger.source}?stop=end", "--output", f"{at}/{ledger.sink}")
    refusal = ledger.weir.run(example("user_totals"), "-s", savepoint, *places, status=3).stderr
    assert f"already has {USERS} records" in refusal
    ledger.assert_each_once()
